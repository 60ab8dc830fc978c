// Defaults, searches, tables and the methods of run-time lists, staged and in host code.
import { jit, tensor, variable } from "@weft/sdk";
import assert from "node:assert";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { agree, each } from "./compare.ts";
import { type Program, plainly } from "./observe.ts";

on("reference");

function listOf(count: number) {
  const items: number[] = [];
  for (let at = 0; at < count; at++) items.push((at * 5) % 7);
  return items;
}

const ifPositive = (x: number) => (x > 0 ? x : undefined);
const orFive = (a = 5) => a;
const compiledOrFive = jit(orFive);
const orSeven = ({ a = 7 }: { a?: number }) => a;

class Cluster {
  count = 0;
  totals = { sum: 0 };
  constructor(count = 0) {
    this.count = count;
  }
  add(x: number) {
    this.totals.sum += x;
    return ++this.count;
  }
}

class Mean extends Cluster {
  get mean() {
    return this.totals.sum / this.count;
  }
}

const STAGED: Record<string, Program> = {
  "default parameters": (x: number) => [
    orFive(ifPositive(x)),
    orSeven({ a: ifPositive(x) }),
    new Cluster(ifPositive(x)).count,
  ],
  "defaults in patterns"(x: number) {
    const { a = x - 1, b = a * 2 } = { a: ifPositive(x), b: ifPositive(x - 2) };
    const [c = -1, d = c - 1] = listOf(x);
    return [a, b, c, d];
  },
  "a property that is set on one path"(x: number) {
    const own: { a?: number } = {};
    const heir = Object.create({ a: 9 }) as typeof own;
    if (x > 0) own.a = heir.a = 1;
    return [own.a, heir.a, Object.hasOwn(own, "a"), "a" in own, "a" in heir];
  },
  "a Set and a Map of numbers": (x: number) => [new Set([1, 3]).has(x), new Map([[1, 5]]).get(x)],
  "a search among values that may be missing": (x: number) => [
    [ifPositive(x)].includes(undefined),
    [1, ifPositive(x), x].indexOf(x),
  ],
  "defaults behind a subclass, bind and jit": (x: number) => [
    new Mean(ifPositive(x)).count,
    orFive.bind(null)(ifPositive(x)),
    compiledOrFive(ifPositive(x)),
  ],
  "a regular expression in a long loop"(x: number) {
    const pattern = /a/g;
    let total = 0;
    for (let at = 0; at < 40; at++) total += pattern.test("a") ? x : 2 * x;
    return total;
  },
  "a log of a value that may be missing": (x: number) => console.log(ifPositive(x), `best: ${ifPositive(x)}`),
  "instanceof on a traced number": (x: number) => ((x > 0 ? 1 : 2) as unknown) instanceof Object,
  "a table"(x: number) {
    const table = Array.from({ length: 3 }, () => [0, 1, 2]);
    for (let at = 1; at < x; at++) table[at % 3][(at * 2) % 3] += table[(at - 1) % 3][1] + at;
    return table;
  },
  "objects that an index chooses"(x: number) {
    const clusters = [new Cluster(), new Cluster(), new Cluster()];
    const buckets: number[][] = [[], []];
    let seen = 0;
    for (let at = 0; at < x; at++) {
      const cluster = clusters[(at * at) % 3];
      seen += cluster.add(at) + 10 * cluster.count + 100 * clusters[1].count;
      buckets[at % 2].push(at);
    }
    return [seen, clusters, buckets];
  },
  slice: (x: number) => [listOf(x).slice(-2), listOf(x).slice(1, -1), listOf(x).slice(x - 3, 2.5)],
  "concat and flatMap": (x: number) => [
    [1].concat(listOf(x), 2, [3]),
    [1, 2].flatMap((k) => (k > x ? [k, k] : [])),
  ],
  "reverse and entries": (x: number) => [...listOf(x).reverse().entries()],
  "a stable sort": (x: number) =>
    listOf(x)
      .map((k, at) => ({ key: k % 3, at }))
      .sort((a, b) => a.key - b.key),
};

