// Scalar functions that have no instruction. A module holds only those that it calls.
import { type Definition, int, locals, repeat, set, type Wasm, when, whileLoop } from "../wasm/syntax.ts";
import { fromMath, HOST } from "./interface.ts";

const f64 = (op: string, ...operands: (Wasm | number)[]): Wasm => [
  `f64.${op}`,
  ...operands.map((operand): Wasm => (typeof operand === "number" ? ["f64.const", operand] : operand)),
];

/** JavaScript's `%`. The host works bit by bit, so it is left only what a division cannot do exactly. */
export const REMAINDER = ((): Definition => {
  const [a, b, x, y, quotient, rest] = locals("f64", "a b x y quotient rest");
  const isWhole: Wasm = ["i32.and", f64("eq", y, f64("trunc", y)), f64("lt", x, 2 ** 52)];
  const isShort: Wasm = [
    "i32.and",
    f64("eq", y, f64("promote_f32", ["f32.demote_f64", y])),
    f64("lt", quotient, 2 ** 28),
  ];
  const isExact: Wasm = [
    "i32.and",
    ["i32.or", isWhole, isShort],
    f64("lt", f64("max", y, quotient), 2 ** 52),
  ];
  const body: Wasm[] = [
    set(x, f64("abs", a)),
    set(y, f64("abs", b)),
    set(quotient, f64("trunc", f64("div", x, y))),
    when(["i32.eqz", isExact], [["return", ["call", HOST.rem, a, b]]]),
    // The quotient is right or one too large.
    set(rest, f64("sub", x, f64("mul", quotient, y))),
    when(f64("lt", rest, 0), [set(rest, f64("add", rest, y))]),
    f64("copysign", rest, a),
  ];
  return { name: "remainder", params: [a, b], result: "f64", body };
})();

/** The error function, which `Math` lacks: by a continued fraction far from 0, and by a series near it. */
export const ERF = ((): Definition => {
  const [x, size, bell, total, step] = locals("f64", "x size bell total step");
  const countDown = (start: Wasm | number, from: number, by: number, last: number, next: Wasm): Wasm[] => [
    set(total, typeof start === "number" ? ["f64.const", start] : start),
    set(step, ["f64.const", from]),
    repeat([set(total, next), set(step, f64("sub", step, by))], f64("ge", step, last)),
  ];
  const square = f64("mul", x, x);
  const body: Wasm[] = [
    set(size, f64("abs", x)),
    when(f64("gt", size, 6), [["return", f64("copysign", 1, x)]]),
    set(bell, f64("div", ["call", fromMath("exp", 1), f64("neg", square)], Math.sqrt(Math.PI))),
    when(f64("gt", size, 2), [
      ...countDown(size, 40, 0.5, 0.5, f64("add", size, f64("div", step, total))),
      ["return", f64("copysign", f64("sub", 1, f64("div", bell, total)), x)],
    ]),
    ...countDown(1, 35.5, 1, 1.5, f64("add", 1, f64("mul", total, f64("div", square, step)))),
    f64("mul", x, f64("mul", f64("add", bell, bell), total)),
  ];
  return { name: "erf", params: [x], result: "f64", body };
})();

/** An integer power that wraps. A negative exponent truncates the exact result. */
export const POWER = ((): Definition => {
  const [base, exponent, isSigned, result] = locals("i32", "base exponent isSigned result");
  const isUnit: Wasm = ["i32.or", ["i32.eq", base, int(1)], ["i32.eq", base, int(-1)]];
  const isNegative: Wasm = ["i32.and", isSigned, ["i32.lt_s", exponent, int(0)]];
  const body: Wasm[] = [
    when(["i32.and", isNegative, ["i32.eqz", isUnit]], [["return", int(0)]]),
    set(result, int(1)),
    whileLoop(exponent, [
      when(["i32.and", exponent, int(1)], [set(result, ["i32.mul", result, base])]),
      set(base, ["i32.mul", base, base]),
      set(exponent, ["i32.shr_u", exponent, int(1)]),
    ]),
    result,
  ];
  return { name: "power", params: [base, exponent, isSigned], result: "i32", body };
})();
