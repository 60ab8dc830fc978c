// `compile` on code that the converter never saw, as in a program that is run by plain Node.
"use no graph";
import * as tf from "@tensorflow/tfjs";
import * as weft from "@weft/sdk";
import { compile, fromWeft, toWeft } from "@weft/tfjs";
import { describe, expect, test, vi } from "vitest";
import { expectClose, expectSameCompiled, numbersOf, onCpu, sample, useWeft } from "./backends.ts";

useWeft();

describe("arguments and results", () => {
  test("may be nested, and numbers stay numbers", () => {
    const f = compile(({ xs }, axis) => ({
      sums: xs.map((x) => x.sum(axis)),
      count: xs.length,
      first: xs[0],
    }));
    const xs = [tf.ones([2, 3]), tf.eye(2)];
    for (const [axis, expected] of [
      [0, [2, 2, 2, 1, 1]],
      [1, [3, 3, 1, 1]],
    ]) {
      const { sums, count, first } = f({ xs }, axis);
      expect([numbersOf(sums), count]).toEqual([expected, 2]);
      expect(first).toBe(xs[0]);
    }
  });

  test("new values need no new trace, and a new shape does", () => {
    const body = vi.fn((x) => tf.square(x));
    const f = compile(body);
    expect([[2], [3], [4, 5]].map((values) => f(tf.tensor(values)).arraySync())).toEqual([
      [4],
      [9],
      [16, 25],
    ]);
    expect(body).toHaveBeenCalledTimes(2);
  });

  test("it works while another backend is the active one", async () => {
    const total = await onCpu(() => {
      const count = tf.variable(tf.scalar(1));
      const step = compile((x) => count.assign(count.add(x)));
      for (let at = 0; at < 3; at++) {
        step(tf.scalar(2));
        count.assign(count.mul(2));
      }
      return [tf.getBackend(), count.arraySync()];
    });
    expect(total).toEqual(["cpu", 36]);
  });

  test("a gradient may be taken around a compiled function, and inside one that calls it", () => {
    const cube = compile((x) => x.mul(x).mul(x));
    expect(tf.grad(cube)(tf.scalar(2)).arraySync()).toBe(12);
    expect(compile(tf.grad(tf.grad(cube)))(tf.scalar(3)).arraySync()).toBe(18);
  });

  test("what cannot be compiled is refused at once", () => {
    expect(() => compile(async () => {})).toThrow(/compile: an async function/);
    expect(() => compile(() => {}, { fast: true })).toThrow(/fast/);
    expect(() => compile(3)).toThrow(/expected a function/);
  });
});

describe("reading data", () => {
  const weight = () => tf.variable(tf.scalar(1));
  test.each([
    ["dataSync", (x) => x.add(1).dataSync()],
    ["arraySync", (x) => x.arraySync()],
    ["data", (x) => void x.data()],
    ["array", (x) => void x.array()],
    ["toString", (x) => x.toString()],
    ["a variable", (_, v) => v.dataSync()],
    ["a random draw", () => tf.randomNormal([2]).dataSync()],
    [
      "a read whose error is caught",
      (x) => {
        try {
          return x.dataSync();
        } catch {
          return x;
        }
      },
    ],
  ])("%s is a clear error, which leaves no tensor behind", (_, f) => {
    const [x, v] = [tf.ones([2]), weight()];
    const before = tf.memory().numTensors;
    expect(() => compile(f)(x, v)).toThrow(/data is read inside a compiled function[^]*compile\.test\.ts/);
    expect(tf.memory().numTensors).toBe(before);
  });

  test("what follows from constants and shapes may be read", () => {
    const two = tf.scalar(2, "int32");
    const f = compile((x) =>
      x.reshape(tf.tensor1d(x.shape, "int32").reverse().mul(two).div(two).arraySync()),
    );
    expect(f(tf.zeros([2, 3])).shape).toEqual([3, 2]);
  });

  test("kernels that run on the host say so", () => {
    expect(() => compile((x) => tf.spectral.rfft(x))(tf.ones([4]))).toThrow(
      /kernel Complex cannot be compiled/,
    );
    expect(() => compile(() => tf.tensor(["a"]))()).toThrow(/new string tensor cannot be compiled/);
    expect(() => compile((x) => tf.unique(x))(tf.ones([4]))).toThrow(/size of the result of unique/);
  });

  test("print shows the values of each call", () => {
    const shown = vi.spyOn(console, "log").mockImplementation(() => {});
    const f = compile((x) => x.mul(2).print());
    [[1, 2], [3, 4], 5].forEach((values) => f(tf.tensor(values)));
    expect(shown.mock.calls.flat()).toEqual(["Tensor\n    [2, 4]", "Tensor\n    [6, 8]", "Tensor\n    10"]);
  });

  test("a tensor that escapes the trace cannot be used", () => {
    let escaped;
    compile((x) => (escaped = tf.keep(x.add(1))))(tf.scalar(1));
    expect(() => escaped.add(1)).toThrow(/disposed/);
  });
});

