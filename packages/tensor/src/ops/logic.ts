// Comparisons, truth and choice.
import { type DType, isInteger } from "@weft/core";
import { broadcastShapes } from "@weft/graph/internal";
import { isTensor, isWeak, type Tensor } from "../runtime/index.ts";
import { readFlag, readOptions } from "./arguments.ts";
import { type Binary, unary } from "./families.ts";
import { holds } from "./host-values.ts";
import { op, opName } from "./op.ts";
import * as p from "./primitives.ts";
import {
  commonType,
  convert,
  isNumber,
  markNumber,
  promote,
  type TensorLike,
  type Term,
  toTensors,
  toTerm,
} from "./promotion.ts";

/** An integer tensor is compared with a number exactly, whether or not its dtype holds the number. */
function needsFloat64(tensor: Term, number: Term): boolean {
  if (!isTensor(tensor) || !isInteger(tensor.dtype)) return false;
  if (isTensor(number)) return isWeak(number) && number.dtype !== "bool";
  return !holds(tensor.dtype, Number(number));
}

function comparison(name: string, formula: (a: Tensor, b: Tensor) => Tensor): Binary {
  return op(name, (left: TensorLike, right: TensorLike) => {
    const terms = [toTerm(left), toTerm(right)];
    const [a, b] = terms;
    const dtype: DType = needsFloat64(a, b) || needsFloat64(b, a) ? "float64" : commonType(terms);
    return markNumber(formula(convert(a, dtype), convert(b, dtype)), terms, "always");
  });
}

function flipped(formula: p.Binary): (a: Tensor, b: Tensor) => Tensor {
  return (a, b) => {
    // A mismatch should give the shapes in the user's order.
    broadcastShapes(opName(), a.shape, b.shape);
    return formula(b, a);
  };
}

/** `a === b` */
export const equal = comparison("equal", p.eq);
/** `a !== b` */
export const notEqual = comparison("notEqual", (a, b) => p.not(p.eq(a, b)));
/** `a < b` */
export const less = comparison("less", p.lt);
/** `a <= b` */
export const lessEqual = comparison("lessEqual", p.le);
/** `a > b` */
export const greater = comparison("greater", flipped(p.lt));
/** `a >= b` */
export const greaterEqual = comparison("greaterEqual", flipped(p.le));

/** JavaScript's truth: 0 and NaN are false. */
export function truthOf(value: TensorLike): Tensor {
  return convert(toTerm(value), "bool");
}

function logical(name: string, formula: p.Binary): Binary {
  return op(name, (a: TensorLike, b: TensorLike) =>
    markNumber(formula(truthOf(a), truthOf(b)), [a, b], "always"),
  );
}

/** True where both are true. Zero and NaN are false, and nothing short-circuits. */
export const logicalAnd = logical("logicalAnd", p.and);
/** True where either is true. Zero and NaN are false, and nothing short-circuits. */
export const logicalOr = logical("logicalOr", p.or);
/** True where exactly one is true. Zero and NaN are false. */
export const logicalXor = logical("logicalXor", p.xor);
/** True where an element is false, zero or NaN. */
export const logicalNot = op("logicalNot", (x: TensorLike) => markNumber(p.not(truthOf(x)), [x], "always"));

/** True where an element is NaN. */
export const isNaN = unary("isNaN", "any", (x) => p.not(p.eq(x, x)));
/** True where an element is infinite, of either sign. */
export const isInf = unary("isInf", "float", (x) => p.eq(p.abs(x), Infinity));
/** True where an element is neither infinite nor NaN. */
export const isFinite = unary("isFinite", "float", (x) => p.lt(p.abs(x), Infinity));

/** `a` where the condition is true, and `b` elsewhere. Both are computed. */
export const where = op("where", (condition: TensorLike, a: TensorLike, b: TensorLike): Tensor => {
  const [x, y] = isNumber(condition) ? promote("any", [a, b]) : toTensors([a, b]);
  const chosen = p.select(truthOf(condition), x, y);
  return isNumber(condition) ? markNumber(chosen, [a, b], "ifOperands") : chosen;
});

/** The options of `isClose` and `allClose`. */
export interface CloseOptions {
  /** The tolerance relative to `b`: 1e-5 unless given. */
  readonly rtol?: number;
  /** The absolute tolerance: 1e-8 unless given. */
  readonly atol?: number;
  /** Whether NaN is close to NaN. */
  readonly equalNan?: boolean;
}

/** Whether `|a - b| <= atol + rtol * |b|`, element by element. */
export const isClose = op("isClose", (a: TensorLike, b: TensorLike, options?: CloseOptions): Tensor => {
  const { rtol = 1e-5, atol = 1e-8, equalNan } = readOptions(options, ["rtol", "atol", "equalNan"]);
  const [x, y, relative, absolute] = promote("float", [a, b, rtol, atol]);
  const gap = p.abs(p.sub(x, y));
  const near = p.and(p.le(gap, p.add(absolute, p.mul(relative, p.abs(y)))), p.lt(gap, Infinity));
  const close = p.or(near, p.eq(x, y));
  return readFlag("equalNan", equalNan) ? p.or(close, p.not(p.or(p.eq(x, x), p.eq(y, y)))) : close;
});

/** Whether every pair is close, as a bool scalar. */
export const allClose = op("allClose", (a: TensorLike, b: TensorLike, options?: CloseOptions): Tensor => {
  const close = isClose(a, b, options);
  return p.reduce(close, "min", [...close.shape.keys()]);
});
