// JavaScript's numbers on backends without float64, against plain JavaScript.
import { readFileSync } from "node:fs";
import { DTypeError } from "@weft/core";
import { add, cast, jit, less, stack, sum, type Tensor, tensor, useBackend, zeros } from "@weft/sdk";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { NARROW, numbersIn } from "./mocks.ts";

type Formula = (a: number, b: number) => number | boolean;

const WHOLE = [0, -0, 1, -1, 7, -10, 46341, 2 ** 24 + 1, 2 ** 24 + 2, -123456789, 2 ** 31 - 1, -(2 ** 31)];
const OTHER = [0.5, -2.25, 1000.125, NaN, Infinity, -Infinity];
const LARGE = [2 ** 31, 2 ** 32 - 1, 2 ** 32 + 5, -(2 ** 40) - 1, 2 ** 53 - 1];

const CHECKED: Formula[] = [(a, b) => a + b, (a, b) => a - b, (a, b) => a * b];

const EXACT: Formula[] = [
  (a, b) => a % b,
  (a, b) => Math.floor(a / b),
  (a, b) => Math.ceil(a / b),
  (a, b) => Math.trunc(a / b),
  (a, b) => (a / b) | 0,
  (a) => Math.floor(a / 2),
  (a) => Number.isInteger(a / 4),
  (a, b) => (a >>> 0) % Math.abs(b),
];

const AT_ANY_SIZE: Formula[] = [
  (a) => -a,
  (a) => Math.abs(a),
  (a) => Math.round(a),
  (a, b) => a < b,
  (a, b) => a <= b,
  (a, b) => a === b,
  (a, b) => Math.min(a, b),
  (a, b) => Math.max(a, b),
  (a, b) => a || b,
  (a, b) => a ^ b,
  (a, b) => a >>> b,
  (a, b) => Math.imul(a, b),
];

function pairs(values: number[]) {
  return values.flatMap((a) => values.map((b) => [a, b] as const));
}

afterEach(() => vi.restoreAllMocks());

