// Pooling. Windows that tile the image are a reshape and a reduction. Others are combined from shifted slices,
// one axis at a time.
import { ARRAY_CLASS, type Pair, rangeOf } from "@weft/core";
import { constant, type Tensor } from "../runtime/index.ts";
import { readFlag, readOptions } from "./arguments.ts";
import { mismatch, op } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toNumeric } from "./promotion.ts";
import {
  asImage,
  type Dimensions,
  fromImage,
  type Padding,
  type PerAxis,
  readPadding,
  readPair,
  samePadding,
} from "./windows.ts";

/** The options of pooling. */
export interface PoolOptions {
  /** The size of the window: 2 unless given. */
  readonly size?: PerAxis;
  /** The size unless given. */
  readonly stride?: PerAxis;
  /** "valid" unless given. */
  readonly padding?: Padding;
}

/** The options of average pooling. */
export interface AvgPoolOptions extends PoolOptions {
  /** Whether padding counts as zeros in the average, as in PyTorch. */
  readonly countPadding?: boolean;
}

interface Pooling {
  readonly image: Tensor;
  readonly size: Pair;
  readonly stride: Pair;
  readonly padding: readonly [Pair, Pair];
  /** The number of windows, down and across. */
  readonly counts: readonly number[];
}

function setUp(x: Tensor, options: PoolOptions, dimensions: Dimensions): Pooling {
  const image = asImage(x, dimensions);
  const size = readPair("the size", options.size ?? 2, dimensions);
  const stride = options.stride === undefined ? size : readPair("the stride", options.stride, dimensions);
  const padding = readPadding(options.padding ?? "valid", dimensions, (axis) =>
    samePadding(image.shape[axis + 1], size[axis], stride[axis]),
  );
  const counts = padding.map(([before, after], axis) => {
    const room = before + image.shape[axis + 1] + after - size[axis];
    if (room >= 0 && Math.max(before, after) < size[axis]) return Math.floor(room / stride[axis]) + 1;
    throw mismatch(
      x.shape,
      size.slice(-dimensions),
      "of the input and the window do not fit",
      "The window must fit the padded input, and be larger than the padding.",
    );
  });
  return { image, size, stride, padding, counts };
}

function pool({ image, size, stride, padding, counts }: Pooling, reducer: "max" | "sum"): Tensor {
  const padded = p.pad(image, [[0, 0], ...padding, [0, 0]], reducer === "max" ? rangeOf(image.dtype)[0] : 0);
  const [batch, , , channels] = image.shape;
  if (counts.every((count, axis) => count === 1 || stride[axis] === size[axis])) {
    const tiled = p.slice(
      padded,
      [0, 0, 0, 0],
      [1, 1, 1, 1],
      [batch, counts[0] * size[0], counts[1] * size[1], channels],
    );
    return p.reduce(
      p.reshape(tiled, [batch, counts[0], size[0], counts[1], size[1], channels]),
      reducer,
      [2, 4],
    );
  }
  return counts.reduce<Tensor>((partial, count, axis) => {
    const shifts = Array.from({ length: size[axis] }, (_, at) =>
      p.narrow(partial, axis + 1, at, count, stride[axis]),
    );
    return shifts.reduce((a, b) => (reducer === "max" ? p.max(a, b) : p.add(a, b)));
  }, padded);
}

function maxPool(name: string, dimensions: Dimensions): (x: TensorLike, options?: PoolOptions) => Tensor {
  return op(name, (x: TensorLike, options?: PoolOptions) => {
    const given = readOptions(options, ["size", "stride", "padding"]);
    return fromImage(pool(setUp(toNumeric(x), given, dimensions), "max"), dimensions);
  });
}

/** How many elements of the image itself are in each window, as `[down, across, 1]`. */
function coverage({ image, size, stride, padding, counts }: Pooling): Tensor {
  const [down, across] = counts.map((count, axis) =>
    Array.from({ length: count }, (_, at) => {
      const start = at * stride[axis] - padding[axis][0];
      return Math.min(start + size[axis], image.shape[axis + 1]) - Math.max(start, 0);
    }),
  );
  const data = new ARRAY_CLASS[image.dtype](down.flatMap((rows) => across.map((columns) => rows * columns)));
  return constant({ dtype: image.dtype, shape: [...counts, 1], data });
}

function avgPool(name: string, dimensions: Dimensions): (x: TensorLike, options?: AvgPoolOptions) => Tensor {
  return op(name, (x: TensorLike, options?: AvgPoolOptions) => {
    const given = readOptions(options, ["size", "stride", "padding", "countPadding"]);
    const pooling = setUp(toFloat(x), given, dimensions);
    const isUniform =
      readFlag("countPadding", given.countPadding) || pooling.padding.flat().every((end) => end === 0);
    const divisor = isUniform ? pooling.size[0] * pooling.size[1] : coverage(pooling);
    return fromImage(p.div(pool(pooling, "sum"), divisor), dimensions);
  });
}

/** The greatest element of each window of `[batch, length, channels]`. */
export const maxPool1d = maxPool("maxPool1d", 1);
/** The greatest element of each window of `[batch, height, width, channels]`. */
export const maxPool2d = maxPool("maxPool2d", 2);
/** The mean of each window of `[batch, length, channels]`. */
export const avgPool1d = avgPool("avgPool1d", 1);
/** The mean of each window of `[batch, height, width, channels]`. */
export const avgPool2d = avgPool("avgPool2d", 2);
