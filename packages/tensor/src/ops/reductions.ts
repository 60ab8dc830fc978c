// Reductions and running totals. With no axis, they take in the whole tensor.
import { ArgumentError, formatShape, isFloat, type Reducer, ShapeError } from "@weft/core";
import { apply, isTensor, type Operand, type Tensor } from "../runtime/index.ts";
import {
  type Axes,
  readAxes,
  readAxis,
  readFlag,
  readInteger,
  readNumber,
  readOptions,
} from "./arguments.ts";
import { check } from "./check.ts";
import { truthOf } from "./logic.ts";
import { op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toNumeric, toTensor } from "./promotion.ts";
import { countOver, flatten } from "./shapes.ts";

/** The options of a reduction. */
export interface ReduceOptions {
  /** The axis or axes to reduce: all unless given. */
  readonly axis?: Axes;
  /** Whether the reduced axes stay, with size 1. */
  readonly keepDims?: boolean;
}

export type Reduction = (x: TensorLike, options?: ReduceOptions) => Tensor;

function reduction(
  name: string,
  prepare: (x: TensorLike) => Tensor,
  formula: (x: Tensor, axes: number[], keepDims: boolean) => Tensor,
): Reduction {
  return op(name, (x: TensorLike, options?: ReduceOptions) => {
    const { axis, keepDims } = readOptions(options, ["axis", "keepDims"]);
    const value = prepare(x);
    return formula(value, readAxes(axis, value.shape), readFlag("keepDims", keepDims));
  });
}

function by(reducer: Reducer): (x: Tensor, axes: number[], keepDims: boolean) => Tensor {
  return (x, axes, keepDims) => p.reduce(x, reducer, axes, keepDims);
}

/** Bools and bytes are added up as int32. */
function toSummable(x: TensorLike): Tensor {
  const value = toNumeric(x);
  return value.dtype === "uint8" ? p.cast(value, "int32") : value;
}

/** The sum along some axes or all. */
export const sum = reduction("sum", toSummable, by("sum"));
/** The product along some axes or all. */
export const prod = reduction("prod", toSummable, by("prod"));
/** Whether every element is true, along some axes or all. */
export const all = reduction("all", truthOf, by("min"));
/** Whether some element is true, along some axes or all. */
export const any = reduction("any", truthOf, by("max"));
/** How many elements are true, as JavaScript sees it. */
export const countNonzero = reduction("countNonzero", (x) => p.cast(truthOf(x), "int32"), by("sum"));

/** There is no greatest or least of no elements. */
function checkNotEmpty(x: Tensor, axes: readonly number[]): void {
  const count = countOver(x, axes);
  const fix = "Test the length first.";
  if (isTensor(count)) {
    check(p.lt(0, count), count, {
      kind: ShapeError,
      problem: ["there are ", " elements to choose from."],
      fix,
    });
  } else if (count === 0) {
    throw opError(ShapeError, `there are no elements to choose from in ${formatShape(x.shape)}.`, fix);
  }
}

function extreme(reducer: "min" | "max"): Reduction {
  return reduction(reducer, toTensor, (x, axes, keepDims) => {
    checkNotEmpty(x, axes);
    return p.reduce(x, reducer, axes, keepDims);
  });
}

/** The greatest element. NaN wins, and ties share the gradient. */
export const max = extreme("max");
/** The least element. NaN wins, and ties share the gradient. */
export const min = extreme("min");

function countAs(x: Tensor, axes: readonly number[]): Operand {
  const count = countOver(x, axes);
  return isTensor(count) ? p.cast(count, x.dtype) : count;
}

export function average(x: Tensor, axes: readonly number[], keepDims: boolean): Tensor {
  return p.div(p.reduce(x, "sum", axes, keepDims), countAs(x, axes));
}

/** The average. Integers give float32. */
export const mean = reduction("mean", toFloat, average);

/** The options of `variance` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** What to take from the count before dividing: 0 unless given, and 1 for a sample's estimate. */
  readonly ddof?: number;
}

/** The mean squared distance from the mean, along some axes or all. */
export const variance = op("variance", (x: TensorLike, options?: VarianceOptions): Tensor => {
  const { axis, keepDims, ddof = 0 } = readOptions(options, ["axis", "keepDims", "ddof"]);
  const value = toFloat(x);
  const axes = readAxes(axis, value.shape);
  const centred = p.sub(value, average(value, axes, true));
  const [count, lost] = [countAs(value, axes), readNumber("ddof", ddof)];
  const freedom = isTensor(count) ? p.max(p.sub(count, lost), 0) : Math.max(count - lost, 0);
  return p.div(p.reduce(p.mul(centred, centred), "sum", axes, readFlag("keepDims", keepDims)), freedom);
});

/** A root of a sum of powers, whose gradient at 0 is 0 and not NaN. */
function rootOf(total: Tensor, degree: number): Tensor {
  const isZero = p.eq(total, 0);
  const safe = p.select(isZero, 1, total);
  return p.select(isZero, 0, degree === 2 ? p.sqrt(safe) : p.pow(safe, 1 / degree));
}

/** The standard deviation. */
export const std = op("std", (x: TensorLike, options?: VarianceOptions) => rootOf(variance(x, options), 2));

/** The options of `norm`. */
export interface NormOptions extends ReduceOptions {
  /** The power: 2 unless given. It may be any positive number, or Infinity. */
  readonly ord?: number;
}

