// Converted code on tf.Tensors. Run without `compile` on the cpu backend, the same code is its own oracle.
import * as tf from "@tensorflow/tfjs";
import {
  abs,
  all,
  any,
  enumerate,
  float,
  int,
  len,
  max,
  min,
  print,
  range,
  sorted,
  zip,
} from "@weft/autograph";
import { compile } from "@weft/tfjs";
import { expect, test, vi } from "vitest";
import { expectClose, expectSameCompiled, numbersOf, sample, useWeft } from "./backends.ts";

useWeft();

const scalars = (f, ...values) => values.map((value) => f(tf.scalar(value)).arraySync());

function newtonSqrt(a) {
  let x = a;
  while (x.square().sub(a).abs().greater(1e-4)) x = x.add(a.div(x)).div(2);
  return x;
}

test("if and while are staged: one trace serves every path", () => {
  const signedRoot = (x) => {
    if (x.less(0)) return newtonSqrt(x.neg()).neg();
    return newtonSqrt(x);
  };
  expectClose(scalars(compile(signedRoot, { retrace: false }), 4, -9, 1, 100), [2, -3, 1, 10]);
});

test("loops may break, count, tidy and dispose", () => {
  const halvings = compile((start) => {
    let [x, count] = [start.clone(), 0];
    while (true) {
      const old = x;
      x = tf.tidy(() => (count % 2 === 0 ? old.div(2) : old.div(4)));
      old.dispose();
      count++;
      if (x.less(1)) break;
    }
    return { x, count };
  });
  const [a, b] = [tf.scalar(20), tf.scalar(1)];
  const before = tf.memory().numTensors;
  expect([a, b].map((start) => halvings(start)).map(({ x, count }) => [x.arraySync(), count])).toEqual([
    [0.3125, 4],
    [0.5, 1],
  ]);
  expect(tf.memory().numTensors).toBe(before + 2);
});

test("only the branch that is taken assigns, steps an optimiser or throws", () =>
  expectSameCompiled((wrap) => {
    const [w, skipped, optimizer] = [
      tf.variable(sample([3])),
      tf.variable(tf.scalar(0), false),
      tf.train.adam(0.1),
    ];
    const step = wrap((x) => {
      if (x.max().greater(50)) throw new RangeError("too large");
      if (tf.isNaN(x).any()) skipped.assign(skipped.add(1));
      else optimizer.minimize(() => w.sub(x).square().sum());
    });
    for (const first of [NaN, 1, NaN, 2, 3]) step(tf.tensor([first, 0, 1]));
    expect(() => step(tf.tensor([99, 0, 0]))).toThrow(RangeError);
    return [...numbersOf([w, skipped]), optimizer.iterations];
  }));

test("a whole training loop is one call", () =>
  expectSameCompiled((wrap) => {
    const [w, optimizer] = [tf.variable(sample([3])), tf.train.momentum(0.1, 0.5)];
    const train = wrap((target) => {
      while (optimizer.minimize(() => w.sub(target).square().sum(), true).greater(1e-3));
      for (let step = 0; step < 300; step++) optimizer.minimize(() => w.square().sum().mul(0.001));
    });
    for (const seed of [2, 3]) train(sample([3], seed));
    return [...numbersOf(w), optimizer.iterations];
  }));

test("gradients go through branches and loops", () => {
  const slope = compile(tf.grad(newtonSqrt), { retrace: false });
  expectClose(scalars(slope, 4, 25), [0.25, 0.1], 1e-3);
});

test("training goes through a branch, with custom gradients and unused variables", () =>
  expectSameCompiled((wrap) => {
    const model = tf.sequential({
      layers: [tf.layers.dense({ units: 2, inputShape: [3], activation: "relu", kernelInitializer: "ones" })],
    });
    const unused = tf.variable(tf.scalar(1));
    const halveGradient = tf.customGrad((x) => ({ value: x.clone(), gradFunc: (dy) => dy.mul(0.5) }));
    const lossOf = (x) => {
      const y = model.apply(x);
      return x.sum().greater(0)
        ? halveGradient(y).square().mean()
        : tf.losses.softmaxCrossEntropy(tf.eye(2), y);
    };
    const optimizer = tf.train.sgd(0.1);
    const step = wrap((x) => {
      const { value, grads } = optimizer.computeGradients(() => lossOf(x));
      optimizer.applyGradients(grads);
      return [value, tf.scalar(Object.keys(grads).length)];
    });
    return numbersOf([
      [1, 2, 3, 4, 5, 6].map((seed) => step(sample([2, 3], seed))),
      model.getWeights(),
      unused,
    ]);
  }));

test("a long counted loop under the tape is unrolled, and keeps the gradients of TensorFlow.js", () =>
  expectSameCompiled((wrap) => {
    const f = (x) => {
      let y = x;
      for (let at = 0; at < 70; at++) y = y.mul(1.01).maximum(0);
      return y.sum();
    };
    return numbersOf(wrap(tf.grad(f))(tf.tensor([0, 1, -1])));
  }));

