// Each fixture opens whole. The values here are a promise to users: if a test fails, change the reader, not the value.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { format } from "node:util";
import * as tf from "@tensorflow/tfjs";
import * as mxnet from "@weft/mxnet";
import { compilePipeline, loadPipelineSpec, validatePipeline } from "@weft/pipelines-dsl";
import { listRuns, readRun, runPipeline } from "@weft/pipelines-runner";
import * as weft from "@weft/sdk";
import { loadCheckpoint, loadFunction, loadTensors, randomBits, tensor } from "@weft/sdk";
import { fromJSON } from "@weft/symbol";
import { fileSystem } from "@weft/tfjs";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { datasetsOver } from "../src/datasets.ts";
import { digestsOf, FIXTURES, recordedDigests } from "../src/digests.ts";
import { Layers, Run, trainHalving } from "../src/training.ts";
import { copyOf, fixture, jsonOf } from "./fixtures.ts";

beforeAll(() => weft.useBackend("cpu"));
afterEach(() => vi.restoreAllMocks());

const plain = (value) => JSON.parse(JSON.stringify(value));
const near = (values, digits = 4) => values.map((value) => expect.closeTo(value, digits));
const flat = (value) => [...value.dataSync()];
const described = (value) => [value.dtype, value.shape, flat(value)];

test("no fixture has been changed, added without its digest, or removed", () => {
  const byFile = (digests) => Object.fromEntries(digests.map(({ file, digest }) => [file, digest]));
  const names = readdirSync(FIXTURES).filter((name) => !name.startsWith("."));
  expect(byFile(names.flatMap(digestsOf))).toEqual(byFile(recordedDigests()));
});

describe("training", () => {
  test("a checkpoint restores all that it holds", async () => {
    const run = new Run();
    const { model, generator, letters } = run;
    expect(await loadCheckpoint(fixture("checkpoint-1.safetensors"), run.target)).toEqual({
      metadata: { epoch: 3, best: Infinity, last: NaN, notes: { tags: ["naïve", null, true] } },
      missing: [],
      unexpected: [],
    });
    expect([model.average, model.counts, model.hash, model.pixels, model.mask].map(described)).toEqual([
      ["float32", [], [0.125]],
      ["int32", [2], [-2147483648, 7]],
      ["uint32", [], [4294967295]],
      ["uint8", [2, 1], [255, 1]],
      ["bool", [2], [1, 0]],
    ]);
    expect(flat(randomBits([2]))).toEqual([152567039, 2870825995]);
    expect(flat(randomBits([2], { generator }))).toEqual([2155660472, 2468898067]);
    expect([...letters]).toEqual(["b", "c", "d"]);

    // From [4, -8], by the optimisers' formulas. The next step needs their moments, counts, rates and pending sums.
    const weights = () => model.parameters().flatMap(flat);
    expect(weights()).toEqual(near([0.6875, -1.375, 2.5111003, -6.5041466, 3.48, -7.46, 3, -7], 5));
    run.step();
    expect(weights()).toEqual(
      near([-0.015625, 0.03125, 2.0280011, -6.0100761, 3.2228058, -7.1919573, 2.0174249, -6.0056828], 5),
    );
  });

  test("each layer takes its variables, and computes with them what it did", async () => {
    const layers = new Layers();
    await loadCheckpoint(fixture("layers-1.safetensors"), layers);
    layers.eval();
    const sequence = tensor([1, -2, 0.5, 3], { shape: [1, 2, 2] });
    const image = tensor([1, -2, 0.5, 3, 2, 0, -1, 1], { shape: [1, 2, 2, 2] });
    const inputs = { conv2d: image, convTranspose2d: image, embedding: tensor([2, 0], { dtype: "int32" }) };
    for (const [name, expected] of Object.entries({
      linear: [0, 0, 2.125, -2, 1.9375, -2.625],
      conv1d: [-1.8125, 1.25, -3.125],
      conv2d: [5.625, -4.4375, -0.6875],
      convTranspose1d: [0.25, 1.5, 2.75, -1.625, -2.75, -2.8125, 3.625, 1.0625, 0.625],
      convTranspose2d: [
        -2, -0.75, 2.625, 1.6875, -2.625, -1.625, -3.3125, 2.625, 2.1875, -3.125, -0.5, 4.25, 3, -1, -3.9375,
        -5, 3.0625, 2.625, -2.375, 2, 2.125, 0.5, -1.5, -1.375, -2.125, 0.875, 1.75,
      ],
      embedding: [1, -0.25, -0.375, 0.5],
      batchNorm: [0.7267, -0.4532, 0.4288, -1.1367],
      layerNorm: [-0.625, -0.375, -0.375, 1.125],
      rmsNorm: [-0.5534, 0, -0.2034, 0],
      lstm: [-0.1466, 0.2364, 0.0155, -0.1039],
      gru: [-0.0698, -0.1185, 0.2878, 0.8682],
      attention: [1.6329, -2.3365, -0.7062, -1.6375],
      sequential: [0.5, -0.7012],
    })) {
      const result = layers[name].forward(inputs[name] ?? sequence);
      expect(flat(weft.isTensor(result) ? result : result.output), name).toEqual(near(expected, 3));
    }
  });

  test("a file of tensors has each dtype", async () => {
    const { tensors } = await loadTensors(fixture("tensors-1.safetensors"));
    expect(Object.fromEntries([...tensors].map(([name, value]) => [name, described(value)]))).toEqual({
      float32: ["float32", [2, 2], [1.5, -0, NaN, Infinity]],
      float64: ["float64", [], [Math.PI]],
      int32: ["int32", [2], [-1, 2147483647]],
      uint32: ["uint32", [1], [4294967295]],
      uint8: ["uint8", [2], [0, 255]],
      bool: ["bool", [2], [1, 0]],
      empty: ["float32", [0, 3], []],
    });
  });

  test("a trainer's run goes on from its last step, with its losses so far", async () => {
    const written = vi.spyOn(console, "error").mockImplementation(() => {});
    const run = await trainHalving(copyOf("trainer-run-1.safetensors"), { steps: 5, resume: true });
    expect(run).toEqual({ taken: [3, 4], weight: 2 });
    // The plot's axis starts at the first loss, 64² / 2.
    expect(written.mock.calls.join()).toMatch(/2\.05e\+3 \|/);
  });

  test("a random state goes on with the same draws", () => {
    const generator = new weft.RandomGenerator(0);
    generator.setState(jsonOf("random-state-1.json"));
    expect(flat(randomBits([2], { generator }))).toEqual([2571433731, 4117664123]);
    expect(flat(weft.rand([1], { generator }))).toEqual([0.15271365642547607]);
    expect(flat(weft.randn([1], { generator }))).toEqual([-0.1693553924560547]);
  });
});

