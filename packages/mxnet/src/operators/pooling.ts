// Pooling, and the resizing that is, like it, a fixed mix of nearby pixels.
import { rangeOf, type Shape, sizeOf } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import {
  along,
  badOptions,
  badShape,
  count,
  define,
  derived,
  family,
  flag,
  ignored,
  narrow,
  requireRank,
} from "./define.ts";
import { sized, sizes } from "./define.ts";
import { channelsFirst, channelsLast } from "./layout.ts";
import { checkWindow, hasChannelsLast, layoutOption, partsOf, shapeIn, windowOf } from "./windows.ts";

const OPTIONS = {
  kernel: sizes(0),
  pool_type: option.choice("max", "avg", "sum", "lp").or("max"),
  global_pool: flag(false),
  pooling_convention: option.choice("valid", "full", "same").or("valid"),
  stride: sizes(1),
  pad: sizes(0),
  p_value: option.integer({ min: 1, max: 3 }).or(null),
  count_include_pad: option.boolean().or(null),
  layout: layoutOption,
  cudnn_off: ignored,
  // 2.0 writes this for every pooling, and gives it a value only in the adaptive one.
  output_size: option.choice("None").or("None"),
};

/** The first version pads with zeros, also for a maximum, and divides by the whole kernel, also in an overhang. */
type Options = ParsedOptions<typeof OPTIONS> & { readonly isFirstVersion?: boolean };

function pooledShape(data: Shape, options: Options): Shape {
  const { kernel, stride, pad } = windowOf(options);
  if (options.global_pool) requireRank(data, 3, 5);
  else requireRank(data, kernel.length + 2);
  const { batch, channels, spatial } = partsOf(data, options.layout);
  const windows = (size: number, axis: number): number => {
    const padded = size + 2 * pad[axis];
    if (options.pooling_convention === "same") return Math.ceil(padded / stride[axis]);
    const round = options.pooling_convention === "full" ? Math.ceil : Math.floor;
    const found = 1 + round((padded - kernel[axis]) / stride[axis]);
    if (found < 1) throw badShape(data, `is too small for the kernel (${kernel.join(", ")})`);
    return found;
  };
  const counts = spatial.map((size, axis) =>
    options.global_pool ? 1 : sized(size, () => windows(size, axis)),
  );
  return shapeIn(options.layout, batch, channels, counts);
}

/** The greatest element or the sum of each window of an image with its channels last. */
function slide(image: Tensor, options: Options, counts: readonly number[], isMax: boolean): Tensor {
  const { kernel, stride, pad } = windowOf(options);
  const covered = counts.map((windows, axis) => (windows - 1) * stride[axis] + kernel[axis]);
  const ends = covered.map((size, axis) => [
    pad[axis],
    Math.max(0, size - pad[axis] - image.shape[axis + 1]),
  ]);
  const padded = t.pad(image, [0, ...ends, 0], { value: isMax ? rangeOf(image.dtype)[0] : 0 });
  if (counts.every((windows, axis) => windows === 1 || stride[axis] === kernel[axis])) {
    const tiled = covered.reduce((x, size, axis) => narrow(x as Tensor, axis + 1, 0, size), padded) as Tensor;
    const shape = [
      image.shape[0],
      ...counts.flatMap((windows, axis) => [windows, kernel[axis]]),
      ...image.shape.slice(-1),
    ];
    return (isMax ? t.max : t.sum)(t.reshape(tiled, shape), { axis: counts.map((_, axis) => 2 * axis + 2) });
  }
  return counts.reduce<Tensor>((partial, windows, axis) => {
    const shifts = Array.from({ length: kernel[axis] }, (_, at) =>
      narrow(partial, axis + 1, at, windows, stride[axis]),
    );
    return shifts.reduce((a, b) => (isMax ? t.maximum(a, b) : t.add(a, b)));
  }, padded);
}

/** How many elements each window averages. Padding counts unless it is told not to, but an overhang never does. */
function coverage(image: Tensor, options: Options, counts: readonly number[]): t.Operand {
  const { kernel, stride, pad } = windowOf(options);
  if (options.isFirstVersion) return sizeOf(kernel);
  return counts.reduce<t.Operand>((total, windows, axis) => {
    const margin = options.count_include_pad === false ? 0 : pad[axis];
    const spans = Array.from({ length: windows }, (_, at) => {
      const start = at * stride[axis] - pad[axis];
      return Math.max(
        1,
        Math.min(start + kernel[axis], image.shape[axis + 1] + margin) - Math.max(start, -margin),
      );
    });
    if (spans.every((span) => span === spans[0]))
      return t.isTensor(total) ? t.mul(total, spans[0]) : total * spans[0];
    return t.mul(
      total,
      t.reshape(t.tensor(spans, { dtype: image.dtype }), along(image.shape.length, axis + 1)),
    );
  }, 1);
}

