// Kernels that move elements to places which their attributes fix.
import { backend_util, slice_util, util } from "@tensorflow/tfjs-core";
import type * as tf from "@tensorflow/tfjs-core";
import { DTypeError, formatShape, type Shape, ShapeError, sizeOf } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { axesOf, filled, frame, indexTable, positionsAlong, tabulate } from "./arrays.ts";
import type { Kernels } from "./kernel.ts";

/** The kernels that change at most the shape. Outside a trace, their result shares the storage of their input. */
export const VIEWS: Readonly<Record<string, (shape: number[], attributes: never) => number[]>> = {
  Identity: (shape) => shape,
  Reshape(shape, attributes: tf.ReshapeAttrs) {
    const wanted = util.inferFromImplicitShape(attributes.shape, sizeOf(shape));
    if (sizeOf(wanted) === sizeOf(shape)) return wanted;
    throw new ShapeError(`reshape: ${formatShape(shape)} and ${formatShape(wanted)} differ in size.`, {
      fix: "The new shape and the old must have the same number of elements.",
    });
  },
  ExpandDims(shape, { dim }: tf.ExpandDimsAttrs) {
    const [axis] = axesOf(dim, [...shape, 1]);
    return shape.toSpliced(axis, 0, 1);
  },
};

/** What the slicing rules of TensorFlow.js read of a tensor. */
export const infoOf = (x: Tensor): tf.Tensor => ({ shape: [...x.shape], rank: x.shape.length }) as tf.Tensor;

const unitSteps = (shape: Shape): number[] => shape.map(() => 1);

function concatenate(parts: readonly Tensor[], axis: number): Tensor {
  const full = parts.filter((part) => sizeOf(part.shape) > 0).map((part) => p.cast(part, parts[0].dtype));
  if (full.length > 0) return full.length === 1 ? full[0] : p.concat(full, axis);
  const shapes = parts.map(({ shape }) => [...shape]);
  return filled(backend_util.computeOutShape(shapes, axis), 0, parts[0].dtype);
}

function reverse(x: Tensor, axes: readonly number[]): Tensor {
  if (sizeOf(x.shape) === 0) return x;
  const start = x.shape.map((size, axis) => (axes.includes(axis) ? size - 1 : 0));
  const steps = x.shape.map((_, axis) => (axes.includes(axis) ? -1 : 1));
  return p.slice(x, start, steps, x.shape);
}

/** Reshapes, permutes and reshapes again. */
function regroup(x: Tensor, split: Shape, permutation: readonly number[], joined: Shape): Tensor {
  return p.reshape(p.transpose(p.reshape(x, split), permutation), joined);
}

function regroupBlocks(x: Tensor, blockShape: number[], isToSpace: boolean): Tensor {
  const [shape, count] = [[...x.shape], sizeOf(blockShape)];
  const split = backend_util.getReshaped(shape, blockShape, count, isToSpace);
  const permutation = backend_util.getPermuted(split.length, blockShape.length, isToSpace);
  return regroup(
    x,
    split,
    permutation,
    backend_util.getReshapedPermuted(shape, blockShape, count, isToSpace),
  );
}

/** Widths for the axes after the batch, as widths for all. */
function afterBatch(shape: Shape, widths: number[][], sign: 1 | -1): [number, number][] {
  return shape.map((_, axis) => {
    const [before, after] = widths[axis - 1] ?? [0, 0];
    return [sign * before, sign * after];
  });
}

