import {
  ArgumentError,
  type ContractionOperation,
  type Shape,
  type TensorType,
  type Window,
} from "@weft/core";
import {
  checkCount,
  checkKind,
  checkSameDType,
  checkShape,
  FLOATS,
  type Kind,
  mayAgree,
  mismatch,
  NUMBERS,
  shapesMayAgree,
  tryBroadcast,
} from "./checks.ts";
import type { Table } from "./rules.ts";

function checkPair(op: string, inputs: readonly TensorType[], kind: Kind): void {
  checkCount(op, inputs, 2);
  checkSameDType(op, inputs[0], inputs[1]);
  checkKind(op, inputs[0], kind);
}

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

export const CONTRACTION: Table<ContractionOperation["op"]> = {
  matmul: {
    type({ op, transposeA, transposeB }, inputs) {
      checkPair(op, inputs, NUMBERS);
      const [{ dtype, shape: a }, { shape: b }] = inputs;
      const last = a.length - 1;
      if (last < 1 || b.length !== a.length) throw mismatch(op, a, b, "must have one rank, 2 or more");
      const [rows, depthA] = transposeA ? [a[last], a[last - 1]] : [a[last - 1], a[last]];
      const [depthB, columns] = transposeB ? [b[last], b[last - 1]] : [b[last - 1], b[last]];
      if (!mayAgree(depthA, depthB)) {
        throw mismatch(
          op,
          a,
          b,
          "cannot be multiplied",
          "The first must have as many columns as the second has rows.",
        );
      }
      const batch = tryBroadcast(a.slice(0, -2), b.slice(0, -2));
      if (!batch) throw mismatch(op, a, b, "have batch axes that do not broadcast");
      return { dtype, shape: checkShape(op, [...batch, rows, columns]) };
    },
  },
  conv: {
    type({ op, window }, inputs) {
      checkConvolution(op, window, inputs);
      return { dtype: inputs[0].dtype, shape: convolved(op, window, inputs[0].shape, inputs[1].shape) };
    },
  },
  convInput: {
    type({ op, window, size }, inputs) {
      checkConvolution(op, window, inputs);
      const [cotangent, filter] = inputs;
      const shape = checkShape(op, [cotangent.shape[0], ...size, filter.shape[2] * window.groups]);
      checkCotangent(op, convolved(op, window, shape, filter.shape), cotangent.shape);
      return { dtype: filter.dtype, shape };
    },
  },
  convFilter: {
    type({ op, window, size }, inputs) {
      checkConvolution(op, window, inputs);
      const [image, cotangent] = inputs;
      const shape = checkShape(op, [...size, Math.floor(image.shape[3] / window.groups), cotangent.shape[3]]);
      checkCotangent(op, convolved(op, window, image.shape, shape), cotangent.shape);
      return { dtype: image.dtype, shape };
    },
  },
};
