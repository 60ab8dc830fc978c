// Sorting and what follows from it. Sorts are stable, and NaN is the greatest.
import { ArgumentError, DYNAMIC, formatShape } from "@weft/core";
import { apply, isTensor, type Tensor } from "../runtime/index.ts";
import {
  checkRank,
  fixedSize,
  readAxis,
  readChoice,
  readFlag,
  readInteger,
  readOptions,
  readShape,
} from "./arguments.ts";
import { compress } from "./indexing.ts";
import { toIndices } from "./indices.ts";
import { toFactors } from "./linear-algebra.ts";
import { op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensor, toTensors } from "./promotion.ts";
import { type ArgOptions, max } from "./reductions.ts";
import { type AxisOptions, flatten } from "./shapes.ts";

export interface SortOptions extends AxisOptions {
  readonly descending?: boolean;
}

interface Sorted {
  /** The tensor and its sorting positions, both with the axis moved to the end. */
  readonly lines: Tensor;
  readonly order: Tensor;
  readonly axis: number;
  readonly last: number;
}

function sortLines(x: TensorLike, givenAxis: number | undefined, descending: boolean): Sorted {
  const value = toTensor(x);
  const [axis, last] = [readAxis(givenAxis ?? -1, value.shape), value.shape.length - 1];
  if (axis !== last) fixedSize(value, axis);
  const lines = p.moveAxis(value, axis, last);
  return { lines, order: apply({ op: "argsort", descending }, [p.stopGradient(lines)]), axis, last };
}

function sortWith(x: TensorLike, options: SortOptions | undefined): Sorted {
  const { axis, descending } = readOptions(options, ["axis", "descending"]);
  return sortLines(x, axis, readFlag("descending", descending));
}

/** The elements in order along an axis: the last unless given. */
export const sort = op("sort", (x: TensorLike, options?: SortOptions): Tensor => {
  const { lines, order, axis, last } = sortWith(x, options);
  return p.moveAxis(p.gather(lines, order, last, last), last, axis);
});

/** The int32 positions that sort an axis: the last unless given. */
export const argsort = op("argsort", (x: TensorLike, options?: SortOptions): Tensor => {
  const { order, axis, last } = sortWith(x, options);
  return p.moveAxis(order, last, axis);
});

export interface TopKOptions extends AxisOptions {
  /** False for the k least elements. */
  readonly largest?: boolean;
}

/** The k greatest elements along an axis, the last unless given, from the greatest down, and their positions. */
export const topK = op(
  "topK",
  (x: TensorLike, k: number, options?: TopKOptions): { values: Tensor; indices: Tensor } => {
    const given = readOptions(options, ["axis", "largest"]);
    const { lines, order, axis, last } = sortLines(x, given.axis, readFlag("largest", given.largest, true));
    const [count, size] = [readInteger("k", k, 0), lines.shape[last]];
    if (size !== DYNAMIC && count > size) {
      const shape = formatShape(p.moveAxis(lines, last, axis).shape);
      throw opError(
        ArgumentError,
        `k is ${count}, but axis ${axis} of ${shape} is shorter.`,
        `Give ${size} at most.`,
      );
    }
    const best = size === DYNAMIC ? p.gather(order, p.iota(count), 0) : p.narrow(order, last, 0, count);
    return {
      values: p.moveAxis(p.gather(lines, best, last, last), last, axis),
      indices: p.moveAxis(best, last, axis),
    };
  },
);

/** The middle element, or the mean of the middle two. With no axis, that of the whole tensor. NaN wins. */
export const median = op("median", (x: TensorLike, options?: ArgOptions): Tensor => {
  const { axis, keepDims } = readOptions(options, ["axis", "keepDims"]);
  const whole = toFloat(x);
  const greatest = p.stopGradient(max(whole, { axis, keepDims }));
  const { lines, order, last } = sortLines(axis === undefined ? flatten(whole) : whole, axis, false);
  const count = toIndices(p.extent(lines, last));
  const [low, high] = [p.sub(count, 1), count].map((twice) =>
    p.gather(lines, p.gather(order, p.div(twice, 2), last), last, last),
  );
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
