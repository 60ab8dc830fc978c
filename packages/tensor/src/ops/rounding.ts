// Rounding and signs, with the results of `Math`, down to the sign of a zero. Integers stay as they are.
import { isFloat } from "@weft/core";
import { scalar, type Tensor } from "../runtime/index.ts";
import { binary, type Unary, unary } from "./families.ts";
import * as p from "./primitives.ts";

function rounding(name: string, formula: (x: Tensor) => Tensor): Unary {
  return unary(name, "number", (x) => (isFloat(x.dtype) ? formula(x) : x), "always");
}

function up(x: Tensor): Tensor {
  return p.neg(p.floor(p.neg(x)));
}

/** Rounds down. */
export const floor = rounding("floor", p.floor);
/** Rounds up. */
export const ceil = rounding("ceil", up);
/** Rounds towards zero. */
export const trunc = rounding("trunc", (x) => p.select(p.lt(x, 0), up(x), p.floor(x)));

/** The nearest integer. Halves go up, as with `Math.round`. */
export const round = rounding("round", (x) => {
  // Adding 0.5 first would round 0.49999999999999994 up.
  const below = p.floor(x);
  return p.select(p.lt(p.sub(x, below), 0.5), below, up(x));
});

/** The nearest integer. Halves go to the even one, as with NumPy's `round`. */
export const rint = rounding("rint", (x) => {
  const below = p.floor(x);
  const rest = p.sub(x, below);
  const isEven = p.eq(p.mul(p.floor(p.mul(below, 0.5)), 2), below);
  return p.select(p.or(p.lt(rest, 0.5), p.and(p.eq(rest, 0.5), isEven)), below, up(x));
});

function signOf(x: Tensor): Tensor {
  const rest = p.select(p.lt(x, 0), scalar(-1, x.dtype), p.stopGradient(x));
  return p.select(p.lt(0, x), 1, rest);
}

/** 1, -1, or x itself where it is a zero or NaN. */
export const sign = unary("sign", "number", signOf, "always");

/** The magnitude of the first operand with the sign of the second, where -0 counts as negative. */
export const copysign = binary("copysign", "float", (a, b) => {
  const magnitude = p.abs(a);
  return p.select(p.or(p.lt(b, 0), p.lt(p.div(1, b), 0)), p.neg(magnitude), magnitude);
});
