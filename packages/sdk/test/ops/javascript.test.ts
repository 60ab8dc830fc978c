// On float64 scalars, JavaScript itself is the oracle for its operators and for Math.
import type { BinaryOperator } from "@weft/core";
import { jit, type Tensor, tensor, useBackend } from "@weft/sdk";
import { binaryOperator, MATH, NUMBER_TESTS, unaryOperator } from "@weft/tensor/internal";
import { beforeEach, describe, expect, test } from "vitest";
import { useNative } from "./backends.ts";

const POSITIVE = [
  ...[
    0,
    Number.MIN_VALUE,
    1e-300,
    1e-9,
    0.001,
    0.1,
    0.49999999999999994,
    0.5,
    0.9999999,
    1,
    1.0000001,
    1.5,
    2,
    2.5,
  ],
  ...[
    3,
    8,
    27,
    31,
    33,
    100,
    710.4,
    1000,
    65520,
    2 ** 31 - 1,
    2 ** 31,
    2 ** 32 + 5.5,
    2 ** 52 + 1,
    2 ** 53,
    1e21,
  ],
  ...[2 ** 70 + 2 ** 20, 1e300, Number.MAX_VALUE, Infinity],
];
const NUMBERS = [NaN, ...POSITIVE, ...POSITIVE.map((value) => -value)];
const PAIRS = NUMBERS.flatMap((a) => NUMBERS.map((b) => [a, b]));

const OPERATORS: Record<BinaryOperator, (a: number, b: number) => number | boolean> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "**": (a, b) => a ** b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << b,
  ">>": (a, b) => a >> b,
  ">>>": (a, b) => a >>> b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a == b,
  "!=": (a, b) => a != b,
  "===": (a, b) => a === b,
  "!==": (a, b) => a !== b,
};

const EXACT = [
  "abs",
  "sign",
  "floor",
  "ceil",
  "round",
  "trunc",
  "sqrt",
  "fround",
  "f16round",
  "clz32",
  "imul",
  "max",
  "min",
];
const NATIVE_MATH = Math as unknown as Record<string, (...args: number[]) => number>;
const FUNCTIONS = Object.getOwnPropertyNames(Math).filter(
  (name) => typeof NATIVE_MATH[name] === "function" && !["random", "sumPrecise"].includes(name),
);

/** V8's own `**` is hundreds of last bits out for a huge exponent. */
const POWER = 1e-13;

function toleranceOf(name: string) {
  if (EXACT.includes(name)) return 0;
  return name === "pow" ? POWER : 1e-15;
}

function doubles(values: number | readonly number[]) {
  return tensor(values, { dtype: "float64" });
}

/** The inputs on which a result is not JavaScript's. An inexact function may be a few last bits away. */
function disagreements(
  result: Tensor,
  rows: number[][],
  oracle: (...args: number[]) => unknown,
  tolerance: number,
) {
  const actual = result.toArray() as number[];
  return rows.flatMap((row, at) => {
    const wanted = oracle(...row) as number;
    const isNear =
      wanted !== 0 && Math.abs(actual[at] - wanted) <= tolerance * Math.max(Math.abs(wanted), 1e-307);
    const agrees = Object.is(actual[at], wanted) || (tolerance > 0 && Number.isFinite(wanted) && isNear);
    return agrees ? [] : [`${row.join(", ")}: ${actual[at]} for ${wanted}`];
  });
}

