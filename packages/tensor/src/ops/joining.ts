// Joins tensors, takes them apart, and repeats or pads them.
import { ArgumentError, DYNAMIC, formatShape, isDynamic, type Shape, ShapeError } from "@weft/core";
import { constant, stackedList, type Tensor } from "../runtime/index.ts";
import {
  checkRank,
  fixedSize,
  readAxis,
  readChoice,
  readInteger,
  readList,
  readOptions,
  readShape,
} from "./arguments.ts";
import { op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { stackRows, type TensorLike, toTensor, toTensors } from "./promotion.ts";
import { type AxisOptions, flatten, mergeAxes, type Tuple } from "./shapes.ts";

/** Joins tensors along an axis that they have: the first unless given. */
export const concat = op("concat", (xs: readonly TensorLike[], options?: AxisOptions): Tensor => {
  const { axis = 0 } = readOptions(options, ["axis"]);
  const stacked = stackedList(xs);
  if (stacked) {
    const along = readAxis(axis, stacked.shape.slice(1));
    const rows = p.moveAxis(stacked, 0, along);
    return p.reshape(rows, mergeAxes(rows.shape, along, along + 2));
  }
  const parts = toTensors(readList("the tensors", xs));
  if (parts.length === 0) {
    throw opError(
      ArgumentError,
      "there are no tensors to join.",
      "Give at least one, so that the shape is known.",
    );
  }
  return p.concat(parts, readAxis(axis, parts[0].shape));
});

/** Joins tensors of one shape along a new axis: the first unless given. An empty array gives an empty vector. */
export const stack = op("stack", (xs: readonly TensorLike[], options?: AxisOptions): Tensor => {
  const { axis = 0 } = readOptions(options, ["axis"]);
  const stacked = stackedList(xs);
  if (stacked) return p.moveAxis(stacked, 0, readAxis(axis, stacked.shape));
  const rows = toTensors(readList("the tensors", xs));
  return rows.length === 0 ? toTensor([]) : stackRows(rows, readAxis(axis, rows[0].shape, 1));
});

export interface Split {
  <Count extends number>(x: TensorLike, parts: Count, options?: AxisOptions): Tuple<Tensor, Count>;
  <const Sizes extends readonly number[]>(
    x: TensorLike,
    sizes: Sizes,
    options?: AxisOptions,
  ): { -readonly [At in keyof Sizes]: Tensor };
}

export interface SplitMethod {
  <Count extends number>(parts: Count, options?: AxisOptions): Tuple<Tensor, Count>;
  <const Sizes extends readonly number[]>(
    sizes: Sizes,
    options?: AxisOptions,
  ): { -readonly [At in keyof Sizes]: Tensor };
}

function partSizes(parts: number | readonly number[], shape: Shape, axis: number): number[] {
  const total = shape[axis];
  const problem = `axis ${axis} of ${formatShape(shape)} does not split into`;
  if (!Array.isArray(parts)) {
    const count = readInteger("the number of parts", parts, 1);
    if (total % count === 0) return Array<number>(count).fill(total / count);
    throw opError(ShapeError, `${problem} ${count} equal parts.`, "Give the size of each part in an array.");
  }
  const given = parts.map((size) => readInteger("a size", size, -1));
  const rest = given.reduce((left, size) => left - Math.max(size, 0), total);
  const open = given.filter((size) => size === -1).length;
  if (open === 0 ? rest === 0 : open === 1 && rest >= 0)
    return given.map((size) => (size === -1 ? rest : size));
  throw opError(
    ShapeError,
    `${problem} the sizes [${given.join(", ")}].`,
    `Give sizes that add up to ${total}. One may be -1.`,
  );
}

/** Cuts an axis, the first unless given, into a number of equal parts, or into parts of the given sizes. */
export const split = op(
  "split",
  (x: TensorLike, parts: number | readonly number[], options?: AxisOptions) => {
    const value = toTensor(x);
    const axis = readAxis(readOptions(options, ["axis"]).axis ?? 0, value.shape);
    fixedSize(value, axis);
    let end = 0;
    return partSizes(parts, value.shape, axis).map((size) =>
      p.narrow(value, axis, (end += size) - size, size),
    );
  },
) as Split;

/** The slices along an axis, the first unless given, without that axis. */
export const unstack = op("unstack", (x: TensorLike, options?: AxisOptions): Tensor[] => {
  const value = toTensor(x);
  const axis = readAxis(readOptions(options, ["axis"]).axis ?? 0, value.shape);
  const shape = value.shape.toSpliced(axis, 1);
  return Array.from({ length: fixedSize(value, axis) }, (_, at) =>
    p.reshape(p.narrow(value, axis, at, 1), shape),
  );
});

/** Repeats the whole tensor, `counts[i]` times along each of its last axes. */
export const tile = op("tile", (x: TensorLike, counts: readonly number[]): Tensor => {
  const value = toTensor(x);
  const given = readList("the counts", counts).map((count) => readInteger("a count", count, 0));
  const rank = Math.max(given.length, value.shape.length);
  const padded = (sizes: Shape): number[] => [...Array<number>(rank - sizes.length).fill(1), ...sizes];
  return padded(given).reduce<Tensor>(
    (tiled, count, axis) => {
      if (tiled.shape[axis] !== DYNAMIC || count === 1) return stretch(tiled, axis, axis, count);
      const length = p.extent(tiled, 0);
      return p.gather(tiled, p.rem(p.iota(p.mul(length, count)), length), 0);
    },
    p.reshape(value, padded(value.shape)),
  );
});

/** Makes `count` copies on a new axis at `at`, and merges that with its neighbour into `axis`. */
function stretch(x: Tensor, axis: number, at: number, count: number): Tensor {
  if (count === 1) return x;
  const shape = x.shape.toSpliced(at, 0, count);
  if (!isDynamic(shape)) readShape(shape);
  const copies = p.broadcast(p.reshape(x, x.shape.toSpliced(at, 0, 1)), shape);
  return p.reshape(copies, mergeAxes(shape, axis, axis + 2));
}

/** Repeats each element `count` times along an axis. With no axis, x is flattened first. */
export const repeat = op("repeat", (x: TensorLike, count: number, options?: AxisOptions): Tensor => {
  const { axis } = readOptions(options, ["axis"]);
  const value = axis === undefined ? flatten(x) : toTensor(x);
  const along = readAxis(axis ?? 0, value.shape);
  return stretch(value, along, along + 1, readInteger("the count", count, 0));
});

const PAD_MODES = ["constant", "edge", "reflect", "symmetric", "wrap"] as const;
type PadMode = (typeof PAD_MODES)[number];

/** The options of `pad`. */
export interface PadOptions {
  /** "constant" unless given. "reflect" does not repeat the edge, and "symmetric" does. */
  readonly mode?: PadMode;
  /** The constant: 0 unless given. */
  readonly value?: TensorLike;
}

export type PadWidths = number | readonly (number | readonly number[])[];

/** The element that position `at`, inside the axis or outside it, shows. */
function padSource(mode: Exclude<PadMode, "constant">, at: number, size: number): number {
  if (mode === "edge" || size === 1) return Math.max(0, Math.min(at, size - 1));
  const period = { wrap: size, symmetric: 2 * size, reflect: 2 * size - 2 }[mode];
  const phase = ((at % period) + period) % period;
  return phase < size ? phase : period - phase - (mode === "symmetric" ? 1 : 0);
}

/** A count for both ends, or `[before, after]`. */
export function readWidths(given: number | readonly number[]): [number, number] {
  const ends: readonly unknown[] = Array.isArray(given) ? given : [given, given];
  if (ends.length === 2) return [readInteger("padding", ends[0], 0), readInteger("padding", ends[1], 0)];
  throw opError(ArgumentError, `an axis has two ends to pad, not ${ends.length}.`, "Give [before, after].");
}

function padWithConstant(x: Tensor, pairs: readonly [number, number][], fill: Tensor): Tensor {
  if (!isDynamic(x.shape) || pairs[0][0] + pairs[0][1] === 0) return p.pad(x, pairs, fill);
  const rows = p.pad(x, pairs.with(0, [0, 0]), fill);
  const [before, after] = pairs[0].map((count) => p.broadcast(fill, rows.shape.with(0, count)));
  return p.concat([before, rows, after], 0);
}

/** Adds elements at the ends of the axes. `widths` is one count for all, or a count or `[before, after]` for each. */
export const pad = op("pad", (x: TensorLike, widths: PadWidths, options?: PadOptions): Tensor => {
  const { mode = "constant", value: fill = 0 } = readOptions(options, ["mode", "value"]);
  const kind = readChoice("the mode", mode, PAD_MODES);
  const [value, filler] = options?.value === undefined ? [toTensor(x), 0] : toTensors([x, fill]);
  const pairs = (Array.isArray(widths) ? widths : value.shape.map(() => widths)).map(readWidths);
  checkRank(`a tensor padded on ${pairs.length} axes`, value, pairs.length, pairs.length);
  const changed = [...pairs.keys()].filter((axis) => pairs[axis][0] + pairs[axis][1] > 0);
  readShape(pairs.map(([before, after], axis) => before + Math.abs(value.shape[axis]) + after));
  if (kind === "constant") return padWithConstant(value, pairs, toTensor(filler, value.dtype));
  return changed.reduce<Tensor>((padded, axis) => {
    const [[before, after], size] = [pairs[axis], fixedSize(value, axis)];
    if (size === 0) {
      throw opError(
        ShapeError,
        `axis ${axis} of ${formatShape(value.shape)} has no elements to repeat.`,
        "Pad it with a constant.",
      );
    }
    const data = Int32Array.from({ length: before + size + after }, (_, at) =>
      padSource(kind, at - before, size),
    );
    return p.gather(padded, constant({ dtype: "int32", shape: [data.length], data }), axis);
  }, value);
});
