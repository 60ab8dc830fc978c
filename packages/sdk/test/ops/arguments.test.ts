// What ops accept and refuse, and the methods and readers.
import { ArgumentError, DTypeError, IndexError, OutOfMemoryError, ShapeError } from "@weft/core";
import * as w from "@weft/sdk";
import { jit, ones, type Tensor, tensor, useBackend, variable } from "@weft/sdk";
import { beforeAll, describe, expect, expectTypeOf, test } from "vitest";

beforeAll(() => useBackend("reference"));

const ints = (values: w.TensorLike) => tensor(values, { dtype: "int32" });
const anyway = <Wanted>(value: unknown) => value as Wanted;

function thrownBy(run: () => unknown): Error {
  try {
    run();
  } catch (error) {
    return error as Error;
  }
  throw new Error("Nothing was thrown.");
}

describe("a shape mismatch names the op, both shapes and the line", () => {
  const [a, b] = [ones([2, 3]), ones([4, 5])];
  const calls: Record<string, (a: Tensor, b: Tensor) => unknown> = {
    ...{ add: w.add, sub: w.sub, greater: w.greater, pow: w.pow, hypot: w.hypot, bitwiseAnd: w.bitwiseAnd },
    ...{
      matmul: w.matmul,
      dot: w.dot,
      tensordot: w.tensordot,
      conv2d: w.conv2d,
      crossEntropy: w.crossEntropy,
    },
    where: (a, b) => w.where(true, a, b),
    concat: (a, b) => w.concat([a, b]),
    stack: (a, b) => w.stack([a, b]),
    einsum: (a, b) => w.einsum("ij,jk", a, b),
    layerNorm: (a, b) => w.layerNorm(a, { gain: b }),
    reshape: (a, b) => w.reshape(a, b.shape),
    broadcastTo: (a, b) => w.broadcastTo(a, b.shape),
    set: (a, b) => w.set(a, { start: 0, size: 2, step: 1 }, b),
    compress: w.compress,
  };
  test.each(Object.entries(calls))("%s", (name, call) => {
    for (const run of [() => call(a, b), () => jit((x: Tensor, y: Tensor) => void call(x, y))(a, b)]) {
      const error = thrownBy(run);
      expect(error).toBeInstanceOf(ShapeError);
      expect(error.message).toMatch(new RegExp(`^${name}: .*\\n  at .*arguments\\.test\\.ts:\\d+`));
      expect(error.message).toContain("[2, 3]");
      expect(error.message).toContain("[4, 5]");
      expect(error.stack).toContain(error.message);
    }
  });
});

