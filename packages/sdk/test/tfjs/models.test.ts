import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs";
import { useBackend } from "@weft/sdk";
import { compile, compileModel, fileSystem } from "@weft/tfjs";
import { afterAll, describe, expect, test, vi } from "vitest";
import { expectClose, expectSameCompiled, numbersOf, onCpu, sample, useWeft } from "./backends.ts";

useWeft();

const { layers } = tf;

function seeded(model) {
  const isFixed = ({ name }) => name.includes("moving");
  model.setWeights(
    model.weights.map((weight, at) =>
      isFixed(weight) ? weight.read() : sample(weight.shape, at + 1).mul(0.4),
    ),
  );
  return model;
}

const stack = (...list) =>
  seeded(tf.sequential({ layers: [...list, layers.dense({ units: 3, activation: "softmax" })] }));

const NETWORKS = {
  "an MLP": () =>
    stack(
      layers.dense({
        units: 12,
        activation: "relu",
        inputShape: [6],
        kernelRegularizer: tf.regularizers.l2(),
      }),
    ),
  "a CNN with batch norm": () =>
    stack(
      layers.conv2d({ filters: 4, kernelSize: 3, padding: "same", useBias: false, inputShape: [6, 6, 2] }),
      layers.batchNormalization({ momentum: 0.5 }),
      layers.reLU(),
      layers.maxPooling2d({ poolSize: 2 }),
      layers.flatten(),
    ),
  "an LSTM": () => stack(layers.lstm({ units: 5, inputShape: [4, 3] })),
};

const inputsFor = (model, count, seed = 1) => sample([count, ...model.inputs[0].shape.slice(1)], seed);
const labels = (count) => tf.oneHot(tf.range(0, count, 1, "int32").mod(3).toInt(), 3).toFloat();

async function fitAndPredict(model, count = 20) {
  model.compile({ optimizer: tf.train.adam(0.02), loss: "categoricalCrossentropy", metrics: ["accuracy"] });
  const [x, y] = [inputsFor(model, count), labels(count)];
  const { history } = await model.fit(x, y, {
    epochs: 3,
    batchSize: 8,
    shuffle: false,
    verbose: 0,
    validationData: [x, y],
  });
  expect(history.loss[2]).toBeLessThan(history.loss[0]);
  return [
    ...Object.values(history).flat(),
    ...numbersOf([model.predict(x, { batchSize: 8 }), model.getWeights()]),
  ];
}

describe.each(Object.entries(NETWORKS))("%s", (_, make) => {
  test("fits as on the cpu backend, with compiled steps and without", async () => {
    const expected = await onCpu(() => fitAndPredict(make()));
    expectClose(await fitAndPredict(make()), expected);
    expectClose(await fitAndPredict(compileModel(make())), expected);
  });

  test("gives the same losses from a compiled step of one's own, natively", async () => {
    await useBackend("native");
    await expectSameCompiled((wrap) => {
      const [model, optimizer] = [make(), tf.train.adam(0.02)];
      const lossOf = (x, y) =>
        tf.metrics.categoricalCrossentropy(y, model.apply(x, { training: true })).mean();
      const step = wrap((x, y) => optimizer.minimize(() => lossOf(x, y), true));
      const losses = [1, 2, 3, 4, 5].map((seed) => step(inputsFor(model, 8, seed), labels(8)));
      return numbersOf([losses, model.getWeights()]);
    });
  });
});

test("a compiled model runs its layers only to trace them, and leaks nothing", async () => {
  const model = compileModel(NETWORKS["an MLP"]());
  model.compile({ optimizer: "adam", loss: "categoricalCrossentropy", metrics: ["accuracy"] });
  const [x, y] = [inputsFor(model, 20), labels(20)];
  const use = async () => {
    await model.fit(x, y, { epochs: 2, batchSize: 8, verbose: 0 });
    await model.trainOnBatch(x, y);
    await model.fitDataset(tf.data.array([{ xs: x, ys: y }]), { epochs: 1, verbose: 0 });
    tf.dispose([model.predict(x), model.evaluate(x, y)]);
  };
  await use();
  const [before, runKernel] = [tf.memory(), vi.spyOn(tf.engine(), "runKernel")];
  await use();
  expect(runKernel.mock.calls.map(([name]) => name)).not.toContain("_FusedMatMul");
  expect(tf.memory()).toEqual(before);
});

test("a compiled model sees a new optimiser, frozen layers, new weights and a rate set by a callback", async () => {
  const run = async (prepare) => {
    const input = tf.input({ shape: [4] });
    const hidden = layers.dense({ units: 5, activation: "tanh" });
    const features = hidden.apply(input);
    const outputs = [layers.dense({ units: 3 }).apply(features), layers.dense({ units: 1 }).apply(features)];
    const model = prepare(seeded(tf.model({ inputs: input, outputs })));
    const [x, y] = [sample([8, 4]), [labels(8), sample([8, 1], 2)]];
    const callbacks = { onEpochEnd: () => void (model.optimizer.learningRate /= 2) };
    const fit = async () =>
      (await model.fit(x, y, { epochs: 3, shuffle: false, verbose: 0, callbacks })).history.loss;
    model.compile({ optimizer: tf.train.adam(0.1), loss: "meanSquaredError" });
    const losses = await fit();
    hidden.trainable = false;
    model.compile({ optimizer: tf.train.rmsprop(0.05), loss: "meanAbsoluteError" });
    losses.push(...(await fit()));
    seeded(model);
    return [...losses, ...(await fit()), ...numbersOf(model.predict(x))];
  };
  expectClose(await run(compileModel), await onCpu(() => run((model) => model)));
});