describe("without the converter", () => {
  test("branches and loops on plain values are right", () => {
    const f = compile((x, count, isUp) => {
      for (let at = 0; at < count; at++) x = isUp ? x.add(1) : x.sub(1);
      return [x, x.greater(0)];
    });
    const x = tf.scalar(0);
    expect(numbersOf([f(x, 3, true), f(x, 2, true), f(x, 2, false)])).toEqual([3, 1, 2, 1, -2, 0]);
  });

  test("a branch on a tensor is refused", () => {
    expect(() => compile((x) => (x.less(0) ? x.neg() : x))(tf.scalar(2))).toThrow(
      /take every tensor for true[^]*weft run/,
    );
  });

  test("state in a kept tensor is refused", () => {
    let sum = tf.scalar(0);
    expect(() => compile((x) => void (sum = tf.keep(sum.add(x))))(tf.scalar(2))).toThrow(
      /Hold state in a tf.Variable/,
    );
  });

  test("dropout masks that a layer keeps are no such state", () => {
    const layer = tf.layers.simpleRNN({ units: 4, dropout: 0.5 });
    const f = compile((x) => layer.apply(x, { training: true }));
    const [, second, third] = [1, 2, 3].map(() => f(tf.ones([4, 2, 20])).arraySync());
    expect(second).not.toEqual(third);
  });
});

describe("randomness", () => {
  const moments = (x) => numbersOf(tf.moments(x.toFloat()));
  test.each([
    ["dropout", () => tf.dropout(tf.ones([4000]), 0.25)],
    ["randomUniform", () => tf.randomUniform([4000], -1, 3)],
    ["randomUniformInt", () => tf.randomUniformInt([4000], -2, 3)],
    ["randomNormal", () => tf.randomNormal([4000], 2, 0.5)],
    ["whole randomNormal", () => tf.randomNormal([4000], 2, 0.5, "int32")],
    ["truncatedNormal", () => tf.truncatedNormal([4000], -1, 2)],
    ["randomGamma", () => tf.randomGamma([4000], 3, 2)],
    ["randomGamma below 1", () => tf.randomGamma([4000], 0.5, 2)],
    ["multinomial", () => tf.multinomial([0, 1, 2], 4000)],
  ])("%s draws afresh at each call, from the same distribution", async (_, draw) => {
    const body = vi.fn(draw);
    const f = compile(body);
    const draws = Array.from({ length: 10 }, () => f());
    expect(body).toHaveBeenCalledTimes(1);
    expect(draws[0].arraySync()).not.toEqual(draws[1].arraySync());
    const expected = await onCpu(() => moments(tf.concat(Array.from({ length: 10 }, draw))));
    expectClose(moments(tf.concat(draws)), expected, 0.04);
  });

  test("with a seed, each call gives the numbers that TensorFlow.js does", () =>
    expectSameCompiled((wrap) => {
      const f = wrap((x) => [
        tf.dropout(x, 0.5, undefined, 7),
        tf.multinomial(x, 9, 3),
        tf.randomNormal([3], 0, 1, "float32", 5),
      ]);
      return numbersOf([f(sample([8])), f(sample([8], 2))]);
    }));

  test("Math.random is refused, and is itself again afterwards", () => {
    const { random } = Math;
    expect(() => compile((x) => x.mul(Math.random()))(tf.scalar(1))).toThrow(/Math.random\(\) is called/);
    expect(Math.random).toBe(random);
  });
});