describe("bad input is refused", () => {
  const x = ones([2, 3]);
  const loop: unknown[] = [];
  loop.push(loop);
  const refusals: [() => unknown, new (problem: string) => Error, string][] = [
    [() => tensor([[1, 2], [3]]), ShapeError, "shape [2, 2], but there is a row of 1 at [1]"],
    [() => tensor([[1], 2]), ShapeError, "there is 2 at [1]"],
    [() => tensor([1, [2]]), ShapeError, "expected a number at [1], but got an array"],
    [() => tensor(anyway([[1, "2"]])), ArgumentError, 'expected a number at [0][1], but got "2"'],
    [() => tensor(Array<number>(2)), ArgumentError, "at [0], but got undefined"],
    [() => tensor(anyway(loop)), ArgumentError, "contains itself"],
    [
      () => w.sum(anyway(undefined)),
      ArgumentError,
      "sum: expected a tensor, a number or an array, but got undefined",
    ],
    [() => ints([1, 2.5]), DTypeError, "2.5 at [1] does not fit int32"],
    [() => ints(Float32Array.of(NaN)), DTypeError, "NaN at [0] does not fit int32"],
    [() => tensor([256], { dtype: "uint8" }), DTypeError, "256 at [0] does not fit uint8"],
    [() => tensor(BigInt64Array.of(2n ** 40n)), DTypeError, "1099511627776 at [0] does not fit int32"],
    [() => tensor(1e39), DTypeError, "1e+39 does not fit float32"],
    [
      () => tensor([1, 2, 3], { shape: [2, 2] }),
      ShapeError,
      "the 3 elements of [3] do not fill the shape [2, 2]",
    ],
    [() => tensor(1, anyway({ dtype: "int64" })), ArgumentError, 'the dtype cannot be "int64"'],
    [() => w.zeros([2.5]), ArgumentError, "zeros: a size cannot be 2.5"],
    [() => w.zeros(anyway(3)), ArgumentError, "the shape must be an array, not 3"],
    [() => w.zeros([1e6, 1e6]), OutOfMemoryError, "a tensor holds at most"],
    [() => w.arange(0, Infinity), ArgumentError, "arange: a size cannot be Infinity"],
    [() => w.arange(250, 260, { dtype: "uint8" }), DTypeError, "259"],
    [() => w.sum(x, anyway({ dim: 0 })), ArgumentError, 'sum: there is no option "dim"'],
    [() => w.sum(x, anyway(0)), ArgumentError, "the options must be an object, not 0"],
    [() => w.sum(x, { axis: 2 }), ShapeError, "axis 2 is out of range for the shape [2, 3]"],
    [() => w.sum(x, { axis: [1, -1] }), ArgumentError, "repeat"],
    [() => w.max(ones([0])), ShapeError, "max: there are no elements"],
    [() => w.reshape(x, [-1, -1]), ShapeError, "more than one size"],
    [() => w.split(x, 2, { axis: 1 }), ShapeError, "does not split into 2 equal parts"],
    [() => w.concat([]), ArgumentError, "no tensors"],
    [() => w.topK(x, 4), ArgumentError, "k is 4"],
    [() => w.einsum("ij->k", x), ArgumentError, '"k"'],
    [() => w.einsum("ii", ones([1, 3])), ShapeError, 'differ on "i"'],
    [() => x.at(2), IndexError, "at: index 2 is out of range for an axis of size 2"],
    [() => x.take(anyway(loop)), ArgumentError, "take: the array contains itself"],
    [() => x.take([true, false]), DTypeError, "take: indices cannot be bools"],
    [() => x.at(0.5), IndexError, "0.5 is not a whole number"],
    [() => x.at(0, 0, 0), ShapeError, "an index of 3 parts"],
    [() => x.slice(1, 3), IndexError, "the bound 3 is out of range"],
    [() => x.take(tensor([true, false])), DTypeError, "indices cannot be bools"],
    [() => w.set(ints([1]), 0, 0.5), DTypeError, "0.5 does not fit int32"],
    [() => w.set(ints([1]), 0, tensor(1)), DTypeError, "cannot go into a tensor of int32"],
    [() => w.maxPool2d(ones([1, 2, 2, 1]), { size: 3 }), ShapeError, "[1, 2, 2, 1] and [3, 3]"],
    [
      () => w.conv1d(ones([1, 4, 2]), ones([2, 3, 1])),
      ShapeError,
      "[1, 4, 2] and [2, 3, 1] disagree on the channels",
    ],
  ];
  test.each(refusals.map(([run, kind, text]) => [text, kind, run] as const))("%s", (text, kind, run) => {
    const error = thrownBy(run);
    expect(error.message).toContain(text);
    expect(error).toBeInstanceOf(kind);
  });
});

describe("a position that is out of range at run time is an error, eagerly and compiled", () => {
  const x = ones([2, 3]);
  const uses: [string, (i: Tensor) => unknown, number][] = [
    ["take past the end", (i) => x.take(i), 2],
    ["take before the start", (i) => x.take(i), -3],
    ["a column that would land in the next row", (i) => x.at(0, i), 3],
    ["set", (i) => x.set([0, i], 5), 3],
    ["takeAlongAxis", (i) => x.takeAlongAxis(i.reshape([1, 1]), { axis: 0 }), 2],
    ["dynamicSlice", (i) => x.dynamicSlice(i, 2), 1],
    ["dynamicUpdateSlice", (i) => x.dynamicUpdateSlice(ones([2, 2]), i, { axis: 1 }), -1],
    ["slice", (i) => x.slice(0, i), 3],
    ["a label past the classes", (i) => ones([3]).crossEntropy(i), 3],
    ["a negative label", (i) => ones([3]).crossEntropy(i), -1],
    ["oneHot", (i) => w.oneHot(i, 3), 3],
    ["bincount", (i) => w.bincount(i, 3), -1],
    ["a fraction", (i) => x.take(i), 0.5],
    ["NaN", (i) => x.take(i), NaN],
    ["a number that would wrap into range", (i) => x.take(i), 2 ** 32],
  ];
  test.each(uses)("%s", (_, use, index) => {
    expect(() => use(tensor(index))).toThrow(IndexError);
    expect(() => jit(use)(tensor(index))).toThrow(IndexError);
  });

  test("the greatest of a list that turns out empty", () => {
    const greatest = jit((x: Tensor) => x.compress(x.greater(0)).max());
    expect(greatest(tensor([1, -1])).item()).toBe(1);
    expect(() => greatest(tensor([-1, -1]))).toThrow(/max: there are 0 elements/);
  });
});

