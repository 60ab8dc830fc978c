// Images' memory is used again after a batch has copied it. Nothing that anyone can still see may change.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ARRAY_CLASS } from "@weft/core/internal";
import { registerTemporarily } from "@weft/registry";
import { Dataset, imageFolder, preprocess } from "@weft/sdk";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../nn/files.ts";
import { encoder, noise } from "../preprocess/pictures.ts";

const CHAIN = "decode|resize(56)";
const COUNT = 12;

async function photos() {
  const root = temporaryFolder();
  mkdirSync(join(root, "all"));
  for (let at = 0; at < COUNT; at++)
    writeFileSync(
      join(root, "all", `${at}.jpg`),
      await encoder(noise(60 + at, 70))
        .jpeg()
        .toBuffer(),
    );
  return imageFolder(root);
}

const hex = (data) => Buffer.from(data).toString("hex");
const pixelsOf = (examples) => examples.map(({ image }) => hex(image.dataSync()));

/** Each is read at once, before any other image is touched. */
async function oneByOne(folder, chain = CHAIN) {
  const all = [];
  for (const example of folder) all.push(...pixelsOf([await preprocess(chain)(example)]));
  return all;
}

test("batches that are kept stay right, and their examples' memory is used again", async () => {
  const folder = await photos();
  const wanted = await oneByOne(folder);
  const batches = folder.map(preprocess(CHAIN), { parallel: 3 }).skipInvalid().batch(4);
  expect(pixelsOf(await batches.repeat(2).toArray()).join("")).toBe(wanted.join("").repeat(2));

  // Memory that moves to a thread and back is a new object, so count what is made.
  const made = [];
  const construct = (Original, args) => (made.push(args[0]), new Original(...args));
  const counting = new Proxy(Uint8Array, { construct });
  const { uint8 } = ARRAY_CLASS;
  ARRAY_CLASS.uint8 = counting;
  await batches
    .repeat(5)
    .toArray()
    .finally(() => (ARRAY_CLASS.uint8 = uint8));
  expect(made.filter((size) => size === 56 * 56 * 3).length).toBeLessThan(COUNT);
  expect(made.filter((size) => size === 4 * 56 * 56 * 3).length).toBe((5 * COUNT) / 4);
});

test("what a cache, a filter, a map or a user's op has seen stays whole", async () => {
  const folder = await photos();
  const [wanted, decoded] = [await oneByOne(folder), folder.map(preprocess(CHAIN))];
  const seen = [];
  const note = (example) => (seen.push(example), example);
  using _ = registerTemporarily({ "preprocess_ops.note": () => note });
  const cached = decoded.cache();
  for (const dataset of [
    decoded.filter(note),
    decoded.map(note),
    folder.map(preprocess(`${CHAIN}|note`)),
    folder.map(async (example) => note(await preprocess(CHAIN)(example))),
    cached.map(preprocess("keep('image')")),
    Dataset.zip([cached]),
  ])
    await dataset.batch(5).toArray();
  await decoded.batch(5).toArray();
  expect(pixelsOf([...seen, ...(await cached.toArray())])).toEqual(Array(5).fill(wanted).flat());
});

test("a file's bytes, and a second crop of one image, outlast the next images", async () => {
  const folder = await photos();
  const chain =
    "decode(outkey='all')|resize(56, inkey='all', outkey='small')|value_range(inkey='all', outkey='x')";
  const examples = await folder.map(preprocess(chain), { parallel: 4 }).toArray();
  await folder.map(preprocess(CHAIN)).batch(3).toArray();
  for (const { image, path } of examples) expect(hex(image)).toBe(hex(readFileSync(path)));
  expect(examples.map(({ small }) => hex(small.dataSync()))).toEqual(await oneByOne(folder));
  expect(examples.map(({ all }) => hex(all.dataSync()))).toEqual(await oneByOne(folder, "decode"));
});
