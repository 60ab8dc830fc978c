// What changes between compiled calls, in code that the converter never saw.
"use no graph";
import * as tf from "@tensorflow/tfjs";
import { container, Logger } from "@weft/core";
import { compile, compileModel } from "@weft/tfjs";
import { describe, expect, test, vi } from "vitest";
import { expectSameCompiled, numbersOf, sample, useWeft } from "./backends.ts";

useWeft();

const { layers } = tf;

const dense = (settings = {}) =>
  layers.dense({ units: 2, inputShape: [2], weights: [sample([2, 2]), sample([2], 2)], ...settings });

/** The first calls may be traced anyway, so the change comes after them. */
function around(call, change) {
  const results = [call(), call(), call()];
  change();
  return numbersOf([results, call(), call()]);
}

describe("a change is seen", () => {
  test("in a regulariser", () =>
    expectSameCompiled((wrap) => {
      const regularizer = tf.regularizers.l2({ l2: 0.1 });
      const [layer, x] = [dense({ kernelRegularizer: regularizer }), sample([3, 2])];
      const f = wrap(() => layer.apply(x).add(layer.calculateLosses()[0]));
      return around(f, () => (regularizer.l2 = 3));
    }));

  test("of an activation", () =>
    expectSameCompiled((wrap) => {
      const [layer, other, x] = [dense(), dense({ activation: "tanh" }), sample([3, 2])];
      return around(
        wrap(() => layer.apply(x)),
        () => (layer.activation = other.activation),
      );
    }));

  test.each([
    ["model", (layer) => tf.sequential({ layers: [dense({ inputShape: [2, 2] }), layer] })],
    ["wrapper", (layer) => layers.timeDistributed({ layer })],
  ])("in a layer within a %s", (_, enclose) =>
    expectSameCompiled((wrap) => {
      const layer = layers.leakyReLU({ alpha: 0.1 });
      const [outer, x] = [enclose(layer), sample([3, 2, 2])];
      return around(
        wrap(() => outer.apply(x)),
        () => (layer.alpha = 0.9),
      );
    }),
  );

  test("in a constraint", () =>
    expectSameCompiled((wrap) => {
      const constraint = tf.constraints.maxNorm({ maxValue: 0.3 });
      const model = tf.sequential({ layers: [dense({ kernelConstraint: constraint })] });
      const f = wrap(() =>
        model.weights[0]
          .write(sample([2, 2]))
          .read()
          .clone(),
      );
      return around(f, () => (constraint.maxValue = 0.1));
    }));

  test("in a model that is built again", () =>
    expectSameCompiled((wrap) => {
      const [model, x] = [tf.sequential({ layers: [dense()] }), sample([3, 2])];
      const grow = () => {
        model.add(dense());
        model.build();
      };
      return [
        ...around(
          wrap(() => model.apply(x)),
          grow,
        ),
        ...around(
          wrap(() => model.predict(x)),
          grow,
        ),
      ];
    }));

  test("in a buffer", () =>
    expectSameCompiled((wrap) => {
      const [buffer, other] = [tf.buffer([2]), tf.buffer([1])];
      const f = wrap(() => buffer.toTensor().add(other.get(0)));
      return [...around(f, () => buffer.set(4, 0)), ...around(f, () => other.set(7, 0))];
    }));

  test("that a layer makes to its seed", () =>
    expectSameCompiled((wrap) => {
      const [layer, x] = [layers.randomWidth({ factor: 0.5, seed: 3 }), sample([1, 2, 20, 1])];
      const f = wrap(() => layer.apply(x));
      return [f(), f(), f()].map(({ shape }) => shape[2]);
    }));

  test("in an optimiser of one's own, and by it", () =>
    expectSameCompiled((wrap) => {
      class Decaying extends tf.AdamOptimizer {
        steps = 0;
        applyGradients(gradients) {
          w.assign(w.mul(1 - this.learningRate / ++this.steps));
          super.applyGradients(gradients);
        }
      }
      const [w, optimizer] = [tf.variable(sample([2])), new Decaying(0.1, 0.9, 0.99)];
      const step = wrap(() => optimizer.minimize(() => w.square().sum(), true));
      return [...around(step, () => (optimizer.learningRate = 0.4)), optimizer.steps];
    }));
});

test("in debug mode a function runs op by op, and leaves only its result", () => {
  for (const key of ["log", "warn"] as const) vi.spyOn(console, key).mockImplementation(() => {});
  const x = tf.scalar(2);
  const before = tf.memory().numTensors;
  tf.env().set("DEBUG", true);
  try {
    expect(compile(() => x.add(1).square())().arraySync()).toBe(9);
  } finally {
    tf.env().set("DEBUG", false);
  }
  expect(tf.memory().numTensors).toBe(before + 1);
});

test("a layer that is made inside needs no second trace", () => {
  const f = compile((x) => layers.flatten().apply(x), { retrace: false });
  for (const seed of [1, 2]) expect(f(sample([3, 2, 2], seed)).shape).toEqual([3, 4]);
});

describe("what unconverted code captures", () => {
  const warnings = () =>
    vi.mocked(container.resolve(Logger).warnOnce).mock.calls.map(([, message]) => message);
  class Double extends layers.Layer {
    static className = "Double";
    call([x]) {
      return x.mul(2);
    }
  }
  const train = async ({ last = [], loss = "meanSquaredError", metrics = [] }, options) => {
    const model = compileModel(tf.sequential({ layers: [dense(), ...last] }), options);
    model.compile({ optimizer: "adam", loss, metrics });
    await model.trainOnBatch(sample([3, 2]), sample([3, 2]));
  };
  const distance = (a, b) => a.sub(b).abs().mean();

  test.each([
    ["the function", (options) => compile((x) => x.add(1), options)(tf.scalar(1))],
    ["the layer", (options) => train({ last: [new Double()] }, options)],
    ["a loss", (options) => train({ loss: distance }, options)],
    ["a metric", (options) => train({ metrics: [distance] }, options)],
  ])("gets a warning for %s, unless it is said to be constant", async (name, use) => {
    await use({ assumeConstant: true });
    expect(warnings()).toEqual([]);
    await use(undefined);
    expect(warnings()[0]).toMatch(new RegExp(`${name}[^]*keeps the value[^]*weft run`));
  });

  test("gets none in a model of stock parts", async () => {
    const last = [layers.reshape({ targetShape: [2, 1] }), layers.gru({ units: 2 })];
    await train(
      { last, loss: tf.losses.huberLoss, metrics: ["mse", tf.metrics.meanAbsoluteError] },
      undefined,
    );
    expect(warnings()).toEqual([]);
    await expect(train({}, { retrace: false })).rejects.toThrow(/compileModel: there is no option "retrace"/);
  });
});