describe("data", () => {
  test("each dataset goes on from its position", async () => {
    const datasets = await datasetsOver(fixture("dataset-positions-1"));
    const rest = {};
    for (const [name, position] of Object.entries(jsonOf("dataset-positions-1/positions.json"))) {
      const iterator = datasets[name].iterator({ seed: 0 });
      iterator.setState(position);
      rest[name] = [];
      for await (const example of iterator) rest[name].push(plain(example));
    }
    expect(rest).toEqual({
      array: [2, 3, 4, 5],
      columns: [{ x: 3, name: "c" }],
      generator: [2, 3, 4, 5],
      textLines: ["three", "four"],
      jsonLines: [{ n: 3 }, { n: 4 }],
      csvRows: [
        { n: 3, name: "c" },
        { n: 4, name: "d" },
      ],
      idxRows: [30, 40],
      npyRows: [33, 44],
      imageFolder: [1, 1],
      map: [470, 526, 19, 276],
      filter: [2, 4, 5],
      shuffle: [1, 5, 4, 3],
      shuffleBuffer: [1, 3, 4, 5],
      batch: [[4, 5]],
      batchStream: [[4, 5]],
      repeat: [1, 0, 2, 1, 1, 0, 2],
      shard: [5],
      slices: [2, 1],
      slicesOfStream: [3, 4],
      cache: [2, 3, 4, 5],
      zip: [
        [12, [2, 2]],
        [13, [3, 3]],
      ],
    });
  });

  test("tokens stand for the same text", () => {
    const stored = jsonOf("tokens-1.json");
    expect(stored.map(([call]) => [...weft.tokenizer(call).encode("café")])).toEqual([
      [102, 100, 105, 198, 172],
      [102, 100, 105, 236],
      [6, 5, 4, 3],
    ]);
    for (const [call, tokens] of stored) expect(weft.tokenizer(call).decode(tokens)).toBe("café");
  });
});