function pool(image: Tensor, options: Options, counts: readonly number[]): Tensor {
  const { pool_type, global_pool, p_value } = options;
  const all = { axis: counts.map((_, axis) => axis + 1), keepDims: true };
  const total = (x: Tensor): Tensor => (global_pool ? t.sum(x, all) : slide(x, options, counts, false));
  switch (pool_type) {
    case "max":
      if (global_pool) return t.max(image, all);
      if (!options.isFirstVersion) return slide(image, options, counts, true);
      return slide(t.pad(image, [0, ...windowOf(options).pad, 0]), { ...options, pad: [] }, counts, true);
    case "sum":
      return total(image);
    case "avg":
      return global_pool ? t.mean(image, all) : t.div(total(image), coverage(image, options, counts));
    case "lp": {
      if (p_value === 1) return total(image);
      const powers = total(p_value === 2 ? t.square(image) : t.mul(t.square(image), image));
      // The root's slope at 0 is infinite, and MXNet passes back 0 there.
      const isZero = t.equal(powers, 0);
      return t.where(isZero, 0, (p_value === 2 ? t.sqrt : t.cbrt)(t.where(isZero, 1, powers)));
    }
  }
}

/** Resizes the height and the width, where `weight` says how much of an input pixel goes into an output pixel. */
function mix(
  x: Tensor,
  shape: Shape,
  weight: (to: number, from: number, outputs: number, inputs: number) => number,
): Tensor {
  const matrix = (axis: number): Tensor => {
    const [outputs, inputs] = [shape[axis], x.shape[axis]];
    const weights = Float64Array.from({ length: outputs * inputs }, (_, at) =>
      weight(Math.floor(at / inputs), at % inputs, outputs, inputs),
    );
    return t.tensor(weights, { shape: [outputs, inputs], dtype: x.dtype });
  };
  return t.matmul(matrix(2), t.matmul(x, t.transpose(matrix(3))));
}

function adaptedShape(data: Shape, { output_size }: { readonly output_size: readonly number[] }): Shape {
  requireRank(data, 4);
  return [data[0], data[1], output_size[0] ?? 1, output_size[1] ?? output_size[0] ?? 1];
}

const RESIZE = {
  height: count.or(1),
  width: count.or(1),
  scale_height: option.number({ min: 0 }).or(null),
  scale_width: option.number({ min: 0 }).or(null),
  mode: option.choice("size", "like").or("size"),
  align_corners: flag(true),
};

function resizedShape(data: Shape, like: Shape | undefined, options: ParsedOptions<typeof RESIZE>): Shape {
  requireRank(data, 4);
  if (like) requireRank(like, 4);
  const scaled = (size: number, scale: number | null, fixed: number): number =>
    scale === null ? fixed : sized(size, () => Math.trunc(Math.fround(size * Math.fround(scale))));
  const { height, width, scale_height, scale_width } = options;
  return [
    data[0],
    data[1],
    ...(like?.slice(2) ?? [scaled(data[2], scale_height, height), scaled(data[3], scale_width, width)]),
  ];
}

const poolings = family({ Pooling: false, Pooling_v1: true }, (name, isFirstVersion) =>
  define({
    name,
    inputs: ["data"],
    options: OPTIONS,
    check: (options) => {
      if (options.pool_type === "lp" && options.p_value === null)
        throw badOptions("p_value is missing.", "Give 1, 2 or 3.");
      if (options.global_pool) return;
      checkWindow(options);
      if (options.kernel.includes(0)) throw badOptions("the kernel has a size of 0.", "Give sizes from 1.");
    },
    inferShape: derived(pooledShape),
    compute: ([x], given) => {
      const options = { ...given, isFirstVersion };
      const { spatial } = partsOf(pooledShape(x.shape, options), options.layout);
      if (hasChannelsLast(options.layout)) return pool(x, options, spatial);
      return channelsFirst(pool(channelsLast(x), options, spatial));
    },
    flops: ([data], { global_pool, kernel }, [output]) =>
      global_pool ? sizeOf(data) : sizeOf(output) * sizeOf(kernel),
  }),
);

export const POOLING = {
  Pooling: poolings.Pooling,

  _contrib_AdaptiveAvgPooling2D: define({
    name: "_contrib_AdaptiveAvgPooling2D",
    inputs: ["data"],
    options: { output_size: sizes(1) },
    inferShape: derived(adaptedShape),
    compute: ([x], options) =>
      mix(x, adaptedShape(x.shape, options), (to, from, outputs, inputs) => {
        const [start, end] = [Math.floor((to * inputs) / outputs), Math.ceil(((to + 1) * inputs) / outputs)];
        return from >= start && from < end ? 1 / (end - start) : 0;
      }),
  }),

  _contrib_BilinearResize2D: define({
    name: "_contrib_BilinearResize2D",
    options: RESIZE,
    inputs: ({ mode }) => (mode === "like" ? ["data", "like"] : ["data"]),
    inferShape: ([data, like], options) => ({
      outputs: [data && (like || options.mode === "size") ? resizedShape(data, like, options) : undefined],
    }),
    compute: (inputs, options) =>
      mix(
        inputs[0],
        resizedShape(inputs[0].shape, inputs.at(1)?.shape, options),
        (to, from, outputs, sources) => {
          const aligned = (to * (sources - 1)) / Math.max(1, outputs - 1);
          const centre =
            options.align_corners || outputs === 1 ? aligned : ((to + 0.5) * sources) / outputs - 0.5;
          return Math.max(0, 1 - Math.abs(Math.min(Math.max(centre, 0), sources - 1) - from));
        },
      ),
  }),
};
