// Convolution and its two gradients. The three are closed under differentiation.
import { ArgumentError, type Pair, type Shape, type TensorType, type Value, type Window } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { checkPair, checkShape, FLOATS, mismatch, shapesMayAgree } from "./checks.ts";
import { bilinear } from "./families.ts";
import type { Applied, Operand, OperationOf, Table } from "./rules.ts";

function checkConvolution(op: string, window: Window, inputs: readonly TensorType[]): void {
  checkPair(op, inputs, FLOATS);
  const [{ shape: a }, { shape: b }] = inputs;
  if (a.length !== 4 || b.length !== 4) {
    throw mismatch(op, a, b, "must both have four axes", "Images are NHWC, and filters are HWIO.");
  }
  const { stride, dilation, groups, padding } = window;
  const atLeast = (least: number) => (size: number) => Number.isSafeInteger(size) && size >= least;
  if (![...stride, ...dilation, groups].every(atLeast(1)) || !padding.flat().every(atLeast(0))) {
    throw new ArgumentError(`${op}: the window ${JSON.stringify(window)} is not valid.`, {
      fix: "Strides, dilations and groups are whole numbers from 1, and padding from 0.",
    });
  }
}

/** The shape that `conv` gives. */
function convolved(op: string, window: Window, image: Shape, filter: Shape): Shape {
  const { stride, dilation, padding, groups } = window;
  if (image[3] !== filter[2] * groups || filter[3] % groups !== 0) {
    const rule =
      groups === 1
        ? "The image's last axis (NHWC) must equal the filter's third (HWIO)."
        : `The image's channels must be ${groups} times the filter's inputs, and its outputs a multiple of ${groups}.`;
    throw mismatch(op, image, filter, "disagree on the channels", rule);
  }
  const [height, width] = [0, 1].map((axis) => {
    const room = image[axis + 1] + padding[axis][0] + padding[axis][1];
    const reach = (filter[axis] - 1) * dilation[axis] + 1;
    if (filter[axis] < 1 || reach > room) {
      throw mismatch(
        op,
        image,
        filter,
        "leave the filter no place on the image",
        "Pad the image, or use a smaller filter of at least 1 by 1.",
      );
    }
    return Math.floor((room - reach) / stride[axis]) + 1;
  });
  return [image[0], height, width, filter[3]];
}

function checkCotangent(op: string, expected: Shape, given: Shape): void {
  if (!shapesMayAgree(expected, given))
    throw mismatch(op, expected, given, "should both be that of the convolution's result");
}

function imageGradient(e: Emitter, window: Window, cotangent: Value, filter: Value, { type }: Value): Value {
  const size: Pair = [type.shape[1], type.shape[2]];
  return e.reshape(e.emit({ op: "convInput", window, size }, [cotangent, filter]), type.shape);
}

function filterGradient(e: Emitter, window: Window, image: Value, cotangent: Value, { type }: Value): Value {
  return e.emit({ op: "convFilter", window, size: [type.shape[0], type.shape[1]] }, [image, cotangent]);
}

/** Examples that share a filter are just more images. With a filter each, a loop over them is as fast as any. */
function asMoreImages(
  e: Emitter,
  node: Applied<OperationOf<"conv" | "convInput">>,
  [images, filter]: readonly Operand[],
  size: number,
): Value | undefined {
  if (filter.batched) return undefined;
  const { shape } = node.inputs[0].type;
  const result = e.emit(node, [e.reshape(images.value, shape.with(0, size * shape[0])), filter.value]);
  return e.reshape(result, [size, ...node.outputs[0].type.shape]);
}

export const CONVOLUTION: Table<"conv" | "convInput" | "convFilter"> = {
  conv: {
    type({ op, window }, inputs) {
      checkConvolution(op, window, inputs);
      return { dtype: inputs[0].dtype, shape: convolved(op, window, inputs[0].shape, inputs[1].shape) };
    },
    derivative: bilinear((e, { window, inputs: [image, filter] }, g, position) =>
      position === 0
        ? imageGradient(e, window, g, filter, image)
        : filterGradient(e, window, image, g, filter),
    ),
    batch: asMoreImages,
  },
  convInput: {
    type({ op, window, size }, inputs) {
      checkConvolution(op, window, inputs);
      const [cotangent, filter] = inputs;
      const shape = checkShape(op, [cotangent.shape[0], ...size, filter.shape[2] * window.groups]);
      checkCotangent(op, convolved(op, window, shape, filter.shape), cotangent.shape);
      return { dtype: filter.dtype, shape };
    },
    derivative: bilinear((e, { window, inputs: [cotangent, filter] }, g, position) =>
      position === 0
        ? e.emit({ op: "conv", window }, [g, filter])
        : filterGradient(e, window, g, cotangent, filter),
    ),
    batch: asMoreImages,
  },
  convFilter: {
    type({ op, window, size }, inputs) {
      checkConvolution(op, window, inputs);
      const [image, cotangent] = inputs;
      const shape = checkShape(op, [...size, Math.floor(image.shape[3] / window.groups), cotangent.shape[3]]);
      checkCotangent(op, convolved(op, window, image.shape, shape), cotangent.shape);
      return { dtype: image.dtype, shape };
    },
    derivative: bilinear((e, { window, inputs: [image, cotangent] }, g, position) =>
      position === 0
        ? imageGradient(e, window, cotangent, g, image)
        : e.reshape(e.emit({ op: "conv", window }, [image, g]), cotangent.type.shape),
    ),
  },
};
