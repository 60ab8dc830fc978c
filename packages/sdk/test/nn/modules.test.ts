import {
  BatchNorm,
  buffer,
  constantInit,
  Dropout,
  glorotInit,
  heInit,
  jit,
  lecunInit,
  Linear,
  matmul,
  Module,
  normalInit,
  ones,
  orthogonalInit,
  relu,
  Sequential,
  setSeed,
  sgd,
  sum,
  tensor,
  type Tensor,
  uniformInit,
  useBackend,
  variable,
} from "@weft/sdk";
import { beforeEach, describe, expect, test } from "vitest";
import { countingTraces, expectClose, valuesOf } from "./numbers.ts";

const scaling = (value: number) => new Linear(1, 1, { init: constantInit({ value }), bias: false });

beforeEach(() => useBackend("reference"));

describe("parameters", () => {
  test("are found in fields, arrays, objects and Maps, once each, and not among buffers", () => {
    class Model extends Module {
      scale = variable(1);
      blocks = [new Linear(1, 1), { norm: new BatchNorm(1) }];
      heads = new Map([["left", scaling(1)]]);
      tied = this.scale;
      self = this;
      constant = ones([2]);
      average = buffer(0);
      calls = variable(tensor(0, { dtype: "int32" }));
    }
    expect([...new Model().namedParameters().keys()]).toEqual([
      "scale",
      "blocks.0.weight",
      "blocks.0.bias",
      "blocks.1.norm.weight",
      "blocks.1.norm.bias",
      "heads.left.weight",
    ]);
  });

  test("a tied one gets the sum of its gradients, and one update", () => {
    const [first, second] = [scaling(3), scaling(5)];
    second.weight = first.weight;
    const model = new Sequential([first, second]);
    sgd({ lr: 1 }).minimize(() => sum(model.forward(ones([1]))), [first, second]);
    expect(model.parameters().flatMap(valuesOf)).toEqual([3 - 2 * 3]);
  });
});

describe("a compiled function follows the model", () => {
  test("between training and evaluation, with one trace for each", () => {
    const model = new Sequential([new Sequential([new Dropout({ rate: 1 })]), relu]);
    const [run, traces] = countingTraces((x: Tensor) => model.forward(x));
    const outputs = [true, false, true, false].map((training) => {
      model.training = training;
      return run(tensor(7)).item();
    });
    expect([outputs, traces()]).toEqual([[0, 7, 0, 7], 2]);
  });

  test("when its own code reads the flag, or sets it", () => {
    class Doubler extends Module {
      forward(x: Tensor) {
        return this.training ? x * 2 : x;
      }
    }
    const inner = new Doubler();
    const model = new Sequential([inner]);
    const run = jit((x: Tensor) => model.forward(x));
    const evaluate = jit((x: Tensor) => model.eval().forward(x));
    for (let round = 0; round < 2; round++) {
      model.train();
      expect([run, evaluate, run].map((f) => f(tensor(1)).item())).toEqual([2, 1, 1]);
      expect(inner.training).toBe(false);
    }
  });

  test("when a weight is tied, a layer replaced or added, or a rate changed", () => {
    const [first, second, drop] = [scaling(2), scaling(3), new Dropout({ rate: 0 })];
    const model = new Sequential([first, second, drop]);
    const run = jit(() => sum(model.forward(ones([1]))));
    const changes = [
      () => undefined,
      () => (second.weight = first.weight),
      () => (model.layers[0] = scaling(5)),
      () => model.layers.push(scaling(10)),
      () => (drop.rate = 1),
      () => (drop.rate = 0),
    ];
    expect(changes.map((change) => (change(), run().item()))).toEqual([6, 4, 10, 100, 0, 100]);
  });

  test("but does not retrace for a history that the model keeps", () => {
    class Logged extends Module {
      layer = scaling(1);
      history: object[] = [];
    }
    const model = new Logged();
    const optimizer = sgd({ lr: 1 });
    const [step, traces] = countingTraces(() => optimizer.minimize(() => sum(model.layer.weight), model));
    for (let done = 0; done < 5; done++) model.history.push({ loss: step().item() });
    expect([traces(), valuesOf(model.layer.weight)]).toEqual([1, [-4]]);
  });
});

describe("initialisers", () => {
  // A filter with a fan-in of 180 and a fan-out of 360.
  const SHAPE = [3, 3, 20, 40];

  test.each([
    ["lecun", lecunInit(), 0, 1 / 180, Math.sqrt(3 / 180)],
    ["he", heInit(), 0, 2 / 180, Infinity],
    ["he by fan-out, truncated", heInit({ fan: "out", distribution: "truncated" }), 0, 2 / 360, 0.17],
    ["glorot", glorotInit(), 0, 2 / 540, Math.sqrt(6 / 540)],
    ["uniform", uniformInit({ min: 1, max: 4 }), 2.5, 9 / 12, 1.5],
    ["normal", normalInit({ mean: -1, std: 3 }), -1, 9, Infinity],
  ])("%s has its mean, variance and bound", (_, init, mean, variance, bound) => {
    setSeed(0);
    const offsets = valuesOf(init(SHAPE)).map((value) => value - mean);
    const average = (values: number[]) => values.reduce((a, b) => a + b) / values.length;
    expect(Math.abs(average(offsets))).toBeLessThan(0.05 * Math.sqrt(variance));
    expect(average(offsets.map((offset) => offset ** 2)) / variance).toBeCloseTo(1, 1);
    expect(Math.max(...offsets.map(Math.abs))).toBeLessThanOrEqual(bound + 1e-6);
  });

  test.each([
    [[5, 2], { transposeA: true }],
    [[2, 5], { transposeB: true }],
  ])("an orthogonal %j matrix is orthogonal", (shape, transposition) => {
    const matrix = orthogonalInit({ gain: 3 })(shape);
    expectClose(valuesOf(matmul(matrix, matrix, transposition)), [9, 0, 0, 9], 1e-5);
  });

  test("the seed decides a layer's weights", () => {
    const drawn = [1, 1, 2].map((seed) => (setSeed(seed), valuesOf(new Linear(2, 2).weight)));
    expect(drawn[1]).toEqual(drawn[0]);
    expect(drawn[2]).not.toEqual(drawn[0]);
  });
});

test.each<[() => unknown, string]>([
  [() => new Sequential(relu as never), "expected an array of layers"],
  [() => new Sequential([relu, Dropout as never]), "layer 1 is the function Dropout"],
  [() => new Sequential([() => ({}) as never]).forward(1), "layer 0 gave an object"],
  [() => new Module().train("no" as never), "must be true or false"],
  [() => new Linear(1, 1, { init: heInit as never }), "as in heInit()"],
  [() => heInit()([4]), "heInit: the shape [4] has no axis of inputs"],
])("refusal %#: $1", (action, message) => expect(action).toThrow(message));
