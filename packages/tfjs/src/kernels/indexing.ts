// Kernels whose positions come from a tensor. One that is out of range is an error, but where TensorFlow.js
// says that it is skipped.
import { backend_util, scatter_util, util } from "@tensorflow/tfjs-core";
import type * as tf from "@tensorflow/tfjs-core";
import { IndexError, type Shape, sizeOf } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { checkValues, op, primitives as p } from "@weft/tensor/internal";
import { asNumber, axesOf, filled, indexTable, positionsAlong } from "./arrays.ts";
import type { Inputs, Kernels } from "./kernel.ts";
import { infoOf } from "./shapes.ts";

/** The last axis of `indices` holds coordinates in the first axes of `shape`. This gives their row-major positions. */
function flatPositions(indices: Tensor, count: number, rank: number, shape: Shape): Tensor {
  const sizes = shape.slice(0, rank);
  const coordinates = p.reshape(indices, [count, rank]);
  checkValues(p.and(p.le(0, coordinates), p.lt(coordinates, indexTable(sizes))), coordinates, {
    kind: IndexError,
    problem: ["the index ", ` does not index into [${shape.join(", ")}].`],
    fix: "Give each coordinate from 0 up to the size of its axis.",
  });
  const strides = indexTable(sizes.map((_, axis) => sizeOf(sizes.slice(axis + 1))));
  return p.reduce(p.mul(coordinates, strides), "sum", [1]);
}

function scatterSlices(target: Tensor, indices: Tensor, updates: Tensor, combine: "set" | "add"): Tensor {
  const shape = [...target.shape];
  if (sizeOf(shape) === 0) return target;
  const { sliceRank, numUpdates, sliceSize } = scatter_util.calculateShapes(
    infoOf(updates),
    infoOf(indices),
    shape,
  );
  const positions = flatPositions(indices, numUpdates, sliceRank, shape);
  const rows = [numUpdates, sliceSize];
  const slices = updates.shape.length === 0 ? p.broadcast(updates, rows) : p.reshape(updates, rows);
  const table = p.reshape(asNumber(target), [sizeOf(shape) / sliceSize, sliceSize]);
  return p.cast(p.reshape(p.scatter(table, positions, asNumber(slices), combine, 0), shape), target.dtype);
}

/** Adds each row of `rows` to the bin that `ids` names. A row with no bin is dropped. */
function sumIntoBins(rows: Tensor, ids: Tensor, count: number): Tensor {
  const bins = p.select(p.and(p.le(0, ids), p.lt(ids, count)), ids, count);
  const empty = filled(rows.shape.with(0, count + 1), 0, rows.dtype);
  return p.narrow(p.scatter(empty, bins, rows, "add", 0), 0, 0, count);
}

const countRows = op("bincount", ({ x, weights }: Inputs, { size, binaryOutput }: tf.DenseBincountAttrs) => {
  checkValues(p.le(0, x), x, {
    kind: IndexError,
    problem: ["x must be non-negative, but holds ", "."],
    fix: "Give bins from 0.",
  });
  const grid = x.shape.length === 2 ? x : p.reshape(x, [1, sizeOf(x.shape)]);
  const [rows, total] = [grid.shape[0], sizeOf(x.shape)];
  const ids = p.select(p.lt(grid, size), p.add(grid, p.mul(positionsAlong(grid.shape, 0), size)), -1);
  const isWeighted = sizeOf(weights.shape) > 0 && !binaryOutput;
  const amounts = isWeighted ? p.reshape(weights, [total]) : filled([total], 1, weights.dtype);
  const counts = sumIntoBins(asNumber(amounts), p.reshape(ids, [total]), rows * size);
  const shape = x.shape.length === 2 ? [rows, size] : [size];
  return p.cast(p.reshape(binaryOutput ? p.min(counts, 1) : counts, shape), weights.dtype);
});

export const INDEXING: Kernels = {
  Bincount: countRows,
  DenseBincount: countRows,
  GatherNd: op("gatherND", ({ params, indices }: Inputs) => {
    const typed = { ...infoOf(indices), dtype: indices.dtype } as tf.Tensor;
    const [shape, count, sliceSize] = backend_util.prepareAndValidate(infoOf(params), typed);
    if (count === 0) return filled(shape, 0, params.dtype);
    const positions = flatPositions(indices, count, indices.shape.at(-1) as number, params.shape);
    const table = p.reshape(params, [sizeOf(params.shape) / sliceSize, sliceSize]);
    return p.reshape(p.gather(table, positions, 0), shape);
  }),
  GatherV2({ x, indices }, attributes: tf.GatherV2Attrs) {
    const [axis] = axesOf(attributes.axis, x.shape);
    const given = attributes.batchDims ?? 0;
    // It checks the batch axes.
    backend_util.segment_util.collectGatherOpShapeInfo(infoOf(x), infoOf(indices), axis, given);
    return p.gather(x, p.cast(indices, "int32"), axis, given < 0 ? given + indices.shape.length : given);
  },
  ScatterNd: op("scatterND", ({ indices, updates }: Inputs, { shape }: tf.ScatterNdAttrs) =>
    scatterSlices(filled(shape, 0, updates.dtype), indices, updates, "add"),
  ),
  TensorScatterUpdate: op("tensorScatterUpdate", ({ tensor, indices, updates }: Inputs, _: unknown) =>
    scatterSlices(tensor, indices, updates, "set"),
  ),
  UnsortedSegmentSum({ x, segmentIds }, { numSegments }: tf.UnsortedSegmentSumAttrs) {
    const rank = segmentIds.shape.length;
    util.assertShapesMatch(x.shape.slice(0, rank), [...segmentIds.shape], "unsortedSegmentSum: ");
    const count = sizeOf(segmentIds.shape);
    const rows = p.reshape(asNumber(x), [count, ...x.shape.slice(rank)]);
    return p.cast(sumIntoBins(rows, p.reshape(segmentIds, [count]), numSegments), x.dtype);
  },
};
