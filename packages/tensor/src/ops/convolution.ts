// Convolution (cross-correlation, as everywhere in machine learning) and its transpose.
import type { Pair } from "@weft/core";
import { apply, type Tensor } from "../runtime/index.ts";
import { fixedSize, readInteger, readOptions } from "./arguments.ts";
import { mismatch, op } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensors } from "./promotion.ts";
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

/** The options of a convolution. */
export interface ConvOptions {
  /** The step between windows: 1 unless given. */
  readonly stride?: PerAxis;
  /** "valid" unless given. */
  readonly padding?: Padding;
  /** The step between a filter's taps: 1 unless given. */
  readonly dilation?: PerAxis;
  /** The number of groups of channels that are convolved apart: the channel count, for a depthwise one. */
  readonly groups?: number;
}

/** Those of the convolution that is transposed, and one more. */
export interface ConvTransposeOptions extends ConvOptions {
  /** Extra size at the end of each axis, less than the stride: several sizes convolve to the same one. */
  readonly outputPadding?: PerAxis;
}

interface Setup {
  readonly image: Tensor;
  readonly filter: Tensor;
  readonly stride: Pair;
  readonly dilation: Pair;
  readonly groups: number;
  /** How many elements the dilated filter covers. */
  readonly reach: readonly number[];
  /** An error with the shapes as the user gave them. */
  misfit(why: string, fix: string): Error;
}

function setUp(x: TensorLike, w: TensorLike, options: ConvOptions, dimensions: Dimensions): Setup {
  const [input, weights] = toTensors([x, w]).map(toFloat);
  const misfit = (why: string, fix: string): Error => mismatch(input.shape, weights.shape, why, fix);
  if (input.shape.length !== dimensions + 2 || weights.shape.length !== dimensions + 2) {
    const axes = dimensions === 1 ? "length" : "height, width";
    throw misfit(
      `must both have ${dimensions + 2} axes`,
      `The input is [batch, ${axes}, channels], and the filter [${axes}, inputs, outputs].`,
    );
  }
  fixedSize(weights, 0);
  const filter = dimensions === 1 ? p.reshape(weights, [1, ...weights.shape]) : weights;
  const dilation = readPair("the dilation", options.dilation ?? 1, dimensions);
  return {
    image: asImage(input, dimensions),
    filter,
    stride: readPair("the stride", options.stride ?? 1, dimensions),
    dilation,
    groups: readInteger("groups", options.groups ?? 1, 1),
    reach: dilation.map((gap, axis) => (filter.shape[axis] - 1) * gap + 1),
    misfit,
  };
}

function convolution(
  name: string,
  dimensions: Dimensions,
): (x: TensorLike, filter: TensorLike, options?: ConvOptions) => Tensor {
  return op(name, (x: TensorLike, w: TensorLike, options?: ConvOptions) => {
    const given = readOptions(options, ["stride", "padding", "dilation", "groups"]);
    const { image, filter, stride, dilation, groups, reach, misfit } = setUp(x, w, given, dimensions);
    if (image.shape[3] !== filter.shape[2] * groups || filter.shape[3] % groups !== 0) {
      throw misfit(
        "disagree on the channels",
        groups === 1
          ? "The input's last axis must equal the filter's last but one."
          : `The input's last axis must be ${groups} times the filter's last but one, and the filter's last a multiple of ${groups}.`,
      );
    }
    const padding = readPadding(given.padding ?? "valid", dimensions, (axis) =>
      samePadding(image.shape[axis + 1], reach[axis], stride[axis]),
    );
    if (padding.some(([before, after], axis) => reach[axis] > before + image.shape[axis + 1] + after)) {
      throw misfit("leave the filter no place on the input", "Pad the input, or use a smaller filter.");
    }
    return fromImage(
      apply({ op: "conv", window: { stride, dilation, padding, groups } }, [image, filter]),
      dimensions,
    );
  });
}

/** Convolves `[batch, length, channels]` with a filter `[length, channels / groups, outputs]`. */
export const conv1d = convolution("conv1d", 1);
/** Convolves `[batch, height, width, channels]` with a filter `[height, width, channels / groups, outputs]`. */
export const conv2d = convolution("conv2d", 2);

function transposed(
  name: string,
  dimensions: Dimensions,
): (x: TensorLike, filter: TensorLike, options?: ConvTransposeOptions) => Tensor {
  return op(name, (x: TensorLike, w: TensorLike, options?: ConvTransposeOptions) => {
    const given = readOptions(options, ["stride", "padding", "dilation", "groups", "outputPadding"]);
    const { image, filter, stride, dilation, groups, reach, misfit } = setUp(x, w, given, dimensions);
    if (image.shape[3] !== filter.shape[3] || filter.shape[3] % groups !== 0) {
      throw misfit(
        "disagree on the channels",
        "The filter ends in [outputs / groups, inputs]: its last axis must equal the input's, and be a multiple of groups.",
      );
    }
    const extra = readPair("outputPadding", given.outputPadding ?? 0, dimensions, 0);
    const padding = readPadding(given.padding ?? "valid", dimensions, (axis) => reach[axis] - stride[axis]);
    const [height, width] = padding.map(([before, after], axis) => {
      const length = image.shape[axis + 1];
      const covered = (length - 1) * stride[axis] + reach[axis] - before - after;
      const size = (given.padding === "same" ? length * stride[axis] : covered) + extra[axis];
      if (length >= 1 && size >= 0 && size - covered < stride[axis]) return size;
      throw misfit(
        "give no output size with this padding",
        "Pad by less than the output's size, and keep outputPadding below the stride.",
      );
    });
    const window = { stride, dilation, padding, groups };
    return fromImage(apply({ op: "convInput", window, size: [height, width] }, [image, filter]), dimensions);
  });
}

/** The transpose of `conv1d` with the same filter and options, so the filter is `[length, outputs / groups, channels]`. */
export const convTranspose1d = transposed("convTranspose1d", 1);
/** The transpose of `conv2d`: the filter is `[height, width, outputs / groups, channels]`. "same" multiplies the size by the stride. */
export const convTranspose2d = transposed("convTranspose2d", 2);