describe.each(NARROW)("on %s", (name) => {
  beforeEach(() => useBackend(name));

  async function agree(formulas: Formula[], values: number[]) {
    const all = (a: number, b: number) => formulas.map((formula) => formula(a, b));
    const compiled = jit(all);
    for (const [a, b] of pairs(values)) {
      expect(await numbersIn(compiled(a, b)), `${a}, ${b}`).toEqual(all(a, b).map(Number));
    }
  }

  test("quotients and remainders of whole numbers are exact", () => agree(EXACT, WHOLE));

  test("order, signs and bits are exact at any size", () =>
    agree(AT_ANY_SIZE, [...WHOLE.slice(0, 4), ...WHOLE.slice(7), ...OTHER, ...LARGE]));

  test("whole arithmetic is exact, or else an error", async () => {
    for (const formula of CHECKED) {
      const compiled = jit(formula);
      for (const [a, b] of pairs([...WHOLE, 2 ** 32 + 5])) {
        const expected = Number(formula(a, b));
        const run = async () => numbersIn(compiled(a, b));
        if ((expected | 0) === expected) expect(await run(), `${a}, ${b}`).toEqual([expected]);
        else await expect(run(), `${a}, ${b}`).rejects.toThrow("overflows int32");
      }
    }
  });

  test("fractions are float32", async () => {
    const f = jit((a: number, b: number) => [a + b, a * b, a / b, a % b]);
    for (const [a, b] of pairs(OTHER)) {
      expect(await numbersIn(f(a, b))).toEqual([a + b, a * b, a / b, a % b].map(Math.fround));
    }
    expect(await numbersIn(jit((x: Tensor, by: number) => x * by)(tensor(2), 1e10))).toEqual([2e10]);
  });

  test("an overflow names the backend and the line", async () => {
    const factorial = jit((n: Tensor) => {
      let product = 1;
      for (let i = 1; i <= n; i++) product *= i;
      return product;
    });
    expect(await numbersIn(factorial(tensor(12)))).toEqual([479001600]);
    const error = await (async () => numbersIn(factorial(tensor(13))))().catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(DTypeError);
    const { message, site } = error as DTypeError;
    expect(message).toMatch(new RegExp(`6.227e\\+9 overflows int32.* ${name} backend`));
    const lines = readFileSync(site?.file ?? "", "utf8").split("\n");
    expect(lines[(site?.line ?? 0) - 1]).toContain("product *= i");
  });

  test("only the path taken can overflow", async () => {
    const f = (n: number, trips: number) => {
      let total = n < 1000 ? n * n : n;
      for (let i = 0; i < trips; i++) total += n * 100000;
      return total;
    };
    expect(await numbersIn(jit(f)(1e6, 0))).toEqual([1e6]);
    expect(await numbersIn(jit(f)(5, 2))).toEqual([f(5, 2)]);
  });

  test("a number that is divided stays exact while it is whole, in a list too", async () => {
    const collatz = (start: number) => {
      const path: number[] = [];
      for (let n = start; n !== 1; n = n % 2 === 0 ? n / 2 : 3 * n + 1) path.push(n);
      return path;
    };
    const expected = collatz(77671);
    expect(Math.max(...expected)).toBeGreaterThan(2 ** 30);
    const asTensor = jit((start: number) => tensor(collatz(start), { dtype: "int32" }));
    expect(await numbersIn(asTensor(77671))).toEqual(expected);
    if (name === "narrow") expect(await numbersIn(jit(collatz)(77671))).toEqual(expected);
  });

  test("outside numbers are inputs, and are written back and logged", async () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const state = { step: 2 ** 24, rate: 1, history: [] as number[] };
    const advance = jit((x: Tensor) => {
      state.history.push(++state.step);
      console.log("step", state.step, state.rate);
      return x * state.rate;
    });
    const results = [1, 0.5, 3].map((rate) => ((state.rate = rate), advance(tensor(8))));
    expect(await numbersIn(results)).toEqual([8, 4, 24]);
    expect(await numbersIn(state.history)).toEqual([1, 2, 3].map((n) => 2 ** 24 + n));
    expect(log.mock.calls).toEqual([1, 0.5, 3].map((rate, at) => ["step", 2 ** 24 + at + 1, rate]));
  });

  test("eager ops take the numbers that jit returns", async () => {
    const n = jit((a: number) => a + 1)(2 ** 24);
    const ints = tensor([2 ** 24, 2 ** 24 + 1], { dtype: "int32" });
    const results = [n + 2, n * 0.5 > 3, add(ints, n), less(ints, n), stack([n, 1])];
    const expected = [2 ** 24 + 3, 1, 2 ** 25 + 1, 2 ** 25 + 2, 1, 0, 2 ** 24, 1];
    expect(await numbersIn(results)).toEqual(expected);
  });

  test("a float64 tensor is refused with the op, the backend and the line", async () => {
    const refusal = (op: string) =>
      new RegExp(`^${op}: the ${name} backend has no float64.\n.*numbers.test.ts`);
    expect(() => zeros([2], { dtype: "float64" })).toThrow(refusal("zeros"));
    expect(() => jit((x: Tensor) => sum(cast(x, "float64")))(tensor([1]))).toThrow(refusal("cast"));
    await useBackend("reference");
    const wide = tensor([0.1, 2 ** 24 + 1], { dtype: "float64" });
    await useBackend(name);
    expect(await numbersIn(cast(wide, "int32"))).toEqual([0, 2 ** 24 + 1]);
    expect(() => jit((x: Tensor) => x, { name: "same" })(wide)).toThrow(refusal("same"));
    expect(() => less(wide, 1)).toThrow(refusal("less"));
    expect(() => sum(wide)).toThrow(refusal("sum"));
    expect(await numbersIn(wide)).toEqual([0.1, 2 ** 24 + 1]);
  });
});
