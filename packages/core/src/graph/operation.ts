// The closed set of primitives. These comments are their specification, and the reference interpreter
// of @weft/backend-kit is the same in code.
//
// Run-time dimensions: a value whose leading dimension is DYNAMIC carries its own length. A primitive takes
// one wherever its result would have no other dynamic dimension than the leading one. Sizes that must agree
// are compared when the graph runs, and a dynamic one never stretches, even if it turns out to be 1.
// Where operands broadcast, a dynamic one has the rank of the result, which is dynamic too.
import type { DType } from "../dtype.ts";
import type { HostArray, Shape } from "../shape.ts";
import type { Region } from "./graph.ts";

/**
 * `neg` and `abs` take floats and integers. `not` is bitwise on integers and logical on bools. The rest
 * take floats, and mean what `Math` means.
 */
export const UNARY_OPS = [
  ...["neg", "abs", "not", "floor", "sqrt"],
  ...["exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf"],
] as const;

/**
 * Both operands and the result have one dtype. Shapes broadcast as in NumPy.
 * - On floats, each means what JavaScript means: `rem` is `%`, and `min` and `max` pass NaN on. float64 is
 *   never contracted into FMA. In float32, `min` and `max` of 0 and -0 may be either.
 * - On integers, arithmetic wraps, `div` truncates, `div` and `rem` by 0 give 0, and `pow` with a negative
 *   exponent truncates its exact result (0 for a base of 0).
 * - `atan2` takes floats. `and`, `or` and `xor` take integers and bools. Shifts take integers and use the low
 *   five bits of their count; `shr` keeps the sign of an int32. No other takes bools.
 */
export const BINARY_OPS = [
  ...["add", "sub", "mul", "div", "rem", "pow", "atan2", "min", "max"],
  ...["and", "or", "xor", "shl", "shr"],
] as const;

/** Two operands of any one dtype, broadcast, give bools. Each is false if an operand is NaN. */
export const COMPARE_OPS = ["eq", "lt", "le"] as const;

/** The name of an elementwise primitive of one operand. */
export type UnaryOp = (typeof UNARY_OPS)[number];
/** The name of an elementwise primitive of two operands, whose result has their dtype. */
export type BinaryOp = (typeof BINARY_OPS)[number];
/** The name of a comparison, whose result is bool. */
export type CompareOp = (typeof COMPARE_OPS)[number];

/**
 * The result keeps the dtype. `min` and `max` pass NaN on, take bools too (as "all" and "any"), and over no
 * elements give the far end of the dtype's range. The order of a float sum or product is the backend's.
 */
export type Reducer = "sum" | "prod" | "min" | "max";

/** Height first, then width. */
export type Pair = readonly [number, number];

/** How a filter slides over an image. Images are NHWC; filters are HWIO, where I is channels / groups. */
export interface Window {
  readonly stride: Pair;
  readonly dilation: Pair;
  /** Zeros before and after, for the height and then the width. None is negative. */
  readonly padding: readonly [Pair, Pair];
  readonly groups: number;
}

/**
 * Which elements `gather` and `scatter` address. The indices are int32 and pick along `axis`. Their first
 * `batchDims` axes (no more than `axis`) run in step with those of x. The picked elements have the shape
 * `x.shape[:axis] + indices.shape[batchDims:] + x.shape[axis + 1:]`.
 * An index outside `[0, x.shape[axis])` is a fault, even if it picks no elements.
 */
export interface Indexing {
  readonly axis: number;
  readonly batchDims: number;
}

/** What an effect does on the host. */
export interface Effect {
  /** The text around the inputs, as in a template string. Inputs past the last gap are not shown. */
  readonly template: readonly string[];
  /** Runs instead of printing or throwing the template. A saved graph keeps only the template. */
  readonly handler?: (values: readonly HostArray[]) => void;
}

/** The primitives that work element by element. */
export type ElementwiseOperation =
  | { readonly op: UnaryOp }
  | { readonly op: BinaryOp }
  | { readonly op: CompareOp }
  /** (bool, a, b), all broadcast. */
  | { readonly op: "select" }
  /**
   * Float to integer truncates and saturates, and NaN gives 0. Integer to integer wraps. To bool is
   * JavaScript's truth: 0 and NaN are false.
   */
  | { readonly op: "cast"; readonly dtype: DType }
  /** The same bits, between float32, int32 and uint32. */
  | { readonly op: "bitcast"; readonly dtype: DType };