test("a stateful RNN carries its state from call to call, until it is reset", async () => {
  const run = async (prepare) => {
    const model = prepare(stack(layers.gru({ units: 3, stateful: true, batchInputShape: [2, 3, 2] })));
    model.compile({ optimizer: "sgd", loss: "categoricalCrossentropy" });
    const x = inputsFor(model, 2);
    const numbers = [];
    for (let round = 0; round < 3; round++) {
      numbers.push(...numbersOf([model.predict(x), model.predict(x)]));
      numbers.push(
        ...(await model.fit(x, labels(2), { epochs: 2, batchSize: 2, shuffle: false, verbose: 0 })).history
          .loss,
      );
      model.resetStates();
    }
    return numbers;
  };
  expectClose(await run(compileModel), await onCpu(() => run((model) => model)));
});

test("dropout layers draw afresh, and a change of rate is seen", () => {
  const dropout = layers.dropout({ rate: 0.5 });
  const recurrent = layers.simpleRNN({ units: 8, dropout: 0.5, recurrentDropout: 0.5 });
  const f = compile((x) => [dropout, recurrent].map((layer) => layer.apply(x, { training: true })));
  const x = tf.ones([4, 3, 20]);
  const [, second, third] = [f(x), f(x), f(x)];
  for (const at of [0, 1]) expect(second[at].arraySync()).not.toEqual(third[at].arraySync());
  dropout.rate = 0;
  expect(f(x)[0].arraySync()).toEqual(x.arraySync());
});

test("a layer of one's own may branch on its input", async () => {
  class Limit extends layers.Layer {
    static className = "Limit";
    call([x]) {
      const size = x.abs().max();
      return size.greater(1) ? x.div(size) : x.mul(2);
    }
  }
  const make = () => stack(layers.dense({ units: 5, inputShape: [6] }), new Limit());
  expectClose(await fitAndPredict(compileModel(make())), await onCpu(() => fitAndPredict(make())));
});

test("a layer of one's own may call Math.random", () => {
  class Jitter extends layers.Layer {
    static className = "Jitter";
    call([x]) {
      return Math.random() < 0.5 ? x : x.mul(2);
    }
  }
  const model = compileModel(stack(layers.dense({ units: 2, inputShape: [2] }), new Jitter()));
  const results = Array.from({ length: 40 }, () => String(model.predict(sample([1, 2])).dataSync()));
  expect(new Set(results).size).toBe(2);
});

test("cells with dropout draw afresh, also in a second trace", () => {
  const cell = [layers.gruCell({ units: 8, dropout: 0.5 }), layers.simpleRNNCell({ units: 8, dropout: 0.5 })];
  const layer = layers.rnn({ cell });
  const f = compile((x) => layer.apply(x, { training: true }));
  for (const x of [tf.ones([4, 2, 9]), tf.ones([3, 2, 9])])
    expect(f(x).arraySync()).not.toEqual(f(x).arraySync());
});

test("categoryEncoding checks its tokens in the graph, and a layer that reads data is named", () => {
  const encode = layers.categoryEncoding({ numTokens: 3, outputMode: "count" });
  const f = compile((x) => encode.apply(x));
  expect(f(tf.tensor([[2, 0, 2]])).arraySync()).toEqual([[1, 0, 2]]);
  for (const token of [3, -1])
    expect(() => f(tf.tensor([[0, token, 0]]))).toThrow(`the token ${token} is out of range`);
  const stretch = layers.randomWidth({ factor: 0.5, name: "stretch" });
  expect(() => compile((x) => stretch.apply(x))(tf.ones([1, 2, 4, 1]))).toThrow(/by the layer stretch/);
});

test.each(["RandomUniform", "RandomStandardNormal"])("a graph model's %s draws afresh", (op) => {
  const node = [
    { name: "x", op: "Placeholder", attr: { dtype: { type: 1 } } },
    { name: "shape", op: "Shape", input: ["x"], attr: {} },
    { name: "y", op, input: ["shape"], attr: { dtype: { type: 1 } } },
  ];
  const modelTopology = { node, versions: { producer: 1 } };
  const model = compileModel(
    tf.loadGraphModelSync(
      tf.io.fromMemorySync({ modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0) }),
    ),
  );
  const draws = [1, 2, 3].map(() => String(model.predict(tf.ones([5])).dataSync()));
  expect(new Set(draws).size).toBe(3);
  expect("random" in {}).toBe(false);
});

