// Sorting and what follows from it. Sorts are stable, and NaN is the greatest.
import { ArgumentError, DYNAMIC, formatShape, isFloat, rangeOf, sizeOf } from "@weft/core";
import { apply, isTensor, type Tensor } from "../runtime/index.ts";
import {
  checkRank,
  readAxis,
  readChoice,
  readFlag,
  readInteger,
  readOptions,
  readShape,
} from "./arguments.ts";
import { pickAlong } from "./along-axis.ts";
import { compress } from "./masks.ts";
import { toIndices } from "./indices.ts";
import { toFactors } from "./linear-algebra.ts";
import { op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensor, toTensors } from "./promotion.ts";
import { type ArgOptions, max } from "./reductions.ts";
import { type AxisOptions, flatten } from "./shapes.ts";

/** The options of `sort` and `argsort`. */
export interface SortOptions extends AxisOptions {
  /** Puts the greatest first. */
  readonly descending?: boolean;
}

/** A run-time length cannot move to the last axis: sort all the elements, and then stably by their columns. */
function orderOfRows(x: Tensor, descending: boolean): Tensor {
  const row = x.shape.slice(1);
  const [width, length] = [sizeOf(row), p.extent(x, 0)];
  const byValue = apply({ op: "argsort", descending }, [flatten(x)]);
  const byColumn = apply({ op: "argsort", descending: false }, [p.rem(byValue, width)]);
  const ranks = p.reshape(p.iota(length), [DYNAMIC, ...row.map(() => 1)]);
  const places = p.add(ranks, p.mul(p.reshape(p.iota(width), row), length));
  return p.div(p.gather(byValue, p.gather(byColumn, places, 0), 0), width);
}

function orderAlong(x: Tensor, axis: number, descending: boolean): Tensor {
  const [keys, last] = [p.stopGradient(x), x.shape.length - 1];
  if (axis < last && x.shape[axis] === DYNAMIC) return orderOfRows(keys, descending);
  return p.moveAxis(apply({ op: "argsort", descending }, [p.moveAxis(keys, axis, last)]), last, axis);
}

/** The int32 positions that sort an axis: the last unless given. */
export const argsort = op("argsort", (x: TensorLike, options?: SortOptions): Tensor => {
  const { axis = -1, descending } = readOptions(options, ["axis", "descending"]);
  const value = toTensor(x);
  return orderAlong(value, readAxis(axis, value.shape), readFlag("descending", descending));
});

/** The elements in order along an axis: the last unless given. */
export const sort = op("sort", (x: TensorLike, options?: SortOptions): Tensor => {
  const value = toTensor(x);
  const order = argsort(value, options);
  return pickAlong(value, order, readAxis(options?.axis ?? -1, value.shape));
});

/** Below this, sorting a whole row is as quick as choosing among its blocks. */
const LEAST_BLOCK = 8;

/** The first `count` positions of `orderAlong`. */
function leadersAlong(x: Tensor, axis: number, count: number, descending: boolean): Tensor {
  const [size, last] = [x.shape[axis], x.shape.length - 1];
  if (size === DYNAMIC) return p.gather(orderAlong(x, axis, descending), p.iota(count), 0);
  const width = count === 0 || x.dtype === "bool" ? 0 : 2 ** Math.floor(Math.log2(size / count) / 2);
  if (width < LEAST_BLOCK) return p.narrow(orderAlong(x, axis, descending), axis, 0, count);

  // The leaders lie in the `count` blocks whose own leaders are best, so only those blocks are sorted.
  const keys = p.moveAxis(p.stopGradient(x), axis, last);
  const [outer, blockCount] = [keys.shape.slice(0, -1), Math.ceil(size / width)];
  const [least, greatest] = isFloat(x.dtype) ? [-Infinity, NaN] : rangeOf(x.dtype);
  const widths = keys.shape.map((_, at) => [0, at === last ? blockCount * width - size : 0] as const);
  const blocks = p.reshape(p.pad(keys, widths, descending ? least : greatest), [...outer, blockCount, width]);
  const leaders = descending ? p.reduce(blocks, "max", [last + 1]) : leastOfRows(blocks);
  const best = p.narrow(orderAlong(leaders, last, descending), last, 0, count);
  // In their first order, so that ties go to the earlier position.
  const chosen = sort(best);
  const candidates = p.reshape(p.gather(blocks, chosen, last, last), [...outer, count * width]);
  const winners = p.narrow(orderAlong(candidates, last, descending), last, 0, count);
  const starts = p.mul(p.gather(chosen, p.div(winners, width), last, last), width);
  return p.moveAxis(p.add(starts, p.rem(winners, width)), last, axis);
}

/** What an ascending sort of the last axis would put first: NaN only where there is nothing else. */
function leastOfRows(x: Tensor): Tensor {
  const axes = [x.shape.length - 1];
  if (!isFloat(x.dtype)) return p.reduce(x, "min", axes);
  const isNumber = p.eq(x, x);
  return p.select(
    p.reduce(isNumber, "max", axes),
    p.reduce(p.select(isNumber, x, Infinity), "min", axes),
    NaN,
  );
}