export const SHAPES: Kernels = {
  BatchToSpaceND({ x }, { blockShape, crops }: tf.BatchToSpaceNDAttrs) {
    const whole = regroupBlocks(x, blockShape, true);
    return frame(whole, afterBatch(whole.shape, crops, -1), 0);
  },
  Concat(inputs, attributes: tf.ConcatAttrs) {
    const parts = Object.values(inputs);
    const [axis] = axesOf(attributes.axis, parts[0].shape);
    const shapes = parts.map(({ shape }) => [...shape]);
    backend_util.assertParamsConsistent(shapes, axis);
    return concatenate(parts, axis);
  },
  DepthToSpace({ x }, { blockSize: block, dataFormat }: tf.DepthToSpaceAttrs) {
    const isChannelsFirst = dataFormat === "NCHW";
    const image = isChannelsFirst ? p.moveAxis(x, 1, 3) : x;
    const [batch, height, width, channels] = image.shape;
    const depth = channels / block ** 2;
    const split = [batch, height, width, block, block, depth];
    const spread = regroup(image, split, [0, 1, 3, 2, 4, 5], [batch, height * block, width * block, depth]);
    return isChannelsFirst ? p.moveAxis(spread, 3, 1) : spread;
  },
  Diag({ x }) {
    const square = [sizeOf(x.shape), sizeOf(x.shape)];
    const isDiagonal = p.eq(positionsAlong(square, 0), positionsAlong(square, 1));
    return p.reshape(p.select(isDiagonal, p.reshape(x, [square[0]]), 0), [...x.shape, ...x.shape]);
  },
  FlipLeftRight: ({ image }) => reverse(image, [2]),
  MirrorPad({ x }, { paddings, mode }: tf.MirrorPadAttrs) {
    const repeatsEdge = Number(mode === "symmetric");
    return paddings.reduce((padded, [before, after], axis) => {
      const last = x.shape[axis] - 1;
      const sources = tabulate(before + last + 1 + after, (position) => {
        const at = position - before;
        return at < 0 ? -at - repeatsEdge : at > last ? 2 * last - at + repeatsEdge : at;
      });
      return before + after === 0 ? padded : p.gather(padded, indexTable(sources), axis);
    }, x);
  },
  Pack(inputs, { axis: given }: tf.PackAttrs) {
    const parts = Object.values(inputs);
    const [first] = parts;
    for (const { shape, dtype } of parts) {
      util.assertShapesMatch([...first.shape], [...shape], "stack: ");
      if (dtype === first.dtype) continue;
      throw new DTypeError(`stack: the tensors must have one dtype, but have ${first.dtype} and ${dtype}.`, {
        fix: "Cast them first.",
      });
    }
    const [axis] = axesOf(given, [...first.shape, 1]);
    const rows = parts.map((part) => p.reshape(part, first.shape.toSpliced(axis, 0, 1)));
    return concatenate(rows, axis);
  },
  PadV2: ({ x }, { paddings, constantValue }: tf.PadV2Attrs) => frame(x, paddings, Number(constantValue)),
  Reverse: ({ x }, { dims }: tf.ReverseAttrs) => reverse(x, axesOf(dims, x.shape)),
  Slice({ x }, attributes: tf.SliceAttrs) {
    const [begin, size] = slice_util.parseSliceParams(infoOf(x), attributes.begin, attributes.size);
    slice_util.assertParamsValid(infoOf(x), begin, size);
    return p.slice(x, begin, unitSteps(size), size);
  },
  SpaceToBatchND: ({ x }, { blockShape, paddings }: tf.SpaceToBatchNDAttrs) =>
    regroupBlocks(frame(x, afterBatch(x.shape, paddings, 1), 0), blockShape, false),
  SplitV({ x }, attributes: tf.SplitVAttrs) {
    const [axis] = axesOf(attributes.axis, x.shape);
    let end = 0;
    return backend_util
      .prepareSplitSize(infoOf(x), attributes.numOrSizeSplits, axis)
      .map((size) => p.narrow(x, axis, (end += size) - size, size));
  },
  StridedSlice({ x }, a: tf.StridedSliceAttrs) {
    const masks = [a.beginMask, a.endMask, a.ellipsisMask, a.newAxisMask, a.shrinkAxisMask] as const;
    const { finalShape, begin, end, strides } = slice_util.sliceInfo(
      [...x.shape],
      a.begin,
      a.end,
      a.strides,
      ...masks,
    );
    if (sizeOf(finalShape) === 0) return filled(finalShape, 0, x.dtype);
    // An axis that is dropped ends one past its start, whatever its stride.
    const sizes = begin.map((start, axis) => Math.max(Math.ceil((end[axis] - start) / strides[axis]), 1));
    return p.reshape(p.slice(x, begin, strides, sizes), finalShape);
  },
  Tile({ x }, { reps }: tf.TileAttrs) {
    const spaced = p.reshape(
      x,
      x.shape.flatMap((size) => [1, size]),
    );
    const repeated = p.broadcast(
      spaced,
      x.shape.flatMap((size, axis) => [reps[axis], size]),
    );
    return p.reshape(
      repeated,
      x.shape.map((size, axis) => size * reps[axis]),
    );
  },
  Transpose: ({ x }, { perm }: tf.TransposeAttrs) => p.transpose(x, perm),
  Unpack({ value }, attributes: tf.UnpackAttrs) {
    const [axis] = axesOf(attributes.axis, value.shape);
    return Array.from({ length: value.shape[axis] }, (_, at) =>
      p.reshape(p.narrow(value, axis, at, 1), value.shape.toSpliced(axis, 1)),
    );
  },
};
