// exp and its relatives in float32. Each writes its argument as n ln 2 + r, takes a polynomial of the small r,
// and builds 2^n from bits.
import type { Code } from "../loops/code.ts";
import { add, binary, bitcast, div, mul, multiplyAdd, select, sub, unary } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import {
  clamp,
  type Expansion,
  EXPONENT_BIAS,
  flipSign,
  LN2_HIGH,
  LN2_LOW,
  MANTISSA_BITS,
  polynomial,
  powerOfTwo,
  roundProduct,
  signOf,
} from "./bits.ts";

const EXP = [0.9999997, 0.49999148, 0.1666765, 0.041898157, 0.008289484];
const EXPM1 = [0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646];
const TANH = [-0.33331275, 0.13110712];
const ERF_NEAR = [0.12837912, -0.37612325, 0.11280175, -0.026711227, 0.004917484, -0.00056312163];
const ERF_FAR = [-2.6684167, -3.807215, -1.216503, -0.059225813, 0.013057022, -0.0016707156];

export const exp: Expansion = (code, x) => {
  // At -176 both factors of the scale are exactly 0, so a masked softmax meets no slow subnormal arithmetic.
  const bounded = code.let("bounded", clamp(x, -176, 89));
  const { whole, biased } = roundProduct(code, bounded, Math.LOG2E, 2 * EXPONENT_BIAS);
  return scaleWidely(code, polynomial(code, reduce(code, bounded, whole), [1, ...EXP]), biased);
};

export const expm1: Expansion = (code, x) => {
  const bounded = code.let("bounded", clamp(x, -20, 89));
  // Half of 2^n, since 2^128 would overflow before the result does.
  const { whole, biased } = roundProduct(code, bounded, Math.LOG2E, EXPONENT_BIAS - 1);
  const half = code.let("half", powerOfTwo(biased));
  const r = reduce(code, bounded, whole);
  const small = code.let("small", multiplyAdd(mul(r, r), polynomial(code, r, EXPM1), r));
  const result = mul(multiplyAdd(small, half, sub(half, 0.5)), 2);
  return select(binary("lt", unary("abs", x), 2 ** -25), x, result);
};

/** By the addition formula, from tanh r and tanh(n ln 2 / 2) = (2^n - 1) / (2^n + 1). */
export const tanh: Expansion = (code, x) => {
  const bounded = code.let("bounded", clamp(x, -10, 10));
  const { whole, biased } = roundProduct(code, bounded, 2 * Math.LOG2E, EXPONENT_BIAS);
  // One part of ln 2 is enough: where n is large, the curve is flat.
  const r = code.let("r", multiplyAdd(whole, -Math.LN2 / 2, bounded));
  const t = code.let("t", mul(r, polynomial(code, code.let("z", mul(r, r)), [1, ...TANH])));
  const power = code.let("power", powerOfTwo(biased));
  // Negated, it is -0 for n = 0, which keeps the sign of a zero.
  const below = code.let("below", unary("neg", sub(1, power)));
  const above = code.let("above", add(power, 1));
  return div(multiplyAdd(t, above, below), multiplyAdd(t, below, above));
};

export const erf: Expansion = (code, x) => {
  const size = code.let("size", binary("min", unary("abs", x), 4));
  const near = multiplyAdd(size, polynomial(code, code.let("z", mul(size, size)), ERF_NEAR), size);
  // From 1 on, the fit is of log2(1 - erf).
  const exponent = polynomial(code, code.let("beyond", sub(size, 1)), ERF_FAR);
  const { whole, biased } = roundProduct(code, exponent, 1, EXPONENT_BIAS);
  const inBase2 = [1, ...EXP].map((coefficient, degree) => -coefficient * Math.LN2 ** degree);
  const far = multiplyAdd(
    polynomial(code, code.let("r", sub(exponent, whole)), inBase2),
    powerOfTwo(biased),
    1,
  );
  return flipSign(select(binary("le", 1, size), far, near), signOf(x));
};

/** `value * 2^n` in two steps, which reach the subnormals and infinity. `biased` holds n + 254. */
export function scaleWidely(code: Code, value: Expression, biased: Expression): Expression {
  const first = code.let("first", binary("shl", binary("shr", biased, 1), MANTISSA_BITS));
  const second = sub(binary("shl", biased, MANTISSA_BITS), first);
  return mul(mul(value, bitcast(first, "float32")), bitcast(second, "float32"));
}

function reduce(code: Code, x: Expression, n: Expression): Expression {
  return code.let("r", multiplyAdd(n, -LN2_LOW, multiplyAdd(n, -LN2_HIGH, x)));
}
