// What each elementwise primitive does to one element. Constant folding and the reference interpreter share it.
// A result is exact once it is stored in its dtype's typed array, which rounds a float32 and wraps an integer.
import {
  type BinaryOp,
  type CompareOp,
  type DType,
  type ElementwiseOperation,
  isFloat,
  rangeOf,
  type UnaryOp,
} from "@weft/core";

export type ScalarFunction = (a: number, b: number, c: number) => number;

const UNARY: Record<UnaryOp, ScalarFunction> = {
  neg: (x) => -x,
  abs: Math.abs,
  not: (x) => ~x,
  floor: Math.floor,
  sqrt: Math.sqrt,
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  sin: Math.sin,
  cos: Math.cos,
  tanh: Math.tanh,
  erf,
};

const BINARY: Record<BinaryOp | CompareOp, ScalarFunction> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  pow: (a, b) => a ** b,
  atan2: (a, b) => Math.atan2(a, b),
  min: (a, b) => Math.min(a, b),
  max: (a, b) => Math.max(a, b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shl: (a, b) => a << b,
  shr: (a, b) => a >>> b,
  eq: (a, b) => Number(a === b),
  lt: (a, b) => Number(a < b),
  le: (a, b) => Number(a <= b),
};

const SCALARS = { ...UNARY, ...BINARY };

const ON_INTEGERS: Partial<typeof SCALARS> = {
  mul: (a, b) => Math.imul(a, b),
  div: (a, b) => (b === 0 ? 0 : Math.trunc(a / b)),
  rem: (a, b) => (b === 0 ? 0 : a % b),
  pow: integerPower,
};

/** The function of a primitive whose operands have `dtype`. `bitcast` has none: it works on storage. */
export function scalarFunction(
  operation: Exclude<ElementwiseOperation, { op: "bitcast" }>,
  dtype: DType,
): ScalarFunction {
  const { op } = operation;
  if (op === "select") return (condition, a, b) => (condition ? a : b);
  if (op === "cast") return conversion(dtype, operation.dtype);
  if (op === "not" && dtype === "bool") return (x) => 1 - x;
  if (op === "shr" && dtype === "int32") return (a, b) => a >> b;
  return (isFloat(dtype) ? undefined : ON_INTEGERS[op]) ?? SCALARS[op];
}

function conversion(from: DType, to: DType): ScalarFunction {
  if (to === "bool") return (x) => (x ? 1 : 0);
  if (isFloat(to) || !isFloat(from)) return (x) => x;
  const [least, greatest] = rangeOf(to);
  return (x) => (Number.isNaN(x) ? 0 : Math.min(Math.max(Math.trunc(x), least), greatest));
}

function integerPower(base: number, exponent: number): number {
  if (exponent < 0 && Math.abs(base) !== 1) return 0;
  let result = 1;
  let square = base;
  for (let rest = Math.abs(exponent); rest > 0; rest = Math.floor(rest / 2)) {
    if (rest % 2 === 1) result = Math.imul(result, square);
    square = Math.imul(square, square);
  }
  return result;
}

/** The error function, to a few units in the last place of a float64. */
function erf(x: number): number {
  const size = Math.abs(x);
  if (size > 6) return Math.sign(x);
  const bell = Math.exp(-x * x) / Math.sqrt(Math.PI);
  if (size > 2) {
    // The continued fraction of 1 - erf, from its tail.
    let denominator = size;
    for (let depth = 80; depth > 0; depth--) denominator = size + depth / 2 / denominator;
    return Math.sign(x) * (1 - bell / denominator);
  }
  // A series whose terms have one sign, so that nothing cancels; summed from the smallest.
  let series = 1;
  for (let odd = 71; odd > 1; odd -= 2) series = 1 + (series * 2 * x * x) / odd;
  return x * (2 * bell * series);
}
