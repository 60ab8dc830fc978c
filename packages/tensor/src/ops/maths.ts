// Roots, exponentials and trigonometry. Integers become float32.
//
// Where a formula has two cases, the case not taken is given a harmless input: a select hides its value, but
// not the NaN of 0 * Infinity in its gradient.
import { scalar, type Tensor } from "../runtime/index.ts";
import { binary, unary } from "./families.ts";
import * as p from "./primitives.ts";

/** The square root. It is NaN below 0. */
export const sqrt = unary("sqrt", "float", p.sqrt);
/** `1 / sqrt(x)` */
export const rsqrt = unary("rsqrt", "float", (x) => p.div(1, p.sqrt(x)));
/** e to the power of each element. */
export const exp = unary("exp", "float", p.exp);
/** `2 ** x` */
export const exp2 = unary("exp2", "float", (x) => p.pow(2, x));
/** `exp(x) - 1`, accurate near 0. */
export const expm1 = unary("expm1", "float", p.expm1);
/** The natural logarithm. */
export const log = unary("log", "float", p.log);
/** `log(1 + x)`, accurate near 0. */
export const log1p = unary("log1p", "float", p.log1p);
/** The Gauss error function. */
export const erf = unary("erf", "float", p.erf);

/** Whether x is neither 0, infinite nor NaN. */
function isRegular(x: Tensor): Tensor {
  return p.and(p.cast(x, "bool"), p.lt(p.abs(x), Infinity));
}

/** The cube root, of negative elements too. */
export const cbrt = unary("cbrt", "float", (x) => {
  const regular = isRegular(x);
  const size = p.select(regular, p.abs(x), 1);
  // 1/3 is rounded, so the power is a little off. One step of Newton's method makes exact cubes exact.
  const guess = p.pow(size, 1 / 3);
  const root = p.sub(guess, p.div(p.sub(guess, p.div(size, p.mul(guess, guess))), 3));
  return p.select(regular, p.select(p.lt(x, 0), p.neg(root), root), x);
});

/** Takes out the nearest whole power first, so that the logarithm of an exact power is exact. */
function logarithm(x: Tensor, base: number): Tensor {
  const scale = 1 / Math.log(base);
  const limit = Math.floor((x.dtype === "float32" ? 126 : 1022) * Math.LN2 * scale);
  const nearest = p.floor(p.add(p.mul(p.log(p.stopGradient(x)), scale), 0.5));
  const whole = p.max(p.min(nearest, limit), -limit);
  return p.add(whole, p.mul(p.log(p.div(x, p.pow(base, whole))), scale));
}

/** The logarithm to base 2. */
export const log2 = unary("log2", "float", (x) => logarithm(x, 2));
/** The logarithm to base 10. */
export const log10 = unary("log10", "float", (x) => logarithm(x, 10));

/** `log(exp(a) + exp(b))`, without overflow. */
export const logaddexp = binary("logaddexp", "float", (a, b) => {
  const ordered = p.lt(a, b);
  const [low, high] = [p.select(ordered, a, b), p.select(ordered, b, a)];
  const gap = p.select(p.and(p.eq(a, b), p.eq(p.abs(a), Infinity)), 0, p.sub(low, high));
  return p.add(high, p.log1p(p.exp(gap)));
});

/** The length of a vector given by its components, without overflow. Its gradient at 0 is 0. */
export function lengthOfVector(components: readonly Tensor[]): Tensor {
  const sizes = components.map((component) => p.abs(p.stopGradient(component)));
  const largest = sizes.reduce((a, b) => p.max(a, b));
  const regular = isRegular(largest);
  const scale = p.select(regular, largest, 1);
  const ratios = components.map((component) => p.div(p.select(regular, component, 1), scale));
  const total = ratios.map((ratio) => p.mul(ratio, ratio)).reduce((a, b) => p.add(a, b));
  const infinite = sizes.map((size) => p.eq(size, Infinity)).reduce((a, b) => p.or(a, b));
  return p.select(regular, p.mul(p.sqrt(total), scale), p.select(infinite, Infinity, largest));
}

/** `sqrt(a * a + b * b)`, without overflow. */
export const hypot = binary("hypot", "float", (a, b) => lengthOfVector([a, b]));

/** `sqrt(1 - x * x)`, accurate near 1. */
function otherSide(x: Tensor): Tensor {
  return p.sqrt(p.mul(p.sub(1, x), p.add(1, x)));
}

/** The sine of an angle in radians. */
export const sin = unary("sin", "float", p.sin);
/** The cosine of an angle in radians. */
export const cos = unary("cos", "float", p.cos);
/** The tangent of an angle in radians. */
export const tan = unary("tan", "float", (x) => p.div(p.sin(x), p.cos(x)));
/** The inverse sine, from -π/2 to π/2. */
export const asin = unary("asin", "float", (x) => p.atan2(x, otherSide(x)));
/** The inverse cosine, from 0 to π. */
export const acos = unary("acos", "float", (x) => p.atan2(otherSide(x), x));
/** The inverse tangent, from -π/2 to π/2. */
export const atan = unary("atan", "float", (x) => p.atan2(x, 1));
/** The angle of the point (x, y). The first operand is y. */
export const atan2 = binary("atan2", "float", p.atan2);

/** `exp(x / 2) - 1` and `exp(-x / 2) - 1`, which neither cancel near 0 nor overflow before sinh does. */
function halves(x: Tensor): [Tensor, Tensor] {
  return [p.expm1(p.mul(x, 0.5)), p.expm1(p.mul(x, -0.5))];
}

/** The hyperbolic sine. */
export const sinh = unary("sinh", "float", (x) => {
  const [a, b] = halves(x);
  return p.mul(p.sub(a, b), p.add(p.mul(p.add(a, b), 0.5), 1));
});

/** The hyperbolic cosine. */
export const cosh = unary("cosh", "float", (x) => {
  const gap = p.sub(...halves(x));
  return p.add(p.mul(gap, p.mul(gap, 0.5)), 1);
});

/** The hyperbolic tangent. */
export const tanh = unary("tanh", "float", p.tanh);

/** Past this, asinh and acosh are log(2x) to the last bit, and x * x may overflow. */
const LARGE = 2 ** 28;

function withLargeCase(x: Tensor, formula: (x: Tensor) => Tensor): Tensor {
  const isLarge = p.lt(LARGE, x);
  const two = scalar(2, x.dtype);
  const large = p.add(p.log(p.select(isLarge, x, two)), Math.LN2);
  return p.select(isLarge, large, formula(p.select(isLarge, two, x)));
}

/** The inverse hyperbolic sine. */
export const asinh = unary("asinh", "float", (x) => {
  const isNegative = p.lt(x, 0);
  const size = withLargeCase(p.select(isNegative, p.neg(x), x), (y) =>
    p.log1p(p.mul(y, p.add(1, p.div(y, p.add(1, p.sqrt(p.add(1, p.mul(y, y)))))))),
  );
  return p.select(isNegative, p.neg(size), size);
});

/** The inverse hyperbolic cosine. It is NaN below 1. */
export const acosh = unary("acosh", "float", (x) =>
  withLargeCase(x, (y) => {
    const excess = p.sub(y, 1);
    return p.log1p(p.add(excess, p.mul(p.sqrt(excess), p.sqrt(p.add(y, 1)))));
  }),
);

/** The inverse hyperbolic tangent. It is NaN outside -1 to 1. */
export const atanh = unary("atanh", "float", (x) => p.mul(p.sub(p.log1p(x), p.log1p(p.neg(x))), 0.5));
