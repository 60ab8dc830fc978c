// The pieces that float32 functions are built from: polynomials, rounding, and arithmetic on a float's bits.
import type { Code } from "../loops/code.ts";
import { add, binary, bitcast, literal, multiplyAdd, type Operand, sub } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";

/** A float32 function of operands that are variables or literals. */
export type Expansion = (code: Code, x: Expression, y: Expression) => Expression;

/** Floats this large are whole, so adding it to a small one rounds that, and leaves the result in the low bits. */
export const ROUNDER = 1.5 * 2 ** 23;
export const MANTISSA_BITS = 23;
export const EXPONENT_BIAS = 127;

/** ln 2 in two parts. The first is short, so its product with an exponent is exact even without FMA. */
export const LN2_HIGH = 0.693359375;
export const LN2_LOW = Math.LN2 - LN2_HIGH;

const SIGN = 2 ** 31;

/** The coefficients come lowest first. Those of this folder are printed by fit.py. */
export function polynomial(code: Code, x: Expression, coefficients: readonly number[]): Expression {
  const [highest, ...rest] = coefficients.toReversed();
  return rest.reduce((sum, next) => code.let("p", multiplyAdd(sum, x, next)), literal(highest, x.type));
}

/** NaN stays NaN. */
export function clamp(x: Expression, least: number, greatest: number): Expression {
  return binary("min", binary("max", x, least), greatest);
}

export interface Rounded {
  readonly whole: Expression;
  /** A uint32 whose low bits hold the whole number plus the bias. */
  readonly biased: Expression;
}

/** The nearest whole number to `x * factor`. */
export function roundProduct(code: Code, x: Expression, factor: number, bias: number): Rounded {
  const offset = ROUNDER + bias;
  const shifted = code.let("shifted", factor === 1 ? add(x, offset) : multiplyAdd(x, factor, offset));
  return { whole: code.let("n", sub(shifted, offset)), biased: bitcast(shifted, "uint32") };
}

/** The float whose exponent field is the low bits of `biased`. */
export function powerOfTwo(biased: Expression): Expression {
  return bitcast(binary("shl", biased, MANTISSA_BITS), "float32");
}

/** The sign bit, in its place in a uint32. */
export function signOf(x: Expression): Expression {
  return binary("and", bitcast(x, "uint32"), SIGN);
}

/** Negates where `sign` has the sign bit. */
export function flipSign(x: Expression, sign: Operand): Expression {
  return bitcast(binary("xor", bitcast(x, "uint32"), sign), "float32");
}
