// Products and convolutions. ONNX's images are NCHW and its filters OIHW.
import { type ContractionOperation, DYNAMIC, isDynamic, type Pair, type Window } from "@weft/core";
import { expand, filled, reshape, type Size, sizesOf, transpose } from "../model/shapes.ts";
import type { GraphWriter, Term, Typed } from "../model/writer.ts";
import { widened } from "./integers.ts";
import { pad, slice } from "./layout.ts";

const CHANNELS_FIRST = [0, 3, 1, 2];
const CHANNELS_LAST = [0, 2, 3, 1];
const OUTPUTS_FIRST = [3, 2, 0, 1];
const AXES = [0, 1] as const;

function permuted(w: GraphWriter, { term, shape }: Typed, perm: readonly number[]): Typed {
  return { term: transpose(w, term, perm), shape: perm.map((axis) => shape[axis]) };
}

export function contraction(
  w: GraphWriter,
  operation: ContractionOperation,
  [a, b]: readonly Typed[],
  sizes: Size[],
): Term {
  switch (operation.op) {
    case "matmul": {
      const swap = [...a.shape.keys()].toSpliced(-2, 2, a.shape.length - 1, a.shape.length - 2);
      const factor = ({ term, shape }: Typed, swaps: boolean): Term => {
        // A runtime may refuse to stretch a batch of 1 to one of 0.
        const stretches = shape.length > 2 && shape[0] === 1 && typeof sizes[0] !== "number";
        const whole = stretches ? expand(w, term, [sizes[0], ...shape.slice(1)]) : term;
        return widened(w, swaps ? transpose(w, whole, swap) : whole);
      };
      return w.cast(
        w.op("MatMul", [factor(a, operation.transposeA), factor(b, operation.transposeB)]),
        a.term.dtype,
      );
    }
    case "conv": {
      const output = convolve(
        w,
        permuted(w, a, CHANNELS_FIRST),
        permuted(w, b, OUTPUTS_FIRST),
        operation.window,
      );
      return transpose(w, output.term, CHANNELS_LAST);
    }
    case "convInput": {
      const [cotangent, filter] = [permuted(w, a, CHANNELS_FIRST), permuted(w, b, OUTPUTS_FIRST)];
      return transpose(w, spread(w, cotangent, filter, operation.window, operation.size), CHANNELS_LAST);
    }
    case "convFilter":
      return filterGradient(w, a, b, operation.window, operation.size);
  }
}

/** The filter's second axis may be dynamic, together with the image's. */
function convolve(w: GraphWriter, image: Typed, filter: Typed, window: Window): Typed {
  const { stride, dilation, padding, groups } = window;
  const kernel = filter.shape.slice(2);
  const plane = AXES.map((axis) => {
    const room =
      image.shape[2 + axis] + padding[axis][0] + padding[axis][1] - (kernel[axis] - 1) * dilation[axis];
    return Math.ceil(room / stride[axis]);
  });
  const shape = [image.shape[0], filter.shape[0], ...plane];
  const [before, after] = AXES.map((side) => padding.map((pair) => pair[side]));
  if (image.term.dtype === "float32") {
    const attributes = { kernel_shape: kernel, strides: stride, dilations: dilation, group: groups };
    return {
      term: w.op("Conv", [image.term, filter.term], { ...attributes, pads: [...before, ...after] }),
      shape,
    };
  }

  // Runtimes convolve only float32, so float64 is a product with the gathered windows.
  let windows = w.op("Pad", [image.term, [0, 0, ...before, 0, 0, ...after]]);
  for (const axis of [1, 0]) {
    const taps = Array.from({ length: kernel[axis] * plane[axis] }, (_, at) => {
      return Math.floor(at / plane[axis]) * dilation[axis] + (at % plane[axis]) * stride[axis];
    });
    windows = w.op("Gather", [windows, w.vector("int64", taps, [kernel[axis], plane[axis]])], {
      axis: 2 + axis,
    });
  }
  const [batch] = sizesOf(w, { term: image.term, shape: image.shape.slice(0, 1) });
  const depth = w.op("Mul", [
    w.op("Shape", [filter.term], { start: 1, end: 2 }, "int64"),
    kernel[0] * kernel[1],
  ]);
  const columns = reshape(w, transpose(w, windows, [0, 1, 2, 4, 3, 5]), [
    batch,
    groups,
    depth,
    plane[0] * plane[1],
  ]);
  const rows = reshape(w, filter.term, [1, groups, filter.shape[0] / groups, depth]);
  return { term: reshape(w, w.op("MatMul", [rows, columns]), [batch, ...shape.slice(1)]), shape };
}