describe.each(["reference", "cpu", "native"])("on the %s backend", (backend) => {
  beforeEach((context) => (backend === "native" ? useNative(context) : useBackend(backend)));
  const columns = () => [0, 1].map((side) => doubles(PAIRS.map((pair) => pair[side])));

  test("every operator gives what it gives on numbers", () => {
    const entries = Object.entries(OPERATORS);
    const run = jit((a: Tensor, b: Tensor) =>
      entries.map(([name]) => binaryOperator(name as BinaryOperator, a, b)),
    );
    const [a, b] = columns();
    run(a, b).forEach((result, at) => {
      const [name, oracle] = entries[at];
      expect(disagreements(result as Tensor, PAIRS, oracle, name === "**" ? POWER : 0).join("; "), name).toBe(
        "",
      );
    });
  });

  test("every function of Math gives what it gives on numbers", () => {
    const apply = (name: string, x: Tensor, a: Tensor, b: Tensor) =>
      NATIVE_MATH[name].length === 2 ? MATH[name](a, b) : MATH[name](x);
    const run = jit((x: Tensor, a: Tensor, b: Tensor) => FUNCTIONS.map((name) => apply(name, x, a, b)));
    const [a, b] = columns();
    run(doubles(NUMBERS), a, b).forEach((result, at) => {
      const name = FUNCTIONS[at];
      const rows = NATIVE_MATH[name].length === 2 ? PAIRS : NUMBERS.map((value) => [value]);
      expect
        .soft(disagreements(result, rows, NATIVE_MATH[name], toleranceOf(name)).join("; "), name)
        .toBe("");
    });
  });

  test.each(["float32", "float64"] as const)(
    "exact powers have exact logarithms and roots in %s",
    (dtype) => {
      const counts = Array.from({ length: 11 }, (_, at) => at);
      const run = jit((powers: Tensor[]) => [
        MATH.log2(powers[0]),
        MATH.log10(powers[1]),
        MATH.cbrt(powers[2]),
      ]);
      const powers = [(n: number) => 2 ** n, (n: number) => 10 ** n, (n: number) => n ** 3];
      for (const result of run(powers.map((power) => tensor(counts.map(power), { dtype })))) {
        expect(result.toArray()).toEqual(counts);
      }
    },
  );
});

describe("on scalars", () => {
  beforeEach(() => useBackend("reference"));

  test("unary operators and the tests of Number agree", () => {
    for (const value of NUMBERS) {
      const x = doubles(value);
      const results = (["-", "+", "~", "!"] as const).map((operator) => unaryOperator(operator, x).item());
      expect(results).toEqual([-value, +value, ~value, !value]);
      for (const name of ["isNaN", "isFinite", "isInteger", "isSafeInteger"] as const) {
        expect(NUMBER_TESTS[name](x).item(), `${name}(${value})`).toBe(Number[name](value));
      }
    }
  });

  test("a plain operand, on either side, is as good as a tensor", () => {
    const values = [NaN, -0, 2, -7.5, 2 ** 32 + 5];
    for (const [name, oracle] of Object.entries(OPERATORS)) {
      for (const [a, b] of values.flatMap((a) => values.map((b) => [a, b]))) {
        const results = [
          binaryOperator(name as BinaryOperator, doubles(a), b),
          binaryOperator(name as BinaryOperator, a, doubles(b)),
        ].map((result) => (result as Tensor).item());
        expect(results, `${a} ${name} ${b}`).toEqual([oracle(a, b), oracle(a, b)]);
      }
    }
  });

  test("a boolean counts as 0 or 1, and is strictly equal to no number", () => {
    const yes = tensor(true);
    expect((binaryOperator("*", yes, 0.1) as Tensor).item()).toBe(0.1);
    expect((binaryOperator("+", yes, yes) as Tensor).item()).toBe(2);
    expect((binaryOperator("&", yes, true) as Tensor).item()).toBe(1);
    expect(unaryOperator("~", yes).item()).toBe(-2);
    expect(unaryOperator("-", tensor(false)).item()).toBe(-0);
    expect((binaryOperator("==", yes, 1) as Tensor).item()).toBe(true);
    expect(binaryOperator("===", yes, 1)).toBe(false);
    expect(binaryOperator("!==", tensor(1), "1")).toBe(true);
  });

  test("max, min and hypot take any number of arguments, and the rest ignore extra ones", () => {
    expect([MATH.max(tensor(1)), MATH.max(1, tensor(5), 3), MATH.min(4, 2, tensor(3))].map(Number)).toEqual([
      1, 5, 2,
    ]);
    expect(MATH.hypot(tensor(2), 3, 6).item()).toBeCloseTo(7, 5);
    expect([tensor(-1), tensor(-2)].map(MATH.abs).map(Number)).toEqual([1, 2]);
  });

  test("f16round rounds to the nearest half-precision value", () => {
    const rounded = MATH.f16round(
      doubles([1.337, 2049, 2051, 65519, 65520, 2 ** -25, 1.5 * 2 ** -25, -0, NaN, -1e300]),
    );
    expect(rounded.toArray()).toEqual([
      1.3369140625,
      2048,
      2052,
      65504,
      Infinity,
      0,
      2 ** -24,
      -0,
      NaN,
      -Infinity,
    ]);
  });

  test("an operand that is no number is refused", () => {
    expect(() => binaryOperator("*", tensor(1), [1, 2])).toThrow(
      /\* cannot take a tensor together with an array/,
    );
    expect(() => MATH.pow(tensor(1))).toThrow(/Math\.pow cannot take a tensor together with undefined/);
  });
});