/** The primitives that move, repeat or drop elements, and compute none. */
export type LayoutOperation =
  /** (x), stretched as in NumPy. With a dynamic `shape`, (x, length), where length is an int32 scalar. */
  | { readonly op: "broadcast"; readonly shape: Shape }
  /**
   * The same elements in the same order. Either side may be dynamic; a count that does not fit is a fault.
   * A dynamic result whose rows are empty keeps the leading dimension of x.
   */
  | { readonly op: "reshape"; readonly shape: Shape }
  /** Axis `i` of the result is axis `perm[i]` of x. */
  | { readonly op: "transpose"; readonly perm: readonly number[] }
  /**
   * `result[i] = x[start + i * step]` on each axis. A step may be negative, but not 0.
   * A dynamic axis is kept whole: start 0, step 1, size DYNAMIC.
   */
  | {
      readonly op: "slice";
      readonly start: readonly number[];
      readonly step: readonly number[];
      readonly shape: Shape;
    }
  /**
   * (x, scalar fill), the mirror of `slice`: `result[start + i * step] = x[i]`, and the fill everywhere
   * else. All of x lands inside the result. A dynamic axis is kept whole.
   */
  | {
      readonly op: "pad";
      readonly start: readonly number[];
      readonly step: readonly number[];
      readonly shape: Shape;
    }
  /** One or more inputs. Along axis 0, static and dynamic ones mix: that is how a list grows. */
  | { readonly op: "concat"; readonly axis: number }
  /** (x, int32 scalar n): the first n rows of x, with rows of zeros added if need be. The result is dynamic. */
  | { readonly op: "resize" }
  /** The leading dimension of x, as an int32 scalar. */
  | { readonly op: "length" };

/** The primitives that sum products: matmul, convolution and its two gradients. */
export type ContractionOperation =
  /**
   * (a, b) of one rank, 2 or more, and one dtype, not bool. The batch axes broadcast. A flag swaps the last
   * two axes of its operand first, so that a dynamic dimension can be summed over.
   */
  | { readonly op: "matmul"; readonly transposeA: boolean; readonly transposeB: boolean }
  /** (image, filter) of floats: cross-correlation, as everywhere in machine learning. */
  | { readonly op: "conv"; readonly window: Window }
  /** (cotangent, filter): the gradient of `conv` for an image of this height and width. */
  | { readonly op: "convInput"; readonly window: Window; readonly size: Pair }
  /** (image, cotangent): the gradient of `conv` for a filter of this height and width. */
  | { readonly op: "convFilter"; readonly window: Window; readonly size: Pair };

/** A primitive that computes one result from its inputs alone. */
export type PureOperation =
  | ElementwiseOperation
  | LayoutOperation
  | ContractionOperation
  | { readonly op: "constant"; readonly value: HostArray }
  /** The int32 vector 0, 1, 2... If `size` is DYNAMIC, it takes the length as an int32 scalar. */
  | { readonly op: "iota"; readonly size: number }
  /** Removes `axes`, which ascend. */
  | { readonly op: "reduce"; readonly reducer: Reducer; readonly axes: readonly number[] }
  /** Running results along an axis, each including its own element; from the far end if `reverse`. */
  | { readonly op: "cumulate"; readonly reducer: Reducer; readonly axis: number; readonly reverse: boolean }
  /** The int32 positions that sort the last axis. Stable either way; NaN is the greatest, and -0 equals 0. */
  | { readonly op: "argsort"; readonly descending: boolean }
  /** (x, indices) */
  | ({ readonly op: "gather" } & Indexing)
  /** (x, indices, updates): x with the picked elements set or added to, in the indices' row-major order. */
  | ({ readonly op: "scatter"; readonly combine: "set" | "add" } & Indexing);

/** Branches and loops. */
export type ControlOperation =
  /** (bool scalar): runs the first region if true, else the second. They have no params and equal result types. */
  | { readonly op: "if"; readonly regions: readonly [Region, Region] }
  /**
   * (go, ...initial) gives (...final, ...stacks), and its body is
   * (iteration, ...carried) => (go, ...carried, ...rows).
   *
   * `go` is a bool scalar: the body runs while the latest one is true. `iteration` is an int32 that counts
   * from 0. A carried value keeps its type. Each row has a static shape, and is stacked over the iterations
   * along a new leading axis.
   *
   * If `trips` is a number, the body runs exactly that often, `go` is ignored and the stacks are static.
   * If it is DYNAMIC, so are they.
   */
  | { readonly op: "loop"; readonly trips: number; readonly regions: readonly [Region] };

/** Effects have no outputs. They happen in the order of the nodes, and are never dropped or merged. */
export type EffectOperation =
  | ({ readonly op: "print" } & Effect)
  /** Ends the run with an error. `errorName` is the name of its class. */
  | ({ readonly op: "fail"; readonly errorName: string } & Effect);

/** Markers steer differentiation. Simplification removes them, so no backend sees one. */
export type MarkerOperation =
  | { readonly op: "stopGradient" }
  /**
   * Runs the first region on the inputs. The second gives the gradient, and is
   * (...inputs, ...outputs, ...output cotangents) => (...input cotangents).
   */
  | { readonly op: "customGradient"; readonly regions: readonly [Region, Region] };

/** A primitive with its attributes. */
export type Operation = PureOperation | ControlOperation | EffectOperation | MarkerOperation;
/** The name of a primitive. */
export type OpName = Operation["op"];
