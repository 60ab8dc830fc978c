// Arithmetic, element by element, with NumPy's broadcasting.
import { ArgumentError, isFloat } from "@weft/core";
import { isTensor, isWeak, type Tensor } from "../runtime/index.ts";
import { readOptions } from "./arguments.ts";
import { check } from "./check.ts";
import { binary, unary } from "./families.ts";
import { FLOAT32_MAX } from "./host-values.ts";
import { op } from "./op.ts";
import * as p from "./primitives.ts";
import { markNumber, promote, type TensorLike, toTerm } from "./promotion.ts";

/** `a + b`. Integers wrap. */
export const add = binary("add", "number", p.add, "ifOperands");
/** `a - b` */
export const subtract = binary("subtract", "number", p.sub, "ifOperands");
/** `a * b` */
export const multiply = binary("multiply", "number", p.mul, "ifOperands");
/** `a / b`: true division, so integers give float32. */
export const divide = binary("divide", "float", p.div);
/** `-x` */
export const negative = unary("negative", "number", p.neg, "ifOperands");

/** Short for `subtract`. */
export const sub = op("sub", subtract, 2);
/** Short for `multiply`. */
export const mul = op("mul", multiply, 2);
/** Short for `divide`. */
export const div = op("div", divide, 2);
/** Short for `negative`. */
export const neg = op("neg", negative, 1);

/** `a % b`: the remainder, with the sign of `a`. */
export const fmod = binary("fmod", "number", p.rem, "ifOperands");

/** Where truncating division rounded up, not down. */
function roundedUp(remainder: Tensor, b: Tensor): Tensor {
  return p.and(p.cast(remainder, "bool"), p.xor(p.lt(remainder, 0), p.lt(b, 0)));
}

function flooredRemainder(a: Tensor, b: Tensor): Tensor {
  const remainder = p.rem(a, b);
  return p.select(roundedUp(remainder, b), p.add(remainder, b), remainder);
}

function flooredQuotient(a: Tensor, b: Tensor): Tensor {
  const remainder = p.rem(a, b);
  const excess = p.cast(roundedUp(remainder, b), a.dtype);
  if (!isFloat(a.dtype)) return p.sub(p.div(a, b), excess);
  // 1 / 0.1 rounds to 10, though only nine tenths fit: the exact remainder tells.
  const truncated = p.floor(p.add(p.div(p.sub(a, remainder), b), 0.5));
  return p.select(p.eq(b, 0), p.floor(p.div(a, b)), p.sub(truncated, excess));
}

/** The remainder with the sign of `b`, as in Python. */
export const mod = binary("mod", "number", flooredRemainder, "ifOperands");
/** The quotient rounded down. Integers stay integers. */
export const floorDivide = binary("floorDivide", "number", flooredQuotient, "always");

/** The magnitude of each element. */
export const abs = unary("abs", "number", p.abs, "ifOperands");
/** Each element times itself. */
export const square = unary("square", "number", (x) => p.mul(x, x), "ifOperands");
/** `1 / x` */
export const reciprocal = unary("reciprocal", "float", (x) => p.div(1, x));

/** The greater of each pair. NaN wins. */
export const maximum = binary(
  "maximum",
  "any",
  (a, b) => (a.dtype === "bool" ? p.or : p.max)(a, b),
  "ifOperands",
);
/** The lesser of each pair. NaN wins. */
export const minimum = binary(
  "minimum",
  "any",
  (a, b) => (a.dtype === "bool" ? p.and : p.min)(a, b),
  "ifOperands",
);

/** `base ** exponent`. Integers give float32 where the exponent may be negative. */
export const pow = op("pow", (base: TensorLike, exponent: TensorLike): Tensor => {
  const power = toTerm(exponent);
  if (power === 2) return square(base);
  const mayBeNegative = isTensor(power) ? power.dtype === "int32" : Number(power) < 0;
  const [x, y] = promote(mayBeNegative ? "float" : "number", [base, power]);
  if (x.dtype === "int32" && isTensor(power) && isWeak(power)) {
    check(p.le(0, y), y, {
      kind: ArgumentError,
      problem: ["an int32 tensor cannot be raised to the power ", "."],
      fix: "Cast it to float32 first.",
    });
  }
  const isNatural = typeof power === "number" && power >= 0;
  return markNumber(p.pow(x, y), [base, power], isNatural ? "ifOperands" : "never");
});

/** `x` held between two bounds. A bound that is `null` or left out does not apply. */
export const clip = op(
  "clip",
  (x: TensorLike, least?: TensorLike | null, most?: TensorLike | null): Tensor => {
    const operands = [x, least ?? x, most ?? x];
    const [value, low, high] = promote("number", operands);
    // Unlike min and max, a select gives x all of the gradient where it equals a bound.
    const raised = least == null ? value : p.select(p.le(low, value), value, p.max(value, low));
    const clipped = most == null ? raised : p.select(p.le(raised, high), raised, p.min(raised, high));
    return markNumber(clipped, operands, "ifOperands");
  },
);

/** The options of `nanToNum`. */
export interface NanToNumOptions {
  /** What NaN becomes: 0 unless given. */
  readonly nan?: TensorLike;
  /** What the infinities become: the greatest and least finite numbers unless given. */
  readonly posInf?: TensorLike;
  readonly negInf?: TensorLike;
}

/** Replaces NaN and the infinities. */
export const nanToNum = op("nanToNum", (x: TensorLike, options?: NanToNumOptions): Tensor => {
  const given = readOptions(options, ["nan", "posInf", "negInf"]);
  const [own] = promote("any", [x]);
  if (!isFloat(own.dtype)) return markNumber(own, [x], "always");
  const most = own.dtype === "float32" ? FLOAT32_MAX : Number.MAX_VALUE;
  const operands = [x, given.nan ?? 0, given.posInf ?? most, given.negInf ?? -most];
  const [value, nan, high, low] = promote("float", operands);
  const bounded = p.select(p.eq(value, Infinity), high, p.select(p.eq(value, -Infinity), low, value));
  return markNumber(p.select(p.eq(value, value), bounded, nan), operands, "never");
});