describe("variables", () => {
  test("see eager assignments, and leave their clones alone", () =>
    expectSameCompiled((wrap) => {
      const [a, b] = [tf.variable(sample([2000])), tf.variable(sample([2000], 2))];
      const step = wrap((x) => {
        const old = a.clone();
        a.assign(a.add(b).add(x));
        b.assign(old);
      });
      const seen = [];
      for (let at = 0; at < 6; at++) {
        step(at === 4 ? a.clone() : sample([2000], at + 3));
        if (at === 1) seen.push(a.clone(), b.reshape([2, -1]));
        if (at === 2) b.assign(a);
        if (at === 3) tf.tidy(() => a.assign(a.mul(0.5)));
      }
      return numbersOf([seen, a, b]);
    }));

  test("one that is made and disposed of inside starts afresh at each call", () =>
    expectSameCompiled((wrap) => {
      const f = wrap((x) => {
        const sum = tf.variable(tf.ones([2]), true, "sum");
        sum.assign(sum.add(x));
        const result = sum.mul(2);
        sum.dispose();
        return result;
      });
      return numbersOf([1, 2, 3].map((seed) => f(sample([2], seed))));
    }));

  test("one that is made at the first call lives on", () =>
    expectSameCompiled((wrap) => {
      const state = {};
      const f = wrap((x) => {
        state.sum ??= tf.variable(x);
        state.sum.assign(state.sum.add(x));
        return state.sum.clone();
      });
      return numbersOf([1, 2, 3].map((seed) => f(sample([2], seed))));
    }));

  test("a disposed variable or captured tensor is an error, as without compile", () => {
    for (const held of [tf.variable(tf.scalar(1)), tf.scalar(1)]) {
      const f = compile((x) => x.add(held));
      expect(f(tf.scalar(1)).arraySync()).toBe(2);
      held.dispose();
      expect(() => f(tf.scalar(1))).toThrow(/disposed/);
    }
  });
});

describe("optimisers", () => {
  const OPTIMIZERS = {
    sgd: () => tf.train.sgd(0.1),
    momentum: () => tf.train.momentum(0.1, 0.9, true),
    adagrad: () => tf.train.adagrad(0.1),
    adadelta: () => tf.train.adadelta(0.5),
    adam: () => tf.train.adam(0.1),
    adamax: () => tf.train.adamax(0.1, 0.9, 0.99, 1e-7, 0.1),
    rmsprop: () => tf.train.rmsprop(0.1, 0.9, 0.5, 1e-7, true),
  };

  test.each(Object.entries(OPTIMIZERS))(
    "%s follows a schedule without retracing, and counts its steps",
    async (_, make) => {
      const traces = [];
      await expectSameCompiled((wrap) => {
        const [optimizer, w] = [make(), tf.variable(sample([3]))];
        const body = vi.fn((x) => optimizer.minimize(() => w.sub(x).square().sum(), true));
        const step = wrap(body);
        const losses = [];
        for (let at = 0; at < 8; at++) {
          losses.push((at === 5 ? body : step)(sample([3], at + 2)));
          if (optimizer.setLearningRate) optimizer.setLearningRate(0.3 / (at + 2));
          else optimizer.learningRate = 0.3 / (at + 2);
        }
        traces.push(body.mock.calls.length - 1);
        return [...numbersOf([losses, w]), optimizer.iterations];
      });
      expect(traces[1]).toBeLessThanOrEqual(2);
    },
  );

  test("new settings, restored state and frozen variables are all seen", () =>
    expectSameCompiled(async (wrap) => {
      const [optimizer, a, b] = [tf.train.adam(0.1), tf.variable(sample([3])), tf.variable(sample([3], 2))];
      const step = wrap(() => optimizer.minimize(() => a.mul(b).square().sum(), true));
      const losses = [step()];
      const saved = (await optimizer.getWeights()).map(({ name, tensor }) => ({
        name,
        tensor: tensor.clone(),
      }));
      losses.push(step(), step());
      await optimizer.setWeights(saved);
      losses.push(step());
      optimizer.beta1 = 0.5;
      losses.push(step());
      b.trainable = false;
      losses.push(step());
      return [...numbersOf([losses, a, b]), optimizer.iterations];
    }));

  test("one may be made inside", () =>
    expectSameCompiled((wrap) => {
      const w = tf.variable(sample([3]));
      const step = wrap(() => tf.train.sgd(0.1).minimize(() => w.square().sum(), true));
      return numbersOf(Array.from({ length: 8 }, () => step()));
    }));
});