/** The length of the vector that the elements along the axes make. */
export const norm = op("norm", (x: TensorLike, options?: NormOptions): Tensor => {
  const { axis, keepDims, ord = 2 } = readOptions(options, ["axis", "keepDims", "ord"]);
  const value = toFloat(x);
  const [axes, keep] = [readAxes(axis, value.shape), readFlag("keepDims", keepDims)];
  const degree = readNumber("ord", ord);
  if (degree <= 0)
    throw opError(ArgumentError, `ord cannot be ${degree}.`, "Give a positive number or Infinity.");
  if (degree === 1) return p.reduce(p.abs(value), "sum", axes, keep);
  if (degree === Infinity) return p.max(p.reduce(p.abs(value), "max", axes, keep), 0);
  const powers = degree === 2 ? p.mul(value, value) : p.pow(p.abs(value), degree);
  return rootOf(p.reduce(powers, "sum", axes, keep), degree);
});

/** `log(sum(exp(x)))`, without overflow. Where every element is -Infinity, so is it, with a gradient of 0. */
export const logsumexp = reduction("logsumexp", toFloat, (x, axes, keepDims) => {
  const peak = p.reduce(p.stopGradient(x), "max", axes, true);
  const shift = p.select(p.lt(p.abs(peak), Infinity), peak, 0);
  const total = p.reduce(p.exp(p.sub(x, shift)), "sum", axes, keepDims);
  const isZero = p.eq(total, 0);
  return p.select(isZero, -Infinity, p.add(p.log(p.select(isZero, 1, total)), p.reshape(shift, total.shape)));
});

/** The options of a reduction along one axis at most. */
export interface ArgOptions {
  /** With no axis, the position counts through the flattened tensor. */
  readonly axis?: number;
  /** Leaves the reduced axis in place, at size 1. */
  readonly keepDims?: boolean;
}

function positionOf(name: string, reducer: "min" | "max"): (x: TensorLike, options?: ArgOptions) => Tensor {
  return op(name, (x: TensorLike, options?: ArgOptions) => {
    const { axis, keepDims } = readOptions(options, ["axis", "keepDims"]);
    const whole = p.stopGradient(toTensor(x));
    const value = axis === undefined ? flatten(whole) : whole;
    const along = readAxis(axis ?? 0, value.shape);
    checkNotEmpty(value, [along]);
    const isBest = p.eq(value, p.reduce(value, reducer, [along], true));
    const wins = isFloat(value.dtype) ? p.or(isBest, p.not(p.eq(value, value))) : isBest;
    const upright = value.shape.slice(along).map((size, at) => (at === 0 ? size : 1));
    const positions = p.reshape(p.iota(p.extent(value, along)), upright);
    const first = p.reduce(p.select(wins, positions, 2 ** 31 - 1), "min", [along]);
    if (!readFlag("keepDims", keepDims)) return first;
    return p.reshape(first, axis === undefined ? whole.shape.map(() => 1) : whole.shape.with(along, 1));
  });
}

/** The int32 position of the first greatest element, or of the first NaN. */
export const argmax = positionOf("argmax", "max");
/** The int32 position of the first least element, or of the first NaN. */
export const argmin = positionOf("argmin", "min");

/** The options of a running reduction. */
export interface CumulativeOptions {
  /** With no axis, x is flattened first. */
  readonly axis?: number;
  /** Whether to run from the far end. */
  readonly reverse?: boolean;
}

function cumulative(
  name: string,
  reducer: Reducer,
  prepare: (x: TensorLike) => Tensor,
): (x: TensorLike, options?: CumulativeOptions) => Tensor {
  return op(name, (x: TensorLike, options?: CumulativeOptions) => {
    const { axis, reverse } = readOptions(options, ["axis", "reverse"]);
    const value = prepare(axis === undefined ? flatten(x) : x);
    const along = readAxis(axis ?? 0, value.shape);
    return apply({ op: "cumulate", reducer, axis: along, reverse: readFlag("reverse", reverse) }, [value]);
  });
}

/** The running sum along an axis. */
export const cumsum = cumulative("cumsum", "sum", toSummable);
/** The running product along an axis. */
export const cumprod = cumulative("cumprod", "prod", toSummable);
/** The greatest element so far, along an axis. */
export const cummax = cumulative("cummax", "max", toTensor);
/** The least element so far, along an axis. */
export const cummin = cumulative("cummin", "min", toTensor);

/** The options of `diff`. */
export interface DiffOptions {
  /** The last unless given. */
  readonly axis?: number;
  /** How many times to take differences: once unless given. */
  readonly n?: number;
}

/** Each element less the one before it. */
export const diff = op("diff", (x: TensorLike, options?: DiffOptions): Tensor => {
  const { axis = -1, n = 1 } = readOptions(options, ["axis", "n"]);
  let value = toSummable(x);
  const along = readAxis(axis, value.shape);
  for (let left = readInteger("n", n, 0); left > 0 && value.shape[along] !== 0; left--) {
    const length = p.extent(value, along);
    if (isTensor(length)) {
      const before = p.iota(p.max(p.sub(length, 1), 0));
      value = p.sub(p.gather(value, p.add(before, 1), 0), p.gather(value, before, 0));
    } else {
      value = p.sub(p.narrow(value, along, 1, length - 1), p.narrow(value, along, 0, length - 1));
    }
  }
  return value;
});