/** The transposed convolution, onto an image of this size. */
function spread(w: GraphWriter, cotangent: Typed, filter: Typed, window: Window, size: Pair): Term {
  const { stride, dilation, padding, groups } = window;
  const [outputs, inputs, ...kernel] = filter.shape;
  const reach = AXES.map((axis) => (kernel[axis] - 1) * dilation[axis]);
  const before = padding.map(([first]) => first);
  if (filter.term.dtype === "float32") {
    const excess = AXES.map(
      (axis) => (cotangent.shape[2 + axis] - 1) * stride[axis] + reach[axis] + 1 - before[axis] - size[axis],
    );
    return w.op("ConvTranspose", [cotangent.term, filter.term], {
      ...{ kernel_shape: kernel, strides: stride, dilations: dilation, group: groups },
      pads: [...before, ...excess.map((rows) => Math.max(rows, 0))],
      output_padding: excess.map((rows) => Math.max(-rows, 0)),
    });
  }

  // A plain convolution, of the cotangent spaced out by zeros with the filter turned around.
  const padded = AXES.map((axis) => size[axis] + padding[axis][0] + padding[axis][1]);
  const shape = [...cotangent.shape.slice(0, 2), padded[0] + reach[0], padded[1] + reach[1]];
  const spaced = pad(w, cotangent, w.scalar("float64", 0), {
    start: [0, 0, ...reach],
    step: [1, 1, ...stride],
    shape,
  });
  const backwards = {
    start: [0, 0, kernel[0] - 1, kernel[1] - 1],
    step: [1, 1, -1, -1],
    shape: filter.shape,
  };
  const grouped = reshape(w, slice(w, filter, backwards), [groups, outputs / groups, inputs, ...kernel]);
  const turnedShape = [groups * inputs, outputs / groups, ...kernel];
  const turned = {
    term: reshape(w, transpose(w, grouped, [0, 2, 1, 3, 4]), turnedShape),
    shape: turnedShape,
  };
  const whole = convolve(w, { term: spaced, shape }, turned, {
    stride: [1, 1],
    dilation,
    padding: [
      [0, 0],
      [0, 0],
    ],
    groups,
  });
  return slice(w, whole, {
    start: [0, 0, ...before],
    step: [1, 1, 1, 1],
    shape: [...whole.shape.slice(0, 2), ...size],
  });
}

/** A convolution of the image with the cotangent, where batch and channels trade places, as do stride and dilation. */
function filterGradient(w: GraphWriter, image: Typed, cotangent: Typed, window: Window, size: Pair): Term {
  const { groups } = window;
  // An example of zeros adds nothing, and spares the runtime a convolution over no channels.
  const [x, dy] = [image, cotangent].map(({ term, shape }) => ({
    term: isDynamic(shape)
      ? w.op("Concat", [term, filled(w, term.dtype, 0, shape.with(0, 1))], { axis: 0 })
      : term,
    shape,
  }));
  const [batch] = sizesOf(w, x);
  const [, height, width, channels] = x.shape;
  const inputs = channels / groups;
  const split = transpose(w, reshape(w, x.term, [batch, height, width, groups, inputs]), [4, 3, 0, 1, 2]);
  const merged: Size = typeof batch === "number" ? groups * batch : w.op("Mul", [batch, groups]);
  const swapped = {
    term: reshape(w, split, [inputs, merged, height, width]),
    shape: [inputs, DYNAMIC, height, width],
  };
  const traded = { ...window, stride: window.dilation, dilation: window.stride };
  const whole = convolve(w, swapped, permuted(w, dy, [3, 0, 1, 2]), traded);
  const corner = { start: [0, 0, 0, 0], step: [1, 1, 1, 1], shape: [...whole.shape.slice(0, 2), ...size] };
  return transpose(w, slice(w, whole, corner), [2, 3, 0, 1]);
}
