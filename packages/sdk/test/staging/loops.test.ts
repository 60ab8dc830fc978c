// The graphs that loops become, how their state widens, and control flow as plain functions.
import { DYNAMIC } from "@weft/core";
import {
  concat,
  cond,
  grad,
  jit,
  type Operand,
  scan,
  stack,
  sum,
  type Tensor,
  tensor,
  variable,
  whileLoop,
  zeros,
} from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { plainly } from "./observe.ts";
import { nodesOf, watchGraphs } from "./watch.ts";

on("reference");

const MATRIX = [
  [1, 2],
  [3, 4],
  [5, 6],
];

test("a while over tensors is one loop that carries only its state", () => {
  const graphs = watchGraphs();
  const newtonSqrt = (a: Tensor) => {
    let x: Operand = a;
    while (Math.abs(x * x - a) > 1e-6 * a) x = (x + a / x) / 2;
    return x;
  };
  expect(jit(newtonSqrt)(tensor(2)).item()).toBeCloseTo(Math.SQRT2, 5);
  expect(nodesOf(graphs[0], "loop").map(({ outputs }) => outputs.length)).toEqual([1]);
  expect(jit(grad(newtonSqrt))(tensor(2)).item()).toBeCloseTo(0.35355, 4);
});

test("a for…of over a tensor is a counted loop, and what it pushes is stacked, not carried", () => {
  const graphs = watchGraphs();
  const running = jit((m: Tensor) => {
    let h: Operand = zeros([2]);
    const hs = [];
    for (const row of m) hs.push((h += row));
    return stack(hs);
  });
  expect(running(tensor(MATRIX)).toArray()).toEqual([
    [1, 2],
    [4, 6],
    [9, 12],
  ]);
  const [loop] = nodesOf(graphs[0], "loop");
  expect(loop.trips).toBe(3);
  expect(loop.outputs.map(({ type }) => type.shape)).toEqual([[2], [3, 2]]);
});

test("a number widens to the dtype and shape that it meets", () => {
  const total = jit((m: Tensor) => {
    let s = 0;
    for (const row of m) s += row;
    return s;
  });
  for (const dtype of ["float32", "int32"] as const) {
    const result = total(tensor(MATRIX, { dtype }));
    expect([result.dtype, result.toArray()]).toEqual([dtype, [9, 12]]);
  }
});

test("a scalar that was broadcast where paths meet is never summed as if it were many", () => {
  const total = jit((m: Tensor, start: Tensor) => {
    let product: Operand = start;
    for (const row of m) if (row[0] > 2) product *= row;
    return sum(product * 2);
  });
  const small = tensor([
    [1, 1],
    [1, 1],
    [1, 1],
  ]);
  expect(total(tensor(MATRIX), tensor(1)).item()).toBe(2 * (15 + 24));
  expect(total(small, tensor(0)).item()).toBe(0);
  expect(() => total(small, tensor(1))).toThrow(/scalar on the path taken[^]*loops\.test\.ts/);
});

test("state may be broadcast by the first iteration", () => {
  const total = jit((xs: Tensor, shape: number[]) => {
    let h: Operand = zeros(shape);
    for (const x of xs) h += x;
    return h;
  });
  const xs = tensor([MATRIX, MATRIX, MATRIX]);
  for (const shape of [[1, 2], [2]]) expect(total(xs, shape).toArray()).toEqual(xs[0].mul(3).toArray());
});

test("a number that an integer tensor cannot hold is kept exactly", () => {
  const least = jit((xs: Tensor) => {
    let best = Infinity;
    for (const x of xs) if (x > 0) best = x;
    return best;
  });
  expect(least(tensor([2 ** 24 + 1, -1], { dtype: "int32" })).item()).toBe(2 ** 24 + 1);
  expect(least(tensor([-1, -1], { dtype: "int32" })).item()).toBe(Infinity);
});

test("a tensor may grow along its first axis, whose size is then a run-time number", () => {
  const graphs = watchGraphs();
  const grow = jit((n: Tensor) => {
    let xs = tensor([1]);
    while (xs.shape[0] < n) xs = concat([xs, stack([sum(xs)])]);
    return [xs, xs.length];
  });
  expect(plainly(grow(tensor(4)))).toEqual([[1, 1, 2, 4], 4]);
  expect(graphs[0].results[0].type.shape).toEqual([DYNAMIC]);
});

test("an index out of range is an error, eagerly and compiled", () => {
  const pick = (xs: Tensor, i: Operand) => xs[i];
  for (const fn of [pick, jit(pick)]) {
    expect(fn(tensor([4, 5]), tensor(1)).item()).toBe(5);
    for (const i of [2, -1, 0.5, NaN]) expect(() => fn(tensor([4, 5]), tensor(i))).toThrow(/index/);
  }
});

describe.each([
  ["eagerly", <Fn>(fn: Fn) => fn],
  ["under jit", jit as <Fn>(fn: Fn) => Fn],
])("as plain functions, %s", (_, wrap) => {
  test("cond runs one side", () => {
    const v = variable(0);
    const fn = wrap((x: Tensor) =>
      cond(
        x.greater(0),
        () => (v.assign(v.add(1)), { y: x.mul(2) }),
        () => ({ y: x.neg() }),
      ),
    );
    expect(plainly([fn(tensor(3)), fn(tensor(-4)), v])).toEqual([{ y: 6 }, { y: 4 }, 1]);
  });

  test("whileLoop carries a tree", () => {
    const fn = wrap((limit: Tensor) =>
      whileLoop(
        ({ x }) => x < limit,
        ({ x, n }) => ({ x: x * 2, n: n + 1 }),
        { x: 1, n: 0 },
      ),
    );
    expect(plainly([fn(tensor(10)), fn(tensor(0))])).toEqual([
      { x: 16, n: 4 },
      { x: 1, n: 0 },
    ]);
  });

  test("scan stacks its outputs in either direction", () => {
    const sums = (reverse: boolean) =>
      wrap((xs: Tensor) => scan((s: Operand, x) => [s + x, { before: s }], 0, xs, { reverse }));
    expect(plainly(sums(false)(tensor([1, 2, 3])))).toEqual([6, { before: [0, 1, 3] }]);
    expect(plainly(sums(true)(tensor([1, 2, 3])))).toEqual([6, { before: [5, 3, 0] }]);
    expect(plainly(wrap(() => scan((s) => [s * 2, null], 1, null, { length: 3 }))())).toEqual([8, null]);
  });
});

test("cond refuses to lose a write to ordinary state", () => {
  const box = { n: 0 };
  const fn = jit((x: Tensor) =>
    cond(
      x > 0,
      () => ++box.n,
      () => 0,
    ),
  );
  expect(() => fn(tensor(1))).toThrow(/cond: its function changes/);
  expect(box.n).toBe(0);
});
