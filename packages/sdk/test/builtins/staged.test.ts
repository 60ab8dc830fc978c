// Each builtin on tensors and run-time lists, against the same function on numbers.
import {
  abs,
  all,
  any,
  enumerate,
  filter,
  float,
  int,
  len,
  map,
  max,
  min,
  next,
  print,
  range,
  sorted,
  zip,
} from "@weft/autograph";
import { grad, jit, stack, sum, tensor, useBackend } from "@weft/sdk";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { agree, each } from "../staging/compare.ts";
import { observe } from "../staging/observe.ts";

beforeAll(() => useBackend("reference"));

const VECTORS = each([3, -1, 2, -1], [0, 0, 0, 0], [-4, 4, 0, 7], [5]);

/** An array whose length depends on the data. */
function positives(xs) {
  const kept = [];
  for (const x of xs) if (x > 0) kept.push(x);
  return kept;
}

function fold(items) {
  let hash = 1;
  for (const item of items) for (const part of Array.isArray(item) ? item : [item]) hash = hash * 3 + part;
  return hash;
}

const ON_ITEMS = {
  len: (xs) => len(xs),
  enumerate: (xs) => fold(enumerate(xs, 5)),
  "enumerate from a symbolic start": (xs) => fold(enumerate(xs, len(positives(xs)))),
  zip: (xs) => fold(zip(xs, range(10, 13), xs)),
  "zip with a plain array": (xs) => fold(zip([7, 8], xs)),
  "strict zip": (xs) => fold(zip(xs, map(abs, xs), { strict: true })),
  "zip of one iterator twice": (xs) => ((it) => fold(zip(it, it)))(map(abs, xs)),
  map: (xs) => fold(map((a, b) => (a > b ? a : b * 2), xs, range(9))),
  filter: (xs) => fold(filter((x) => x % 2, xs)),
  "filter by truth": (xs) => fold(enumerate(map(abs, filter(null, xs)))),
  "filter with no symbolic test": (xs) => fold(filter(([i]) => i !== 1, enumerate(xs))),
  "a lazy filter that sees the loop's state": (xs) => {
    let best = 0;
    for (const x of filter((x) => x > best, xs)) console.log((best = x));
    return best;
  },
  "a lazy map after a break": (xs) => {
    for (const x of map((x) => (console.log("pulled", x), x), xs)) if (x < 0) break;
    return 0;
  },
  "an iterator that goes on after a break": (xs) => {
    const it = enumerate(xs);
    for (const [, x] of it) if (x < 0) break;
    return fold(it);
  },
  next: (xs) => ((it) => [next(it, -7), next(it, -8), fold(it)])(map(abs, xs)),
  "next of a filter": (xs) =>
    next(
      filter((x) => x > 3, xs),
      -1,
    ),
  "next under a condition": (xs) => {
    const it = map(abs, xs);
    if (next(it, 0) > 3) next(it, 0);
    return next(it, -1);
  },
  "any and all": (xs) => [any(xs), all(xs), any(map((x) => x > 4, xs)), all(map((x) => x < 4, xs))],
  "any stops early": (xs) => any(map((x) => (console.log(x), x < 0), xs)),
  "min and max": (xs) => [min(xs, { default: 9 }), max(xs, { default: 9 })],
  "min and max by a key": (xs) => [min, max].map((pick) => pick(xs, { key: abs, default: 9 })),
  "the position of the greatest": (xs) => max(enumerate(xs), { key: ([, x]) => x, default: [-1, 0] })[0],
  sorted: (xs) => [fold(sorted(xs)), fold(sorted(xs, { reverse: true }))],
  "sorted by a key": (xs) => [false, true].map((reverse) => fold(sorted(xs, { key: abs, reverse }))),
  "sorted by two keys": (xs) => fold(sorted(xs, { key: (x) => [x % 2 === 0, -x] })),
  "sorted pairs": (xs) => fold(sorted(zip(xs, range(9)))),
  "a spread": (xs) =>
    fold([
      ...map(
        (x) => x + 1,
        filter((x) => x !== 2, xs),
      ),
    ]),
};

describe.each([
  ["a tensor", (xs) => xs],
  ["a run-time list", positives],
  ["a plain array of tensors", (xs) => [...xs]],
])("over %s", (_, itemsOf) => {
  test.each(Object.entries(ON_ITEMS))("%s", (_, fn) => agree((xs) => fn(itemsOf(xs)), ...VECTORS));
});

test("range takes symbolic bounds", () => {
  agree((n) => fold(range(n)), ...each(0, 4, -2));
  agree(
    (a, b, c) => [fold(range(a, b, c)), len(range(a, b, c))],
    [0, 7, 2],
    [5, -3, -3],
    [3, 3, 1],
    [1, 5, -1],
  );
  agree((x) => fold(map((i) => i * x, range(20))), ...each(2));
});

test("a long plain loop over them keeps its plain items after a symbolic break", () => {
  const names = Array.from({ length: 40 }, (_, at) => ({ [`key${at}`]: at }));
  const search = (x) => {
    for (const [i, entry] of enumerate(names)) if (entry[`key${i}`] > x) return i;
    return -1;
  };
  agree(search, ...each(3, 30, 50));
});