describe("tensor", () => {
  test("copies a typed array, and keeps its dtype", () => {
    const source = Int32Array.of(1, 2, 3, 4);
    const x = tensor(source, { shape: [2, 2] });
    source[0] = 9;
    expect([x.dtype, x.at(0).toArray()]).toEqual(["int32", [1, 2]]);
    expect([Float64Array.of(1), Int16Array.of(1), Buffer.of(1)].map((array) => tensor(array).dtype)).toEqual([
      "float64",
      "int32",
      "uint8",
    ]);
  });

  test("loses nothing when the rows are of different kinds", () => {
    expect(tensor([true, 2]).toArray()).toEqual([1, 2]);
    expect(
      tensor([[1, tensor(2)], tensor([3, 4])])
        .flatten()
        .toArray(),
    ).toEqual([1, 2, 3, 4]);
    expect(tensor([[], []]).shape).toEqual([2, 0]);
  });

  test("keeps no hold on the shape that it is given", () => {
    const shape = [2, 2];
    const made = [w.zeros(shape), tensor([1, 2, 3, 4], { shape }), ones([4]).reshape(shape)];
    shape[0] = 7;
    expect(made.map((x) => x.shape[0])).toEqual([2, 2, 2]);
  });
});

test("an op that changes nothing still gives a tensor of its own", () => {
  const weights = variable(tensor([1, 2]));
  const kept = [
    weights.reshape([2]),
    tensor(weights),
    w.split(weights, 1)[0],
    w.broadcastArrays([weights])[0],
  ];
  weights.assign(0);
  expect(kept.map((x) => x.toArray())).toEqual(kept.map(() => [1, 2]));
  const plus = +weights;
  weights.assign(5);
  expect(w.toArray(plus)).toEqual([0, 0]);
  const x = tensor([1, 2]);
  for (const same of [x.reshape([2]), w.split(x, 1)[0], w.broadcastArrays([x])[0]]) same.dispose();
  expect(x.toArray()).toEqual([1, 2]);
});

test("using frees nothing that a variable or an input still needs", () => {
  const first = tensor([1, 2]);
  const weights = variable(first);
  first.dispose();
  {
    using next = weights.add(1);
    weights.assign(next);
  }
  jit(() => weights.assign(weights * 2))();
  const x = tensor([1, 2]);
  for (const source of [weights, x]) {
    for (const same of [w.stopGradient(source), w.dropout(source, { rate: 0 })]) same.dispose();
  }
  expect([weights.toArray(), x.toArray()].flat()).toEqual([4, 6, 1, 2]);
});

test("a tensor does not keep the array that gave its shape", () => {
  const sizes = [2, 3];
  const made = [
    ones(sizes),
    ones([6]).reshape(sizes),
    ones([]).broadcastTo(sizes),
    tensor(ones([6]), { shape: sizes }),
  ];
  sizes.reverse();
  for (const x of made) expect(x.shape).toEqual([2, 3]);
});

test("a surplus argument is refused, but for those that an array's methods pass", () => {
  const x = ones([2, 2]);
  const loosely = anyway<Record<string, (...args: unknown[]) => unknown>>(w);
  expect(() => loosely.maximum(x, 0, 5)).toThrow("maximum: expected 2 arguments at most, but got 3");
  expect(() => loosely.set(x, 0, 5, { axis: 1 })).toThrow(ArgumentError);
  expect(() => loosely.round(x, 2)).toThrow("round: expected 1 argument at most, but got 2");
  expect(() => loosely.sub(x, x, x)).toThrow("sub: expected 2 arguments at most");
  expect(() => [x].map(loosely.maximum)).toThrow("wrap it in an arrow function");
  expect([x, x, x].map(w.abs).reduce(w.add).sum().item()).toBe(12);
});