describe("graph files", () => {
  test("a function keeps its trees, loop, state, random stream, log and error", async () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const grow = await loadFunction(fixture("function-1.weft"));
    const given = { x: tensor([1, 1]), mode: "double" };
    for (const [calls, draw] of [
      [11, 1332844768],
      [12, 152567039],
    ]) {
      const { y, totals, more } = grow(given, 20);
      expect(plain([y, totals, more[0], [...more[1]]])).toEqual([
        [8, 16],
        [3, 6, 12],
        calls,
        [["double", [draw]]],
      ]);
    }
    expect(log.mock.calls.map((args) => format(...args))).toEqual(["doubled 3 times", "doubled 3 times"]);
    expect(() => grow(given, -1)).toThrow(/The limit -1 is negative/);
    expect(() => grow({ ...given, mode: "halve" }, 20)).toThrow(/double/);
  });

  test("each primitive means what it did", async () => {
    const primitives = await loadFunction(fixture("primitives-1.weft"));
    const [x, n] = [tensor([2.5, 2, -1, 4]), tensor([13, 2], { dtype: "int32" })];
    const { unary, binary, ...exact } = plain(primitives(x, n));
    const functions = ["abs", "floor", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh"];
    expect(unary).toEqual(near([-2.5, ...functions.map((name) => Math[name](2.5)), 0.999593]));
    expect(binary).toEqual(near([4.5, 0.5, 5, 1.25, 0.5, 6.25, Math.atan2(2.5, 2), 2, 2.5]));
    expect(exact).toEqual({
      bits: [0, 15, 15, 52, 3],
      not: [-14, -3],
      compare: [false, false, false],
      select: [2.5, 2, 0, 4],
      casts: [[2, 2, -1, 4], 0x40000000],
      layout: [
        [2.5, 2.5],
        [
          [2.5, -1],
          [2, 4],
        ],
        [4, -1, 2, 2.5],
        [0, 13, 2],
        [13, 2, 13, 2],
      ],
      lengths: [[2.5, 2, 4], 3, [0, 1]],
      products: [
        [
          [4.25, 13],
          [-6.5, 14],
        ],
        [[[[10.25]], [[5.5]]]],
        [
          [
            [[2.5], [2]],
            [[2.5], [2]],
          ],
        ],
        [[[[1.5]], [[6]]]],
      ],
      reductions: [7.5, -20, -1, 4, [2.5, 4.5, 3.5, 7.5], [2, 1, 0, 3]],
      indexing: [
        [2, -1],
        [2.5, 2, 9, 4],
        [2.5, 2, 8, 4],
      ],
      markers: [2.5, 2],
    });
    const tied = primitives(tensor([2, 2, 0, 0]), tensor([7, 3], { dtype: "int32" }));
    expect(plain([tied.compare, tied.bits])).toEqual([
      [true, false, true],
      [3, 7, 4, 56, 0],
    ]);
    const slopes = [0, 1].map((at) => weft.grad((y) => primitives(y, n).markers[at])(x));
    expect(plain(slopes)).toEqual([
      [0, 0, 0, 0],
      [1, 0, 0, 0],
    ]);
  });
});

test.each([1, 2])(
  "converted code of version %i runs on numbers, on eager tensors and compiled",
  async (version) => {
    const { survey, tally } = await import(fixture(`converted-${version}.js`));
    const xs = [6, 2, 3, 11, 4];
    const compiled = weft.jit(survey);
    const results = [
      survey(xs),
      survey(xs.map((x) => tensor(x))),
      compiled(tensor(xs)),
      compiled(tensor([1, 1, 1, 1, 1])),
    ];
    expect(plain(results)).toEqual([
      [309, 8],
      [309, 8],
      [309, 8],
      [505, 0],
    ]);
    expect(tally.calls).toBe(4);
    expect(() => compiled(tensor([1, -2, 1, 1, 1]))).toThrow("-2 is negative");
  },
);

describe("models", () => {
  const PARAMS = {
    fc_weight: [
      [1, 2],
      [3, 4],
    ],
    fc_bias: [1, -1],
    norm_gamma: [1, 2],
    norm_beta: [0, 10],
    norm_moving_mean: [2, 2],
    norm_moving_var: [3, 15],
  };

  function expectNetwork(symbol, params) {
    expect(symbol.listArguments()).toEqual([
      "data",
      "fc_weight",
      "fc_bias",
      "norm_gamma",
      "norm_beta",
      "rows",
    ]);
    expect(symbol.listAuxiliaryStates()).toEqual(["norm_moving_mean", "norm_moving_var"]);
    expect(symbol.listOutputs()).toEqual(["norm_output", "totals_output"]);
    expect(symbol.internals().output("fc").attr("__stage__")).toBe("1");
    expect(symbol.inferShape({ rows: [3] }).args.data).toEqual([1, 2]);
    const outputs = symbol.bind(params).forward({ data: tensor([[1, 1]]), rows: tensor([4, -1, 9]) });
    expect(plain(outputs)).toEqual([[[1, 12]], [2, 2, 5]]);
  }

  test("a symbol's JSON", () => {
    const params = Object.fromEntries(Object.entries(PARAMS).map(([name, value]) => [name, tensor(value)]));
    expectNetwork(fromJSON(readFileSync(fixture("symbol-1.json"), "utf8")), params);
  });

  test("a checkpoint in MXNet's layout", async () => {
    const files = [fixture("mxnet-1/net-symbol.json"), fixture("mxnet-1/net-0000.params")];
    const { symbol, params } = await mxnet.loadCheckpoint(...files);
    expect(plain(params)).toEqual(PARAMS);
    expectNetwork(symbol, params);
  });

  test("a TensorFlow.js folder", async () => {
    await tf.setBackend("cpu");
    const model = await tf.loadLayersModel(fileSystem(fixture("tfjs-1")));
    expect(model.layers.map(({ name }) => name)).toEqual(["line"]);
    expect(model.predict(tf.tensor2d([[10, 100]])).arraySync()).toEqual([[321]]);
  });
});