describe("memory", () => {
  test("a call leaves behind what it returns, in the caller's tidy", () => {
    const [x, w, optimizer] = [sample([4]), tf.tidy(() => tf.variable(sample([4]))), tf.train.sgd(0.1)];
    const step = compile((given) => optimizer.minimize(() => w.sub(given).square().sum(), true));
    const before = tf.memory();
    for (let at = 0; at < 3; at++) tf.tidy(() => void step(x));
    expect(tf.memory()).toEqual(before);
    const loss = step(x);
    expect(tf.memory().numTensors).toBe(before.numTensors + 1);
    loss.dispose();
    expect(tf.memory()).toEqual(before);
  });

  test("keep and dispose are repeated at each call", () => {
    const f = compile((x) => {
      const y = tf.keep(x.add(1));
      x.dispose();
      return y;
    });
    for (const value of [1, 2]) {
      const x = tf.scalar(value);
      let y;
      tf.tidy(() => void (y = f(x)));
      expect([x.isDisposed, y.arraySync()]).toEqual([true, value + 1]);
    }
  });

  test("equal results do not share their storage", () => {
    const x = sample([3000]);
    const [a, b] = compile((given) => [given.clone(), given.clone()])(x);
    const expected = x.arraySync();
    tf.dispose([a, x]);
    tf.fill([3000], 7).add(1);
    expect(b.arraySync()).toEqual(expected);
  });
});

describe("conversion", () => {
  test("keeps shape, dtype and values, and each side owns its tensor", () => {
    for (const made of [
      sample([50, 60]),
      tf.tensor([[1, 2]], undefined, "int32"),
      tf.tensor([true, false]),
    ]) {
      const expected = [made.shape, made.dtype, made.arraySync()];
      const ours = toWeft(made);
      const back = fromWeft(ours);
      made.dispose();
      expect([ours.shape, ours.dtype, [...ours.dataSync()]]).toEqual([
        ...expected.slice(0, 2),
        expected[2].flat(),
      ]);
      ours.dispose();
      expect([back.shape, back.dtype, back.arraySync()]).toEqual(expected);
    }
  });

  test("takes a variable's value as it is now", () => {
    const v = tf.variable(tf.ones([2000]));
    const bump = compile(() => v.assign(v.add(1)));
    bump();
    const taken = toWeft(v);
    bump();
    expect([taken.dataSync()[0], v.dataSync()[0]]).toEqual([2, 3]);
  });

  test("works inside compile and inside jit", () => {
    const viaWeft = compile((x) => fromWeft(weft.cumsum(toWeft(x))).neg());
    const viaTfjs = weft.jit((x) => toWeft(tf.cumsum(fromWeft(x)).neg()));
    for (const last of [2, 5]) {
      expect(viaWeft(tf.tensor([1, last])).arraySync()).toEqual([-1, -1 - last]);
      expect(viaTfjs(weft.tensor([1, last])).toArray()).toEqual([-1, -1 - last]);
    }
  });

  test("refuses what the other side has no dtype for", () => {
    expect(() => toWeft(tf.tensor(["a"]))).toThrow(/no string tensors/);
    expect(() => fromWeft(weft.tensor([1], { dtype: "float64" }))).toThrow(/no float64[^]*cast/);
    expect(() => toWeft([1])).toThrow(/expected a tf.Tensor/);
  });
});
