// Real models. The three largest need over a gigabyte, and run only with WEFT_LARGE_MODELS=1.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { initializeParams, loadCheckpoint, loadParams, loadSymbol } from "@weft/mxnet";
import { all, isFinite, rand, randint, setSeed, tensor, useBackend } from "@weft/sdk";
import { fromJSON } from "@weft/symbol";
import { describe, expect, test } from "vitest";

function corpus({ skip }, name) {
  if (!process.env.WEFT_CORPUS && !process.env.CI) skip("WEFT_CORPUS does not name the corpus");
  return join(process.env.WEFT_CORPUS, "mxnet", name);
}

async function use({ skip }, backend) {
  await useBackend(backend).catch((error) => (process.env.CI ? Promise.reject(error) : skip(String(error))));
}

const image = (size) => ({ data: [1, 3, size, size] });

/** The shapes of each model's inputs, and of its last output. */
const MODELS = {
  cifar_resnet20_v1: [image(32), [1, 10]],
  cifar_resnet20_v2: [image(32), [1, 10]],
  go_test: [{ data: [1, 10] }, [10, 10]],
  lffd_head: [{ data: [1, 3, 95, 127] }, [1, 4, 2, 3]],
  lstm_ptb: [{ data: [5, 2] }, [10, 10000]],
  mlp: [{ data: [2, 1, 28, 28] }, [2, 10]],
  resnet18_v1: [image(64), [1, 1000]],
  save_000800: [{ data: [2, 100] }, [2, 10]],
  "squeezenet_v1.1": [image(224), [1, 1000]],
  "squeezenet_v1.2": [image(224), [1, 1000]],
  "resnet-152": [image(224), [1, 11221], "large"],
  ssd_512_resnet50_v1: [image(512), [1, 100, 4], "large"],
  static_bert_qa: [{ data0: [1, 384], data1: [1, 384], data2: [1] }, [1, 384, 2], "large"],
};
const CHECKPOINTS = {
  cifar_resnet20_v1: "0000",
  cifar_resnet20_v2: "0000",
  go_test: "0001",
  lffd_head: "0000",
};

test("every symbol file is listed", (context) => {
  const files = readdirSync(corpus(context, "")).filter((name) => name.endsWith(".json"));
  expect(files.sort()).toEqual(
    Object.keys(MODELS)
      .map((name) => `${name}-symbol.json`)
      .sort(),
  );
});

describe.each(Object.entries(MODELS))("%s", (name, [shapes, output, isLarge]) => {
  test("loads, round-trips and infers", async (context) => {
    const symbol = await loadSymbol(corpus(context, `${name}-symbol.json`));
    const inferred = symbol.inferShape(shapes);
    expect(inferred.outputs.at(-1)).toEqual(output);
    expect(fromJSON(JSON.stringify(symbol)).inferShape(shapes)).toEqual(inferred);
    expect(new Set(symbol.inferDType().outputs)).toEqual(new Set(["float32"]));
  });

  if (name in CHECKPOINTS) return;
  test("runs with random weights", { timeout: 900_000 }, async (context) => {
    context.skip(isLarge !== undefined && !process.env.WEFT_LARGE_MODELS, "WEFT_LARGE_MODELS is not set");
    const symbol = await loadSymbol(corpus(context, `${name}-symbol.json`));
    await use(context, process.env.WEFT_BACKEND ?? "cpu");
    setSeed(1);
    const draw = (shape) =>
      shape.length > 2 ? rand(shape) : randint(shape, { min: 1, max: 3 }).cast("float32");
    using executor = symbol.bind(initializeParams(symbol, shapes));
    const outputs = executor.forward(
      Object.fromEntries(executor.listInputs().map((input) => [input, draw(shapes[input])])),
    );
    expect(outputs.map(({ shape }) => shape)).toEqual(symbol.inferShape(shapes).outputs);
    for (const result of outputs) expect(all(isFinite(result)).item()).toBe(true);
  });
});

describe.each(["cpu", "native"])("on the %s backend", (backend) => {
  test.for(Object.entries(CHECKPOINTS))("%s matches its expected outputs", async ([name, epoch], context) => {
    const { input, outputs } = JSON.parse(readFileSync(corpus(context, `expected/${name}.json`), "utf8"));
    await use(context, backend);
    const { symbol, params } = await loadCheckpoint(
      corpus(context, `${name}-symbol.json`),
      corpus(context, `${name}-${epoch}.params`),
    );
    const { shape, lo, hi } = input;
    const length = shape.reduce((a, b) => a * b);
    const data = tensor(
      Float32Array.from({ length }, (_, at) => lo + ((hi - lo) * ((at * 7919) % 251)) / 250),
      { shape },
    );
    using executor = symbol.bind(params);
    const results = executor.forward({ data });
    expect(results.map((result) => result.shape)).toEqual(outputs.map((output) => output.shape));
    for (const [which, result] of results.entries()) {
      const errors = [...(await result.data())].map((value, at) => Math.abs(value - outputs[which].data[at]));
      expect(Math.max(...errors)).toBeLessThan(1e-4);
    }
  });
});

test("a file from 0.8 gets its implicit statistics and its attributes", async (context) => {
  const symbol = await loadSymbol(corpus(context, "save_000800-symbol.json"));
  expect(symbol.listAuxiliaryStates()).toEqual(["batchnorm0_moving_mean", "batchnorm0_moving_var"]);
  const attr = (name) => symbol.internals().output(name).attr("__lr_mult__");
  expect(["data", "fc1_weight", "fc1_bias"].map(attr)).toEqual(["0.2", "1.2", undefined]);
});

test("the oldest layout of arrays", async (context) => {
  const arrays = Object.values(await loadParams(corpus(context, "legacy_ndarray.v0")));
  expect(arrays.map((array) => array.toArray())).toEqual(Array(6).fill([...Array(128).keys()]));
});