test("numbers convert as in Python", () => {
  agree(
    (x) => [abs(x), int(x), float(x), int(x > 0), float(x > 0), abs(x > 0)],
    ...each(2.7, -2.7, -0.5, 3e9),
  );
  agree((a, b) => [min(a, b), max(a, b, 1), any([a, b]), all([a, b])], [1, 2], [NaN, 0], [0, NaN]);
  agree(
    (xs) => [min(xs), max(xs), all(xs), sorted(xs)],
    ...each([NaN, 1, 2], [2, NaN, 1], [Infinity, NaN, -0]),
  );
  expect(int(tensor([1.9, -1.9]))).toMatchObject({ dtype: "int32" });
  expect(float(tensor([1, 2], { dtype: "int32" }))).toMatchObject({ dtype: "float32" });
});

test.each([
  ["int of NaN", (x) => int(x / x), RangeError],
  ["int past int32", (x) => int(1e10 / (x * 1e9 + 1)), RangeError],
  ["a step of 0", (x) => len(range(0, 3, x)), RangeError],
  ["a fractional bound", (x) => len(range((x + 1) / 2)), TypeError],
  ["min of nothing", (x) => min(positives([x])), RangeError],
  ["next at the end", (x) => next(filter(null, [x])), /StopIteration/],
  ["an uneven strict zip", (x) => fold(zip(range(x), [1], { strict: true })), /longer/],
])("%s fails at the call where it happens", (_, fn, error) => {
  const compiled = jit(fn);
  compiled(tensor(1));
  expect(() => compiled(tensor(0))).toThrow(error);
});

test("a plain iterator is not advanced under a symbolic condition", () => {
  const fn = (x) => ((it) => (x > 0 ? next(it) : 0))([1, 2].values());
  expect(() => jit(fn)(tensor(1))).toThrow(/iterator[^]*staged\.test\.ts:\d+/);
});

test("len follows the collections that a compiled function captured", () => {
  const [list, table, record] = [[1], new Map(), {}];
  const compiled = jit((x) => x + len(list) + 10 * len(table) + 100 * len(record));
  expect(compiled(0).item()).toBe(1);
  const changes = [() => list.push(2), () => table.set(1, 1), () => Object.assign(record, { a: 1 })];
  expect(changes.map((change) => (change(), compiled(0).item()))).toEqual([2, 12, 112]);
});

test("gradients go through them", () => {
  const fn = (xs) =>
    max(xs, { key: abs }) * 10 + sorted(xs)[1] + sum(stack([...filter((x) => x > 1, xs)])) * 100;
  expect(grad(fn)(tensor([2, -5, 1])).toArray()).toEqual([100, 10, 1]);
});

test("print writes at each call, on the branch taken", () => {
  const file = { write: vi.fn(), flush: vi.fn() };
  const fn = (x) => {
    print("start", { file, end: ": " });
    if (x > 0) print(`x=${x}`, x * 2, [x], { file, sep: "|", flush: true });
  };
  const compiled = jit(fn);
  for (const x of [1, -1, 2]) compiled(tensor(x));
  expect(file.write.mock.calls.join("")).toBe("start: x=1|2|[ 1 ]\nstart: start: x=2|4|[ 2 ]\n");
  expect(file.flush).toHaveBeenCalledTimes(2);
});

describe("JavaScript's own functions", () => {
  const fn = (x) => {
    const { floor } = Math;
    console.log(x, "is", x > 0);
    return [
      Math.max(x, 0, -1),
      Math.abs(x),
      floor(x),
      Number(x > 0),
      Boolean(x),
      Number.isNaN(x),
      isFinite(x),
    ].concat([x, 1.5].map(Math.round));
  };

  test("are staged", () => agree(fn, ...each(2.5, -0, NaN, -Infinity)));

  test("work on eager tensors in guarded code", () => {
    const guarded = (x) => {
      console.log(x, "is", x > 0);
      return [Math.max(x, 0), Math.abs(x), Number(x > 0), Boolean(x), Number.isNaN(x), Number.isInteger(x)];
    };
    for (const x of [-2.5, 0, NaN]) {
      expect(observe(guarded, [tensor(x, { dtype: "float64" })])).toEqual(observe(guarded, [x]));
    }
    expect(Math.sqrt(tensor([4, 9])).toArray()).toEqual([2, 3]);
  });

  test("Math.random draws afresh", () => {
    const draw = jit(() => Math.random());
    expect(new Set([draw().item(), draw().item(), draw().item()]).size).toBe(3);
  });
});

test("they work on eager tensors", () => {
  const xs = tensor([3, -1, 2, -1]);
  for (const [name, fn] of Object.entries(ON_ITEMS)) {
    expect([name, observe(fn, [xs])]).toEqual([name, observe(fn, [[3, -1, 2, -1]])]);
  }
  expect(
    sorted(
      tensor([
        [2, 0],
        [1, 5],
      ]),
      { key: (row) => row[0] },
    ).toArray(),
  ).toEqual([
    [1, 5],
    [2, 0],
  ]);
});