describe("pipelines", () => {
  const statusesOf = ({ tasks }) => Object.fromEntries(tasks.map(({ path, status }) => [path, status]));
  const SUCCEEDED = {
    "try/block/write": "succeeded",
    "try/block/for[0]/write": "succeeded",
    "try/block/for[1]/write": "succeeded",
    "try/block/then/check": "succeeded",
    "try/finally/report": "succeeded",
  };

  test("a store lists its runs, with their tasks, logs and artifacts", () => {
    const store = fixture("store-1");
    const runs = listRuns({ store });
    expect(runs).toMatchObject([
      { pipeline: "words", status: "failed", arguments: { words: ["warp", "shuttle"], limit: 10 } },
      { pipeline: "words", status: "succeeded", arguments: { words: ["warp", "we"], limit: 10 } },
    ]);
    const [failed, succeeded] = runs.map(({ id }) => readRun(id, { store }));
    expect(statusesOf(succeeded)).toEqual(SUCCEEDED);
    expect(succeeded.outputs.sizes).toEqual([4, 2]);
    expect(readFileSync(succeeded.outputs.file.uri, "utf8")).toBe("warp+we");
    const written = succeeded.tasks.find(({ path }) => path === "try/block/for[1]/write");
    expect(written).toMatchObject({ attempt: 1, inputs: { word: "we" }, outputs: { size: 2 } });
    expect(readFileSync(written.logFile, "utf8")).toBe("writing we\n");

    expect(statusesOf(failed)).toEqual({ ...SUCCEEDED, "try/block/then/check": "failed" });
    expect(failed.error).toMatch(/check failed: It exited with code 1/);
    expect(failed.tasks.filter(({ cached }) => cached).map(({ path }) => path)).toEqual([
      "try/block/for[0]/write",
    ]);
  });

  test("a spec is valid, and resumes the store's failed run", async () => {
    const [spec, store] = [jsonOf("pipeline-spec-1.json"), copyOf("store-1")];
    validatePipeline(spec);
    const [{ id }] = listRuns({ store });
    const result = await runPipeline(spec, { store, resume: true, args: { limit: 12 } });
    expect(result).toMatchObject({ id, status: "succeeded", outputs: { sizes: [4, 7] } });
    expect(statusesOf(result)).toEqual(SUCCEEDED);
    expect(readFileSync(result.outputs.file.uri, "utf8")).toBe("warp+shuttle");
  });

  test("a store's cache entries are used, with their artifacts", async () => {
    const [spec, store] = [jsonOf("pipeline-spec-1.json"), copyOf("store-1")];
    const cache = join(store, "cache");
    const entries = () =>
      readdirSync(cache, { recursive: true, encoding: "utf8" })
        .filter((name) => name.endsWith(".json"))
        .map((name) => ({ file: join(cache, name), text: readFileSync(join(cache, name), "utf8") }))
        .map((entry) => ({ ...entry, ...JSON.parse(entry.text) }));
    const first = readRun(listRuns({ store })[1].id, { store });
    const stored = entries().filter(({ run }) => run === first.id);

    // A key covers this machine's `sh`. So a run finds the keys, and the stored entries are put under them.
    const args = { words: ["warp", "we"] };
    const { id } = await runPipeline(spec, { store, args, cache: false });
    for (const { file, path } of entries().filter(({ run }) => run === id)) {
      writeFileSync(file, stored.find((entry) => entry.path === path).text);
    }
    const { tasks, outputs } = await runPipeline(spec, { store, args });
    expect(tasks.map(({ cached }) => cached)).toEqual([true, true, true, true, true]);
    expect(outputs).toEqual({ sizes: [4, 2], file: first.outputs.file });
  });

  test("a Kubeflow file loads, and is saved again with nothing lost", () => {
    const text = readFileSync(fixture("kubeflow-1.yaml"), "utf8");
    const spec = loadPipelineSpec(text);
    expect(spec).toMatchObject({
      name: "words",
      root: {
        inputs: { words: { type: { kind: "list" } }, limit: { type: { kind: "integer" }, default: 10 } },
      },
    });
    expect(Object.keys(spec.root.outputs).sort()).toEqual(["file", "sizes"]);
    const saved = compilePipeline(spec, { target: "kfp" });
    expect(saved).toContain('echo "writing $0"');
    expect(loadPipelineSpec(saved)).toEqual(spec);
  });
});
