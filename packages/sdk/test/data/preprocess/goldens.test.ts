// What big_vision's ops return on TensorFlow, from the corpus.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { preprocess } from "@weft/sdk";
import { WeftError } from "@weft/core";
import { knows, parseChain } from "@weft/registry";
import { expect, test } from "vitest";

const ARRAYS = { uint8: Uint8Array, int32: Int32Array, float32: Float32Array };

/** TensorFlow's default JPEG transform is a fast, inexact one. With `precise=True` it is the one used here. */
const FAST_JPEG_TOLERANCE = 6;

function corpus({ skip }) {
  if (!process.env.WEFT_CORPUS && !process.env.CI) skip("WEFT_CORPUS does not name the corpus");
  const bytes = (name) => readFileSync(join(process.env.WEFT_CORPUS, "preprocess", name));
  return { bytes, json: (name) => JSON.parse(bytes(name)) };
}

function toleranceOf({ pp, image }, dtype, wanted) {
  if (dtype === "float32") return 1e-4 * (Math.max(...wanted) - Math.min(...wanted));
  if (image?.endsWith(".jpg") && !pp.includes("precise")) return FAST_JPEG_TOLERANCE;
  // Only the filters with transcendental or cubic weights may round the other way.
  return /antialias=True|bicubic/.test(pp) ? 1 : 0;
}

/** Weft reads these chains, which big_vision refuses. */
const ACCEPTED = {
  'onehot(3)| keep("labels")': { labels: [0, 1, 0] },
  'onehot(3)|\nkeep("labels")': { labels: [0, 1, 0] },
  'keep("a|b")': {},
};

test.for(["image_shapes_37x48", "decode", "labels"])("the goldens of %s", async (file, context) => {
  const { bytes, json } = corpus(context);
  const { cases } = json(`golden/${file}.json`);
  expect(cases.length).toBeGreaterThan(15);
  for (const golden of cases) {
    const label = `${golden.pp} on ${golden.image ?? JSON.stringify(golden.labels)}`;
    const input = golden.image ? { image: bytes(`golden/${golden.image}`) } : { labels: golden.labels };
    const chain =
      golden.image === "exif6.jpg"
        ? golden.pp.replace(/^decode\(?([^)]*)\)?/, "decode(exif=False, $1)")
        : golden.pp;
    const run = async () => preprocess(chain)(input);
    if (golden.pp in ACCEPTED) {
      expect(JSON.parse(JSON.stringify(await run())), label).toEqual(ACCEPTED[golden.pp]);
      continue;
    }
    if (golden.error) {
      await expect(run(), label).rejects.toThrow(WeftError);
      continue;
    }
    const result = await run();
    expect(Object.keys(result).sort(), label).toEqual(Object.keys(golden.out).sort());
    for (const [key, { dtype, shape, base64 }] of Object.entries(golden.out)) {
      const wanted = new ARRAYS[dtype](Uint8Array.from(Buffer.from(base64, "base64")).buffer);
      expect([result[key].dtype, result[key].shape], label).toEqual([dtype, shape]);
      const got = result[key].dataSync();
      const worst = Math.max(...Array.from(wanted, (value, at) => Math.abs(value - got[at])));
      expect.soft(worst, label).toBeLessThanOrEqual(toleranceOf(golden, dtype, wanted));
    }
  }
});

test("every general and image op but the ragged one is there", (context) => {
  const ops = corpus(context).json("ops.json");
  const names = Object.keys({ ...ops["pp/ops_general.py"], ...ops["pp/ops_image.py"] });
  expect(names.filter((name) => !knows(`preprocess_ops.${name}`))).toEqual(["rag_tensor"]);
});

test("every call of a known op in the real configs builds", (context) => {
  const calls = corpus(context)
    .json("strings.json")
    .strings.flatMap(({ pp }) => pp.split("|").filter(Boolean));
  // Their tokenizers are SentencePiece models.
  const known = calls.filter(
    (call) => knows(parseChain(call)[0], { prefix: "preprocess_ops." }) && !call.startsWith("tokenize"),
  );
  expect(known.length).toBeGreaterThan(500);
  for (const call of new Set(known)) expect.soft(() => preprocess(call), call).not.toThrow();
});