test("outside tensors and numbers never go stale, and writes are repeated", () =>
  expectSameCompiled((wrap) => {
    let [average, scale, calls] = [tf.zeros([2]), 1, 0];
    const history = [];
    const update = wrap((x) => {
      const old = average;
      average = tf.keep(old.mul(0.9).add(x.mul(scale)));
      old.dispose();
      history.push(tf.keep(average.sum()));
      calls++;
    });
    const before = tf.memory().numTensors;
    for (let at = 0; at < 5; at++) {
      tf.tidy(() => update(sample([2], at + 1)));
      if (at === 2) scale = 3;
    }
    return [...numbersOf([average, history]), calls, tf.memory().numTensors - before];
  }));

test("a schedule may be computed inside", () =>
  expectSameCompiled((wrap) => {
    const [w, adam, sgd] = [tf.variable(sample([3])), tf.train.adam(0.1), tf.train.sgd(0.1)];
    const step = wrap(() => {
      adam.learningRate = 0.2 / (1 + adam.iterations);
      sgd.setLearningRate(0.1 / (1 + sgd.iterations));
      return [adam, sgd].map((optimizer) => optimizer.minimize(() => w.square().sum(), true));
    });
    return numbersOf(Array.from({ length: 12 }, () => step()));
  }));

test("ops may take the counter of a long plain loop, and a changing number inside a branch", () =>
  expectSameCompiled((wrap) => {
    let scale = 1;
    const f = wrap((x) => {
      for (let at = 0; at < 80; at++) x = x.add(at).sub(tf.scalar(at / 2));
      return x.greater(0) ? x.mul(scale) : x;
    });
    return [1, 2, 3].flatMap((next) => ((scale = next), numbersOf(f(tf.scalar(1)))));
  }));

test("Math.random draws afresh", () => {
  const flip = compile((x) => (Math.random() < 0.5 ? x.neg() : x.clone()), { retrace: false });
  expect(new Set(scalars(flip, ...Array(60).fill(1)))).toEqual(new Set([1, -1]));
});

test("the builtins dispatch, at once and compiled", () => {
  const f = (v, m) => {
    let total = tf.zeros([2]);
    for (const [at, [scale, row]] of enumerate(zip(v, m))) total = total.add(row.mul(scale).mul(at));
    let steps = tf.scalar(0);
    for (const _ of range(int(max(v)))) steps = steps.add(1);
    const tensors = [
      abs(v),
      min(v),
      sorted(v),
      int(v),
      float(int(v)),
      Math.sqrt(abs(v)).square(),
      total,
      steps,
    ];
    return { tensors, length: len(m), some: any(v.greater(2)) ? 1 : 0, every: all(v.greater(0)) ? 1 : 0 };
  };
  for (const g of [f, compile(f)]) {
    const { tensors, ...numbers } = g(tf.tensor([3.5, -1, 2]), tf.ones([3, 2]));
    expect(tensors.every((tensor) => tensor instanceof tf.Tensor)).toBe(true);
    expectClose(numbersOf(tensors), [3.5, 1, 2, -1, -1, 2, 3.5, 3, -1, 2, 3, -1, 2, 3.5, 1, 2, 3, 3, 3]);
    expect(numbers).toEqual({ length: 3, some: 1, every: 0 });
  }
});

test("operators work, and are on the tape", () => {
  const f = (x, y) => (x * x * y - Math.abs(x) / 2).sum();
  const [x, y] = [tf.tensor([1, -2]), tf.scalar(3)];
  for (const g of [tf.grads(f), compile(tf.grads(f))]) expect(numbersOf(g([x, y]))).toEqual([5.5, -11.5, 5]);
  expect(
    tf
      .grad(tf.grad((z) => z * z * z))(y)
      .arraySync(),
  ).toBe(18);
});

test("print and console.log show each call's values", () => {
  const shown = vi.spyOn(console, "log").mockImplementation(() => {});
  vi.spyOn(process.stdout, "write").mockImplementation((text) => shown(text.trim()) ?? true);
  const f = compile((x) => {
    print(x.add(1));
    if (x.greater(1)) console.log(`large: ${x}`);
    return x;
  });
  scalars(f, 1, 2);
  expect(shown.mock.calls.flat().map(String)).toEqual(["2", "3", "large: 2"]);
});

test("existing tests for a tensor's presence and identity keep their meaning", () => {
  const f = (x, bias) => {
    const y = bias ? x.add(bias) : x;
    return tf.scalar(Number(y === x) + 2 * Number(!bias) + 4 * [x, bias].filter(Boolean).length);
  };
  for (const g of [f, compile(f)])
    expect(numbersOf([g(tf.ones([2]), tf.zeros([2])), g(tf.ones([2]))])).toEqual([8, 7]);
});

test.each([
  ["a mask as a condition", (x) => (x.greater(0) ? x : x.neg()), /must be a scalar[^]*tf\.any/],
  ["a shape that depends on the path", (x) => (x.sum().greater(0) ? x : x.concat(x)).sum(), /fixed shape/],
  [
    "an array whose length depends on the path",
    (x) => {
      const items = [];
      if (x.sum().greater(0)) items.push(x.neg());
      return items;
    },
    /length of an array of another library's tensors/,
  ],
  [
    "a run-time number given to an op",
    (x) => {
      for (let at = 0; x.sum().less(9); at++) x = x.add(at);
      return x;
    },
    /known only at run time[^]*fromWeft/,
  ],
])("%s is a clear error", (_, f, message) => {
  expect(() => compile(f)(tf.ones([2]))).toThrow(message);
});