/** The options of `topK`. */
export interface TopKOptions extends AxisOptions {
  /** False for the k least elements. */
  readonly largest?: boolean;
}

/** The k greatest elements along an axis, the last unless given, from the greatest down, and their positions. */
export const topK = op(
  "topK",
  (x: TensorLike, k: number, options?: TopKOptions): { values: Tensor; indices: Tensor } => {
    const given = readOptions(options, ["axis", "largest"]);
    const value = toTensor(x);
    const axis = readAxis(given.axis ?? -1, value.shape);
    const [count, size] = [readInteger("k", k, 0), value.shape[axis]];
    if (size !== DYNAMIC && count > size) {
      throw opError(
        ArgumentError,
        `k is ${count}, but axis ${axis} of ${formatShape(value.shape)} is shorter.`,
        `Give ${size} at most.`,
      );
    }
    const indices = leadersAlong(value, axis, count, readFlag("largest", given.largest, true));
    return { values: pickAlong(value, indices, axis), indices };
  },
);

/** The middle element, or the mean of the middle two. With no axis, that of the whole tensor. NaN wins. */
export const median = op("median", (x: TensorLike, options?: ArgOptions): Tensor => {
  const { axis, keepDims } = readOptions(options, ["axis", "keepDims"]);
  const whole = toFloat(x);
  const value = axis === undefined ? flatten(whole) : whole;
  const along = readAxis(axis ?? 0, value.shape);
  const greatest = p.stopGradient(max(whole, { axis, keepDims }));
  const [sorted, count] = [sort(value, { axis: along }), toIndices(p.extent(value, along))];
  const [low, high] = [p.sub(count, 1), count].map((twice) => p.gather(sorted, p.div(twice, 2), along));
  const middle = p.reshape(p.add(p.mul(low, 0.5), p.mul(high, 0.5)), greatest.shape);
  return p.select(p.eq(greatest, greatest), middle, greatest);
});

/** The distinct elements, in order, with NaN once. Under `jit`, their number is a run-time length. */
export const unique = op("unique", (x: TensorLike): Tensor => {
  const sorted = sort(flatten(x));
  const positions = p.iota(p.extent(sorted, 0));
  const before = p.gather(sorted, p.max(p.sub(positions, 1), 0), 0);
  const isNew = p.and(p.not(p.eq(sorted, before)), p.eq(before, before));
  return compress(sorted, p.or(isNew, p.eq(positions, 0)));
});

/** The options of `searchSorted`. */
export interface SearchOptions {
  /** Whether a value goes before the elements that equal it ("left", unless given) or after them. */
  readonly side?: "left" | "right";
}

/** For each value, the int32 position at which it would go into a sorted vector. */
export const searchSorted = op(
  "searchSorted",
  (sorted: TensorLike, values: TensorLike, options?: SearchOptions) => {
    const side = readChoice("the side", readOptions(options, ["side"]).side ?? "left", ["left", "right"]);
    const [table, wanted] = toTensors([sorted, values]).map(p.stopGradient);
    checkRank("the sorted tensor", table, 1, 1);
    const length = p.extent(table, 0);
    const precedes = (a: Tensor, b: Tensor): Tensor => p.and(p.eq(a, a), p.not(p.le(b, a)));
    // A spare element keeps the lookups in range when the vector is empty.
    const padded = p.concat([table, toTensor([0], table.dtype)], 0);
    let passed = p.broadcast(toIndices(0), wanted.shape, wanted);
    // A binary search, which settles one bit of the answer at each step.
    for (let bit = isTensor(length) ? 30 : 31 - Math.clz32(length); bit >= 0; bit--) {
      const trial = p.add(passed, 2 ** bit);
      const element = p.gather(padded, p.min(p.sub(trial, 1), length), 0);
      const goesAfter = side === "left" ? precedes(element, wanted) : p.not(precedes(wanted, element));
      passed = p.select(p.and(goesAfter, p.le(trial, length)), trial, passed);
    }
    return passed;
  },
);

/** The options of `bincount`. */
export interface BincountOptions {
  /** What each index adds to its bin: 1 unless given. */
  readonly weights?: TensorLike;
}

/** How often each of `0` to `length - 1` occurs. Any other index is an error. */
export const bincount = op(
  "bincount",
  (indices: TensorLike, length: number, options?: BincountOptions): Tensor => {
    const { weights } = readOptions(options, ["weights"]);
    const positions = toIndices(indices);
    const amounts = weights === undefined ? toIndices(1) : toFactors([weights])[0];
    const bins = p.broadcast(toTensor(0, amounts.dtype), readShape([length]));
    const inputs = [bins, positions, p.broadcast(amounts, positions.shape, positions)];
    return apply({ op: "scatter", combine: "add", axis: 0, batchDims: 0 }, inputs);
  },
);
