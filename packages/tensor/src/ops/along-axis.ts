// Indexing in which each line along an axis has indices of its own.
import { sizeOf } from "@weft/core";
import type { Tensor } from "../runtime/index.ts";
import { shapesAgree } from "./agreement.ts";
import { readAxis, readOptions } from "./arguments.ts";
import { readScatterOptions, scatterInto, type ScatterOptions } from "./indexing.ts";
import { toPositions } from "./indices.ts";
import { mismatch, op } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toTensor } from "./promotion.ts";
import { type AxisOptions, mergeAxes } from "./shapes.ts";

/** Indices of x's rank, as positions that are stretched over its other axes. */
function positionsAlong(x: Tensor, indices: TensorLike, axis: number): Tensor {
  const positions = toPositions(indices, p.extent(x, axis));
  const shape = x.shape.with(axis, positions.shape[axis]);
  const stretched = positions.shape.map((size, at) => (size === 1 ? shape[at] : size));
  if (shapesAgree(x.shape, stretched, axis)) return p.broadcast(positions, shape, axis === 0 ? positions : x);
  throw mismatch(
    x.shape,
    positions.shape,
    `differ beside axis ${axis}`,
    "Give indices of the tensor's rank, with its sizes or 1 on all other axes.",
  );
}

/** `gather` and `scatter` keep in step only the axes before theirs. Those after it are merged into it. */
function withLaterAxes(x: Tensor, positions: Tensor, axis: number): [Tensor, Tensor] {
  const later = x.shape.slice(axis + 1);
  if (later.length === 0) return [x, positions];
  // Once the axes are merged, a position past the end could wrap round to one that is in range.
  const rows = p.gather(p.iota(p.extent(x, axis)), positions, 0);
  const merged = p.add(p.mul(rows, sizeOf(later)), p.reshape(p.iota(sizeOf(later)), later));
  return [p.reshape(x, mergeAxes(x.shape, axis, x.shape.length)), merged];
}

/** `takeAlongAxis`, for positions that already have the tensor's other sizes. */
export function pickAlong(x: Tensor, positions: Tensor, axis: number): Tensor {
  return p.gather(...withLaterAxes(x, positions, axis), axis, axis);
}

/** For each line along an axis, the last unless given, the elements at that line's own indices. */
export const takeAlongAxis = op(
  "takeAlongAxis",
  (x: TensorLike, indices: TensorLike, options?: AxisOptions) => {
    const value = toTensor(x);
    const axis = readAxis(readOptions(options, ["axis"]).axis ?? -1, value.shape);
    return pickAlong(value, positionsAlong(value, indices, axis), axis);
  },
);

/** The mirror of `takeAlongAxis`. */
export const putAlongAxis = op(
  "putAlongAxis",
  (x: TensorLike, indices: TensorLike, updates: TensorLike, options?: ScatterOptions): Tensor => {
    const { axis: given = -1, combine } = readScatterOptions(options);
    const value = toTensor(x);
    const axis = readAxis(given, value.shape);
    const [lines, positions] = withLaterAxes(value, positionsAlong(value, indices, axis), axis);
    return p.reshape(scatterInto(lines, positions, updates, { axis, batchDims: axis, combine }), value.shape);
  },
);