/** softmax(reshape(x, [shape(x)[0], -1]) × w), as the converter writes it. */
function graphArtifacts() {
  const node = (name, op, input = [], attr = {}) => ({ name, op, input, attr });
  const constants = {
    w: sample([6, 2]),
    zero: tf.tensor1d([0], "int32"),
    one: tf.tensor1d([1], "int32"),
    rest: tf.scalar(-1, "int32"),
  };
  const nodes = [
    node("x", "Placeholder", [], { dtype: { type: 1 } }),
    ...Object.keys(constants).map((name) => node(name, "Const")),
    node("shape", "Shape", ["x"]),
    node("batch", "StridedSlice", ["shape", "zero", "one", "one"], { shrink_axis_mask: { i: 1 } }),
    node("sizes", "Pack", ["batch", "rest"]),
    node("flat", "Reshape", ["x", "sizes"]),
    node("logits", "MatMul", ["flat", "w"]),
    node("y", "Softmax", ["logits"]),
  ];
  return tf.io.encodeWeights(constants).then(({ data, specs }) => ({
    modelTopology: { node: nodes, versions: { producer: 1 } },
    weightSpecs: specs,
    weightData: data,
  }));
}

test("a graph model that computes its shapes is compiled", async () => {
  const artifacts = await graphArtifacts();
  const run = (prepare) => {
    const predict = prepare(tf.loadGraphModelSync(tf.io.fromMemorySync(artifacts)));
    return numbersOf(
      [
        [4, 1],
        [4, 2],
        [1, 3],
      ].map(([count, seed]) => predict(sample([count, 2, 3], seed))),
    );
  };
  const expected = await onCpu(() => run((model) => (x) => model.predict(x)));
  expectClose(
    run((model) => compile((x) => model.predict(x))),
    expected,
  );
  expectClose(
    run((model) => compileModel(model).predict.bind(model)),
    expected,
  );
  expect(() => compileModel({})).toThrow(/expected a layers model or a graph model/);
});

describe("folders", () => {
  const root = mkdtempSync(join(tmpdir(), "weft-tfjs-"));
  afterAll(() => rmSync(root, { recursive: true }));

  test("a layers model goes on training where it was saved", async () => {
    const model = compileModel(NETWORKS["an MLP"]());
    model.compile({ optimizer: "adam", loss: "categoricalCrossentropy" });
    const train = (one) => one.trainOnBatch(inputsFor(one, 8), labels(8));
    await train(model);
    await model.save(`file://${root}/new folder/mlp`, { includeOptimizer: true });
    const expected = [await train(model), await train(model)];
    for (const from of [`file://${root}/new folder/mlp/model.json`, fileSystem(`${root}/new folder/mlp`)]) {
      const loaded = compileModel(await tf.loadLayersModel(from));
      expectClose([await train(loaded), await train(loaded)], expected, 1e-6);
    }
  });

  test("a graph model loads from shards", async () => {
    const { modelTopology, weightSpecs, weightData } = await graphArtifacts();
    const model = await tf.loadGraphModel(tf.io.fromMemory({ modelTopology, weightSpecs, weightData }));
    await model.save(`file://${root}/graph`);
    const bytes = readFileSync(`${root}/graph/weights.bin`);
    writeFileSync(`${root}/graph/a.bin`, bytes.subarray(0, 9));
    writeFileSync(`${root}/graph/b.bin`, bytes.subarray(9));
    const json = readFileSync(`${root}/graph/model.json`, "utf8");
    writeFileSync(`${root}/graph/model.json`, json.replace('"weights.bin"', '"a.bin","b.bin"'));
    const x = sample([2, 2, 3]);
    expect((await tf.loadGraphModel(`file://${root}/graph`)).predict(x).arraySync()).toEqual(
      model.predict(x).arraySync(),
    );
  });

  const rewrite = (change) => (folder) =>
    writeFileSync(`${folder}/model.json`, change(readFileSync(`${folder}/model.json`, "utf8")));
  test.each([
    ["no description", (folder) => rmSync(`${folder}/model.json`), /Cannot read .*model\.json/],
    ["no weights", (folder) => rmSync(`${folder}/weights.bin`), /Cannot read .*weights\.bin/],
    [
      "too few weights",
      (folder) => truncateSync(`${folder}/weights.bin`, 8),
      /lists \d+ bytes of weights, and weights.bin has 8/,
    ],
    ["too many weights", (folder) => truncateSync(`${folder}/weights.bin`, 9000), /9000 bytes/],
    ["half a description", rewrite((json) => json.slice(0, 50)), /is not JSON/],
    ["other JSON", rewrite(() => "[]"), /has no modelTopology/],
    [
      "weights outside it",
      rewrite((json) => json.replace("weights.bin", "../weights.bin")),
      /not a file in its folder/,
    ],
    [
      "a negative size",
      rewrite((json) => json.replace('"shape":[6', '"shape":[-6')),
      /no valid dtype and shape/,
    ],
  ])("a folder with %s is a clear error", async (name, damage, message) => {
    const folder = join(root, name);
    await NETWORKS["an MLP"]().save(`file://${folder}`);
    damage(folder);
    await expect(tf.loadLayersModel(`file://${folder}`)).rejects.toThrow(message);
  });
});