test.each(Object.keys(STAGED))("staged: %s", (name) => agree(STAGED[name], ...each(0, 1, 3, 7)));

describe("a length that a tensor decides", () => {
  const upTo = (n: number) => Array.from({ length: n }, (_, at) => at * at);

  test.each([
    upTo,
    (n: number) => Array.from({ length: n / 2 - 1 }, (item, at) => ({ at, isMissing: item === undefined })),
    (n: number) => {
      const items = upTo(n + 2);
      items.length = 2;
      return items;
    },
    (n: number) => {
      const items = upTo(n + 1);
      items.length -= 2;
      items.push(9);
      return items;
    },
    (n: number) => {
      const items = [1, 2, 3, 4, 5, 6, 7];
      items.length = n;
      return items;
    },
  ])("makes and shortens an array: %#", (fn) => agree(fn, ...each(0, 1, 3, 7)));

  test("cannot add holes", () => {
    const compiled = jit((n: number) => void ([1, 2].length = n));
    expect(() => compiled(tensor(3))).toThrow(/not add holes/);
  });
});

test("a scalar that is known only at run time is no key", () => {
  for (const fn of [(x: number) => new Set([x, 1]).size, (x: number) => new Map().set(x, 1).has(1)]) {
    expect(() => jit(fn)(tensor(1))).toThrow(/cannot be a key/);
  }
});

test("Array.from refuses an iterator that a tensor ends", () => {
  const upTo = (x: number, at = 0) => ({
    [Symbol.iterator]: () => ({ next: () => ({ done: at >= x, value: at++ }) }),
  });
  expect(() => jit((x: number) => Array.from(upTo(x)))(tensor(2))).toThrow(/an iterator's `done`/);
});

test("super() on both sides of a condition is refused", () => {
  class Signed extends Cluster {
    constructor(x: number) {
      if (x > 0) super(1);
      else super(-1);
    }
  }
  expect(() => jit((x: number) => new Signed(x).count)(tensor(1))).toThrow(
    /super\(\) cannot be called on both sides/,
  );
});

describe("host code", () => {
  const HOST: Record<string, (x: number) => unknown> = {
    filter: (x) => [[1, 0, -3].filter((k) => k > x), [x, x].filter(Boolean).length],
    "find, some and every": (x) => [
      [1, 0].findIndex((k) => k === x),
      [1, 2].some((k) => k < x),
      Int8Array.of(1, 2).every((k) => k > x),
    ],
    "includes and indexOf": (x) => [[0, 1].includes(x), [5, x, 0, x].indexOf(0), [0, x, 5].lastIndexOf(0)],
    "a named callback, and one with statements"(x) {
      const exceeds = (k: number) => k > x;
      const isOdd = [0, 1].some(function (k) {
        if (k === 0) return false;
        return k === x;
      });
      return [[1, 0, -3].filter(exceeds), isOdd];
    },
    "has and get": (x) => [new Set([0, 1]).has(x), new Map([[1, "one"]]).get(x)],
    "a length": (x) => [new Array(Math.abs(x)).length, new Uint8Array(Math.abs(x)).length],
  };

  test.each(Object.keys(HOST))("%s", (name) => {
    for (const x of [0, 1, -3]) expect(plainly(HOST[name](tensor(x)))).toEqual(HOST[name](x));
  });

  test("Node's assert", () => {
    assert(tensor(1) > 0);
    expect(() => assert(tensor(1) < 0, "not negative")).toThrow("not negative");
  });

  test("variables are found by identity, and other classes get their callback as it is", () => {
    const [a, b] = [variable(tensor(0)), variable(tensor(0))];
    expect([[a].includes(b), [a, b].indexOf(b), new Set([a]).has(b)]).toEqual([false, 1, false]);
    const keep = () => true;
    expect({ filter: (given: unknown) => given }.filter(keep)).toBe(keep);
  });
});
