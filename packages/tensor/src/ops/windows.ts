// The geometry that convolution and pooling share. Images are NHWC; a 1-D signal is an image one row high.
import { ArgumentError, describe, type Pair } from "@weft/core/internal";
import { type Tensor } from "../runtime/index.ts";
import { checkRank, readChoice, readInteger } from "./arguments.ts";
import { readWidths } from "./joining.ts";
import { opError } from "./op.ts";
import * as p from "./primitives.ts";

/** How many axes a window slides along. */
export type Dimensions = 1 | 2;

/** One number for every axis of the window, or one for each. */
export type PerAxis = number | readonly number[];

/**
 * "valid" adds nothing. "same" adds what it takes for the output to be the input divided by the stride, rounded
 * up, with any odd one at the end. Numbers give both ends, or `[before, after]`, for every axis or for each.
 */
export type Padding = "valid" | "same" | number | readonly (number | readonly number[])[];

function eachAxis<Item>(
  role: string,
  given: Item | readonly Item[],
  dimensions: Dimensions,
): readonly Item[] {
  if (!Array.isArray(given)) return Array<Item>(dimensions).fill(given as Item);
  if (given.length === dimensions) return given as Item[];
  throw opError(
    ArgumentError,
    `${role} is ${describe(given)} of ${given.length}, for a window with ${dimensions === 1 ? "one axis" : "two axes"}.`,
    "Give one value, or one for each axis.",
  );
}

/** For the height and the width. The height of a 1-D window is `least`. */
export function readPair(role: string, given: PerAxis, dimensions: Dimensions, least = 1): Pair {
  const values = eachAxis(role, given, dimensions).map((value) => readInteger(role, value, least));
  return dimensions === 1 ? [least, values[0]] : [values[0], values[1]];
}

/** `sameTotal` gives the padding of both ends of an axis together, for "same". */
export function readPadding(
  given: Padding,
  dimensions: Dimensions,
  sameTotal: (axis: number) => number,
): readonly [Pair, Pair] {
  if (typeof given !== "string") {
    const ends = eachAxis("the padding", given, dimensions).map(readWidths);
    return dimensions === 1 ? [[0, 0], ends[0]] : [ends[0], ends[1]];
  }
  const isSame = readChoice("the padding", given, ["valid", "same"]) === "same";
  const ends = (total: number): Pair =>
    isSame && total > 0 ? [Math.floor(total / 2), Math.ceil(total / 2)] : [0, 0];
  return [ends(sameTotal(0)), ends(sameTotal(1))];
}

/** The padding that "same" needs on an axis, for a window that covers `reach` elements. */
export function samePadding(size: number, reach: number, stride: number): number {
  return (Math.ceil(size / stride) - 1) * stride + reach - size;
}

/** Checks the rank, and gives a 1-D input its one row. */
export function asImage(x: Tensor, dimensions: Dimensions): Tensor {
  const layout = dimensions === 1 ? "[batch, length, channels]" : "[batch, height, width, channels]";
  checkRank("the input", x, dimensions + 2, dimensions + 2, layout);
  return dimensions === 1 ? p.reshape(x, x.shape.toSpliced(1, 0, 1)) : x;
}

export function fromImage(image: Tensor, dimensions: Dimensions): Tensor {
  return dimensions === 1 ? p.reshape(image, image.shape.toSpliced(1, 1)) : image;
}
