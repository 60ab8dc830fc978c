// Each fixture runs as written on numbers and staged on tensors. Results, logs and errors must agree.
/* eslint-disable no-var, no-fallthrough -- The fixtures are about these. */
import assert from "node:assert";
import { assert as weftAssert } from "@weft/autograph";
import { jit, type Tensor, tensor } from "@weft/sdk";
import { expect, test } from "vitest";
import { on } from "./backends.ts";
import { agree, each } from "./compare.ts";
import type { Input, Program } from "./observe.ts";

on("reference");

const SCALARS = each(-2, 0, 1, 2, 3, 5.5, NaN);
const VECTORS = each([1, 2, 3], [-1, 0, 4], [0, 0, 0], [5, -7, 2]);

class TooLarge extends Error {
  override name = "TooLarge";
  readonly limit: number;
  constructor(value: number, limit: number) {
    super(`${value} is over ${limit}`);
    this.limit = limit;
  }
}

const FIXTURES: [Input[][], Program][] = [
  [
    SCALARS,
    function doWhile(x: number) {
      let n = 0;
      do n += 2;
      while (n < x);
      return n;
    },
  ],
  [
    SCALARS,
    function doWhileWithContinue(x: number) {
      let [n, total] = [0, 0];
      do {
        if (n % 2 === 0) continue;
        total += n;
      } while (++n < x);
      return total;
    },
  ],
  [
    SCALARS,
    function switchFallsThrough(x: number) {
      let y = 0;
      switch (x) {
        case 0:
          y += 1;
        case 1:
          y += 10;
        case 2:
          y += 100;
          break;
        default:
          y += 1000;
        case 3:
          y *= 2;
      }
      return y;
    },
  ],
  [
    VECTORS,
    function switchInALoop(xs: number[]) {
      let y = 0;
      for (const x of xs) {
        switch (true) {
          case x < 0:
            continue;
          case x > 3:
            return -y;
        }
        y += x + 1;
      }
      return y;
    },
  ],
  [
    SCALARS,
    function labels(x: number) {
      let count = 0;
      outer: for (let i = 0; i < x; i++) {
        for (let j = 0; j < 4; j++) {
          if (j > i) continue outer;
          if (i * j > 5) break outer;
          count += i + j;
        }
      }
      block: {
        if (count > 3) break block;
        count = -count;
      }
      return count;
    },
  ],
  [
    SCALARS,
    function forIn(x: number) {
      const limits: Record<string, number> = { a: 1, b: 2, c: 4 };
      let total = 0;
      for (const key in limits) {
        if (x < limits[key]) break;
        console.log("passed", key);
        total += limits[key];
      }
      return total;
    },
  ],
  [
    VECTORS,
    function returnFromThreeLoopsDeep(xs: number[]) {
      for (const x of xs) {
        for (const y of xs) {
          let k = 0;
          while (k < y) if (++k * x > 5) return { x, y, k };
        }
      }
      return { x: -1, y: -1, k: -1 };
    },
  ],
  [
    SCALARS,
    function endlessLoopWithAnExit(x: number) {
      let n = 0;
      for (;;) if (!(++n < x)) return n;
    },
  ],
  [
    SCALARS,
    function finallyRunsOnEveryExit(x: number) {
      let y = 0;
      for (let i = 0; i < 3; i++) {
        try {
          if (x === i) return y;
          if (x > 2) continue;
          if (x < 0) break;
          y += 1;
        } finally {
          y += 10;
          console.log("finally", i, y);
        }
      }
      return y;
    },
  ],
  [
    SCALARS,
    function finallyRunsBeforeAStagedThrow(x: number) {
      try {
        if (x > 1) throw new Error("large");
        console.log("small");
      } finally {
        console.log("finally");
      }
      return x;
    },
  ],
  [
    SCALARS,
    function catchOfAPlainThrow(x: number) {
      let y = x;
      if (x > 0) {
        try {
          y += 1;
          JSON.parse("{");
        } catch {
          y *= 2;
        }
      }
      return y;
    },
  ],
  [
    VECTORS,
    function destructuring(xs: number[]) {
      const [first, ...rest] = xs;
      let { a, b = 7 }: { a: number; b?: number } = { a: first };
      while (a < b) [a, b] = [a + 2, b - rest[1] ** 2];
      const { c, ...others } = a > 5 ? { c: a, d: 1 } : { c: b, d: 2 };
      return [a, b, c, others];
    },
  ],
  [
    SCALARS,
    function defaultAndRestParameters(x: number) {
      const add = (a: number, b = a > 1 ? 10 : 20, ...more: number[]) => more.reduce((s, m) => s + m, a + b);
      return [add(x), add(x, 1), add(x, undefined, x, 3)];
    },
  ],
  [
    SCALARS,
    function optionalChainsAndNullish(x: number) {
      const options: { scale?: number; inner?: { f?: (y: number) => number } } = { inner: {} };
      const maybe = x > 1 ? x : undefined;
      return [
        x ?? 9,
        (options.scale ?? 2) * x,
        options.inner?.f?.(x) ?? x + 1,
        maybe ?? -1,
        maybe === undefined,
      ];
    },
  ],
  [
    SCALARS,
    function logicalOperatorsYieldAnOperand(x: number) {
      let calls = 0;
      const next = () => ++calls;
      return [x && next(), x || next(), !x, !!x, calls];
    },
  ],
  [
    SCALARS,
    function logicalAndCompoundAssignment(x: number) {
      let [a, b, c] = [x, x, x];
      const box: { d?: number; e: number } = { e: x };
      a ||= 4;
      b &&= 5;
      box.d ??= x;
      box.e **= 2;
      c <<= 2;
      c ^= 5;
      c >>>= 1;
      return [a, b, c, box];
    },
  ],
  [
    SCALARS,
    function varHoisting(x: number) {
      for (var i = 0; i < x; i++) var last = i * i;
      // @ts-expect-error It may be unassigned.
      return [i, last, later()];
      function later() {
        return i + 1;
      }
    },
  ],
  [
    SCALARS,
    function closuresMadeInAnUnrolledLoop(x: number) {
      const counters = [];
      for (let i = 0; i < 3; i++) {
        let own = i;
        counters.push(() => (x > i ? ++own : own));
      }
      return counters.map((count) => count() + count());
    },
  ],
  [
    SCALARS,
    function aMessageWithAValueInIt(x: number) {
      if (x > 2) throw new TooLarge(x, 2);
      if (x < 0) throw new TypeError("got " + x.toFixed(2));
      return x;
    },
  ],
  [
    SCALARS,
    function throwOfAnyValue(x: number) {
      if (x > 2) throw { code: 7, x };
      if (x > 1) throw "text";
      return x;
    },
  ],
  [
    SCALARS,
    function everyPathThrows(x: number) {
      console.log("before");
      if (x > 1) throw new RangeError("high");
      throw new TypeError("low");
    },
  ],
  [
    VECTORS,
    function throwInALoopAfterLogs(xs: number[]) {
      for (const x of xs) {
        console.log(`x is ${x}`, { twice: 2 * x }, [x > 0]);
        if (x < 0) throw new Error(`negative: ${x}`);
      }
      return 0;
    },
  ],
  [
    SCALARS,
    function anAssertion(x: number) {
      weftAssert(x < 3, `${x} is too large`);
      return x;
    },
  ],
  [
    SCALARS,
    function recursionOnAPlainDepth(x: number) {
      const halve = (y: number, depth: number): number =>
        depth === 0 || y < 1 ? y : halve(y / 2, depth - 1);
      return halve(x, 3);
    },
  ],
  [
    each(0, 1),
    function numbersDoNotOverflowOrRound(x: number) {
      let [big, tenths] = [2 ** 31 - 2, 0];
      for (let i = 0; i < x + 3; i++) {
        big += 1;
        tenths += 0.1;
      }
      return [big, tenths];
    },
  ],
  [
    each(0.5, 2),
    function aLongCountedLoop(x: number) {
      for (let i = 0; i < 3000; i++) x = (x * 3 + i) % 17;
      return x;
    },
  ],
];

test.each(FIXTURES.map(([calls, fn]) => ({ name: fn.name, calls, fn })))("$name", ({ calls, fn }) => {
  agree(fn, ...calls);
});

test("Node's assert raises Node's error at the call", () => {
  const checked = jit((x: Tensor) => {
    assert(x < 3, "too large");
    return x;
  });
  expect(checked(tensor(1)).item()).toBe(1);
  expect(() => checked(tensor(3))).toThrow(assert.AssertionError);
  expect(() => checked(tensor(3))).toThrow("too large");
});