test("a unary op maps over a run-time list and over a dataset", async () => {
  const total = jit((x: w.Tensor) => {
    const kept: w.Tensor[] = [];
    for (const item of x) if (item < 0) kept.push(item);
    return w.sum(w.stack(kept.map(w.abs)));
  });
  expect(total(tensor([-1, 2, -3])).item()).toBe(4);
  const seen = [];
  for await (const x of w.Dataset.from([0, 1]).map(w.tensor).map(w.exp2)) seen.push(x.item());
  expect(seen).toEqual([1, 2]);
});

test("changing a shape that was read leaves the tensor alone", () => {
  const dropLast = (x: w.Tensor) => {
    const sizes = anyway<number[]>(x.shape);
    sizes.pop();
    return ones(sizes);
  };
  const compiled = jit(dropLast);
  for (const x of [ones([2, 3]), variable(ones([2, 3])), jit(() => ones([2, 3]))()]) {
    for (const f of [dropLast, compiled, compiled]) expect(f(x).shape).toEqual([2]);
    anyway<number[]>(x.shape)[0] = 1000;
    expect([x.shape, w.add(x, 1).sum().item()]).toEqual([[2, 3], 12]);
  }
});

test("an integer variable takes no value that it cannot hold", () => {
  const bytes = variable(tensor([7], { dtype: "uint8" }));
  const write = jit((n: number) => bytes.assign(n));
  const writeRow = (n: number) => void (bytes[0] = anyway(n));
  for (const attempt of [
    write,
    writeRow,
    (n: number) => bytes.assign(n),
    (n: number) => bytes.assign(ints(n)),
  ]) {
    for (const n of [-1, 256]) expect(() => attempt(n)).toThrow(DTypeError);
  }
  expect(bytes.toArray()).toEqual([7]);
  write(255);
  expect(bytes.toArray()).toEqual([255]);
});

test("traced numbers serve as sizes and axes, and tensors as run-time lengths", () => {
  const fill = jit((rows: number, axis: number) => ones([rows, 2]).sum({ axis }));
  expect([fill(3, 0).toArray(), fill(1, 1).toArray()]).toEqual([[3, 3], [2]]);
  const count = jit((n: Tensor) => [w.arange(1, n).sum(), ones([n, 2]).size, w.shape(w.arange(n))[0]], {
    retrace: false,
  });
  expect([4, 0].map((n) => count(tensor(n)).map(Number))).toEqual([
    [6, 8, 4],
    [0, 0, 0],
  ]);
});

test("every method is also a function", async () => {
  const x = tensor([[1, 2]]);
  expect([w.shape(x), w.dtype(x), w.ndim(x), w.size(x)]).toEqual([x.shape, x.dtype, x.ndim, x.size]);
  expect([w.item(0.1), w.toArray(x.T), [...w.dataSync(x)], [...(await w.data(x))]]).toEqual([
    0.1,
    [[1], [2]],
    [1, 2],
    [1, 2],
  ]);
  const ofNumbers = [
    "constructor",
    "weftOperand",
    "length",
    "T",
    "toJSON",
    ...Object.getOwnPropertyNames(Number.prototype),
  ];
  const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(x));
  expect(methods.filter((name) => !(name in w) && !ofNumbers.includes(name))).toEqual([]);
});

test("split and shape give tuples", () => {
  const x = ones([2, 6]);
  expectTypeOf(w.split(x, 3, { axis: 1 })).toEqualTypeOf<[Tensor, Tensor, Tensor]>();
  expectTypeOf(x.split([1, 1])).toEqualTypeOf<[Tensor, Tensor]>();
  expectTypeOf(w.shape(x, 2)).toEqualTypeOf<[number, number]>();
  expect(() => w.shape(x, 3)).toThrow(/expected 3 axes, but the shape is \[2, 6\]/);
});
