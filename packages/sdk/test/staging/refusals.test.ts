// What cannot be staged is an error that names the line and the fix.
import { StagingError, WeftError } from "@weft/core";
import { jit, type Operand, type Tensor, tensor, variable, zeros } from "@weft/sdk";
import { expect, test } from "vitest";
import { on } from "./backends.ts";
import { watchMessages } from "./watch.ts";

on("reference");

const REFUSED: [RegExp, (x: Tensor) => unknown][] = [
  [
    /catch/,
    function aCatchOfAStagedThrow(x) {
      try {
        if (x > 0) throw new Error("staged");
        return 1;
      } catch {
        return 2;
      }
    },
  ],
  [
    /finally/,
    function aFinallyThatCancelsAStagedThrow(x) {
      try {
        if (x > 0) throw new Error("staged");
      } finally {
        // eslint-disable-next-line no-unsafe-finally
        return 2;
      }
    },
  ],
  [
    /yield/,
    function aYieldUnderACondition(x) {
      function* positives() {
        if (x > 0) yield x;
      }
      return [...positives()];
    },
  ],
  [
    /recurs/i,
    function unboundedRecursion(x) {
      const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);
      return factorial(x);
    },
  ],
  [
    /eval/,
    function evalUnderACondition(x) {
      return x > 0 ? (eval("1") as number) : 2;
    },
  ],
  [
    /"up".*"down"/,
    function differentStrings(x) {
      return x > 0 ? "up" : "down";
    },
  ],
  [
    /float32\[2, 2\].*float32\[2, 3\]/,
    function differentShapes(x) {
      return x > 0 ? zeros([2, 2]) : zeros([2, 3]);
    },
  ],
  [
    /Map|set/,
    function mapSetUnderACondition(x) {
      const seen = new Map<string, number>();
      if (x > 0) seen.set("x", 1);
      return seen.size;
    },
  ],
  [
    /iterator|next/,
    function aPlainIteratorUnderACondition(x) {
      const items = [1, 2][Symbol.iterator]();
      if (x > 0) items.next();
      return items.next().value;
    },
  ],
  [
    /immutable[^]*set\(/,
    function writingToATensor(x) {
      const xs = zeros([3]);
      (xs as unknown as Operand[])[0] = x;
      return xs;
    },
  ],
  [
    /plain value/,
    function aShapeFromATensor(x) {
      return zeros([2, x]);
    },
  ],
  [
    /plain value/,
    function aRefusalThatTheFunctionCatches(x) {
      try {
        return x.item();
      } catch {
        return 0;
      }
    },
  ],
  [
    /cannot hold "text"|not all alike/,
    function aListOfMixedItems(x) {
      const items: unknown[] = [];
      for (let i = 0; i < x; i++) items.push(i);
      items.push("text");
      return items;
    },
  ],
  [
    /variable that has been assigned since/,
    function aChosenVariableThatIsThenAssigned(x) {
      const [a, b] = [variable(1), variable(2)];
      const chosen = x > 0 ? a : b;
      a.assign(5);
      return chosen + 1;
    },
  ],
  [
    /must be a scalar[^]*where/,
    function aVectorAsACondition(x) {
      return zeros([3]) > x ? 1 : 2;
    },
  ],
];

test.each(REFUSED.map(([pattern, fn]) => ({ name: fn.name, pattern, fn })))("$name", ({ pattern, fn }) => {
  let error: unknown;
  try {
    jit(fn)(tensor(3));
  } catch (thrown) {
    error = thrown;
  }
  expect(error).toBeInstanceOf(WeftError);
  expect((error as Error).message).toMatch(pattern);
  expect((error as Error).message).toMatch(/\n {2}at .*refusals\.test\.ts:\d+:\d+\n\w/);
});

test("unrolling stops at a stated size", () => {
  const scales = Array.from({ length: 300_000 }, (_, at) => at);
  const endless = jit((x: Operand) => {
    for (const scale of scales) x = Math.sin(x) * scale;
    return x;
  });
  expect(() => endless(tensor(1))).toThrow(/past 200000 operations/);
});

test("a function with a branch that was never converted is refused, and as a callee warned of once", () => {
  const foreign = new Function("return function sign(x) { return x ? 1 : 0 }")() as (x: Operand) => number;
  expect(() => jit(foreign)(tensor(0))).toThrow(StagingError);
  const messages = watchMessages();
  const caller = jit((x: Tensor) => foreign(x) + foreign(x));
  caller(tensor(1));
  caller(tensor([1]));
  expect(messages).toEqual([expect.stringContaining("sign")]);
});

test("in code that was never converted, an eager scalar is its value and any other tensor throws", () => {
  const double = new Function("x", "return x * 2") as (x: Operand) => number;
  expect(double(tensor(4))).toBe(8);
  expect(() => double(tensor([4, 5]))).toThrow(/has not converted/);
  expect(() => jit(double)(tensor(4))).toThrow(StagingError);
  expect(jit(double)(4).item()).toBe(8);
});
