// Convolution, its transpose, and the up-sampling that is built on that.
import { DYNAMIC, type Inferred, type PartialShape, type Shape, sizeOf } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import { numbered } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import {
  arity,
  badOptions,
  badShape,
  count,
  define,
  flag,
  ignored,
  narrow,
  requireRank,
  sized,
  sizes,
} from "./define.ts";
import { channelsFirst, channelsLast } from "./layout.ts";
import {
  checkWindow,
  hasChannelsLast,
  layoutOption,
  partsOf,
  shapeIn,
  type Window,
  windowOf,
} from "./windows.ts";

const SHARED = {
  kernel: option.tuple(count),
  stride: sizes(1),
  dilate: sizes(1),
  pad: sizes(0),
  num_filter: count,
  num_group: count.or(1),
  layout: layoutOption,
  workspace: ignored,
  cudnn_tune: ignored,
  cudnn_off: ignored,
};
const FORWARD = { ...SHARED, no_bias: flag(false) };
const TRANSPOSED = { ...SHARED, no_bias: flag(true), adj: sizes(0), target_shape: sizes(0) };

type Options = ParsedOptions<typeof FORWARD>;
type TransposedOptions = ParsedOptions<typeof TRANSPOSED>;

const inputs = ({ no_bias }: Options): string[] =>
  no_bias ? ["data", "weight"] : ["data", "weight", "bias"];

function check(options: Options): void {
  checkWindow(options);
  if (options.num_filter % options.num_group !== 0)
    throw badOptions("num_filter is not a multiple of num_group.", "Give each group as many filters.");
}

/** `weightOf` gives the first two sizes of the weight. `outputSize` is asked only about sizes that are known. */
function infer(
  data: PartialShape,
  options: Options,
  weightOf: (channels: number) => [number, number],
  outputSize: (size: number, axis: number) => number,
): Inferred<Shape> {
  const { kernel, num_filter, num_group, layout } = options;
  if (data) requireRank(data, kernel.length + 2);
  const { batch, channels, spatial } = partsOf(
    data ?? Array<number>(kernel.length + 2).fill(DYNAMIC),
    layout,
  );
  if (data && channels !== DYNAMIC && channels % num_group !== 0)
    throw badShape(data, `has channels that do not divide into ${num_group} groups`);
  const output = spatial.map((size, axis) =>
    sized(size, () => {
      const result = outputSize(size, axis);
      if (result < 1) throw badShape(data ?? [], `is too small for the kernel (${kernel.join(", ")})`);
      return result;
    }),
  );
  return {
    inputs: [undefined, shapeIn(layout, ...weightOf(channels), kernel), [num_filter]],
    outputs: [shapeIn(layout, batch, num_filter, output)],
  };
}

/** The image has its channels last, and the filter is `[...kernel, inputs, outputs]`. */
function convolve(image: Tensor, filter: Tensor, window: Window, groups: number): Tensor {
  const { kernel, stride, dilate, pad, reach } = window;
  if (kernel.length < 3) {
    const convolution = kernel.length === 1 ? t.conv1d : t.conv2d;
    return convolution(image, filter, { stride, dilation: dilate, padding: pad, groups });
  }
  // Each plane of the filter meets a strided run of the image's planes, which join the batch.
  const padded = t.pad(image, [0, pad[0], 0, 0, 0]);
  const depth = Math.floor((padded.shape[1] - reach[0]) / stride[0]) + 1;
  const flat = { stride: stride.slice(1), dilation: dilate.slice(1), padding: pad.slice(1), groups };
  const total = t
    .unstack(filter)
    .map((plane, at) =>
      t.conv2d(t.flatten(narrow(padded, 1, at * dilate[0], depth, stride[0]), { endAxis: 1 }), plane, flat),
    )
    .reduce((a, b) => t.add(a, b));
  return t.reshape(total, [-1, depth, ...total.shape.slice(1)]);
}

/** Runs `compute` with the channels last, and the weight's first two axes last, swapped. */
function withChannelsLast(
  [data, weight, bias]: readonly (Tensor | undefined)[],
  { layout }: Pick<Options, "layout">,
  compute: (image: Tensor, filter: Tensor) => Tensor,
): Tensor {
  const isLast = hasChannelsLast(layout);
  const [image, filter] = [data, weight].map((x) => (isLast ? (x as Tensor) : channelsLast(x as Tensor)));
  const result = compute(image, t.moveAxis(filter, 0, -1));
  const biased = bias === undefined ? result : t.add(result, bias);
  return isLast ? biased : channelsFirst(biased);
}

/** How much is cut from each end of a transposed convolution's output. Less than nothing is added. */
function trimming(options: TransposedOptions, size: number, axis: number): [number, number] {
  const { stride, reach, pad } = windowOf(options);
  const { target_shape, adj } = options;
  if (!target_shape.some(Boolean)) return [pad[axis], pad[axis] - (adj[axis] ?? 0)];
  const surplus = stride[axis] * (size - 1) + reach[axis] - target_shape[axis];
  if (surplus < 0) throw badShape(target_shape, "is more than the transposed convolution covers");
  return [Math.ceil(surplus / 2), Math.floor(surplus / 2)];
}

/** As `convolve`, for the transpose. `ends` is the trimming of each axis. */
function spread(
  image: Tensor,
  filter: Tensor,
  window: Window,
  groups: number,
  ends: readonly number[][],
): Tensor {
  const inPlane = ends.slice(-2);
  const flat = {
    stride: window.stride.slice(-2),
    dilation: window.dilate.slice(-2),
    groups,
    padding: inPlane.map(([before, after]) => [before, Math.max(after, 0)]),
    outputPadding: inPlane.map(([, after]) => Math.max(-after, 0)),
  };
  if (ends.length < 3)
    return (ends.length === 1 ? t.convTranspose1d : t.convTranspose2d)(image, filter, flat);
  // Each plane of the filter spreads every plane of the image, and the results go a stride apart.
  const [[batch, depth], [stride], [gap], [reach]] = [
    image.shape,
    window.stride,
    window.dilate,
    window.reach,
  ];
  const total = t
    .unstack(filter)
    .map((plane, at) => {
      const planes = t.convTranspose2d(t.flatten(image, { endAxis: 1 }), plane, flat);
      const spaced = t.pad(t.expandDims(planes, 1), [0, [0, stride - 1], 0, 0, 0]);
      const run = t.reshape(spaced, [batch, depth * stride, ...planes.shape.slice(1)]);
      return t.pad(run, [0, [at * gap, reach - 1 - at * gap], 0, 0, 0]);
    })
    .reduce((a, b) => t.add(a, b));
  const [before, after] = ends[0];
  return narrow(total, 1, before, stride * (depth - 1) + reach - before - after);
}

function deconvolve(inputs: readonly Tensor[], options: TransposedOptions): Tensor {
  return withChannelsLast(inputs, options, (image, filter) => {
    const ends = options.kernel.map((_, axis) => trimming(options, image.shape[axis + 1], axis));
    return spread(image, filter, windowOf(options), options.num_group, ends);
  });
}

function bilinearKernel(scale: number): number {
  return 2 * scale - (scale % 2);
}

/** Each input is repeated up to the size of the first one's result. */
function repeatsOf(first: Shape, shape: Shape, scale: number): number {
  const repeats = (first[2] * scale) / shape[2];
  if (Number.isInteger(repeats) && shape[3] * repeats === first[3] * scale) return repeats;
  throw badShape(shape, `does not scale evenly to ${first[2] * scale} by ${first[3] * scale}`);
}

export const CONVOLUTION = {
  Convolution: define({
    name: "Convolution",
    aliases: ["Convolution_v1"],
    options: FORWARD,
    inputs,
    check,
    inferShape: ([data], options) => {
      const { stride, pad, reach } = windowOf(options);
      return infer(
        data,
        options,
        (channels) => [options.num_filter, sized(channels, (size) => size / options.num_group)],
        (size, axis) => Math.floor((size + 2 * pad[axis] - reach[axis]) / stride[axis]) + 1,
      );
    },
    compute: (tensors, options) =>
      withChannelsLast(tensors, options, (image, filter) =>
        convolve(image, filter, windowOf(options), options.num_group),
      ),
    flops: ([, weight], { no_bias }, [output]) =>
      sizeOf(output) * (2 * sizeOf(weight.slice(1)) + Number(!no_bias)),
  }),

  Deconvolution: define({
    name: "Deconvolution",
    options: TRANSPOSED,
    inputs,
    check: (options) => {
      check(options);
      const { kernel, stride } = windowOf(options);
      if (options.target_shape.some(Boolean)) {
        if (options.target_shape.length === kernel.length) return;
        throw badOptions(
          "target_shape and kernel differ in length.",
          "Give a size for each axis of the kernel.",
        );
      }
      if (stride.some((step, axis) => options.adj[axis] >= step))
        throw badOptions("adj is not less than stride.", "Keep it below the stride on each axis.");
    },
    inferShape: ([data], options) => {
      const { stride, reach } = windowOf(options);
      return infer(
        data,
        options,
        (channels) => [channels, options.num_filter / options.num_group],
        (size, axis) =>
          trimming(options, size, axis).reduce((a, b) => a - b, stride[axis] * (size - 1) + reach[axis]),
      );
    },
    compute: deconvolve,
    flops: ([data, weight]) => 2 * sizeOf(data) * sizeOf(weight.slice(1)),
  }),

  UpSampling: define({
    name: "UpSampling",
    countedBy: "num_args",
    options: {
      scale: count,
      sample_type: option.choice("nearest", "bilinear"),
      num_filter: option.integer({ min: 0 }).or(0),
      multi_input_mode: option.choice("concat", "sum").or("concat"),
      num_args: arity,
      workspace: ignored,
    },
    inputs: ({ sample_type, num_args }) =>
      sample_type === "bilinear" ? ["data", "weight"] : num_args === 1 ? ["data"] : numbered("arg", num_args),
    inferShape: (shapes, { scale, sample_type, multi_input_mode }) => {
      const [first] = shapes;
      if (!first) return { outputs: [] };
      const images = sample_type === "bilinear" ? [first] : shapes;
      for (const image of images) if (image) requireRank(image, 4);
      const widths = images.map((image) => image?.[1] ?? DYNAMIC);
      const isSummed = multi_input_mode === "sum";
      const channels = isSummed
        ? first[1]
        : widths.includes(DYNAMIC)
          ? DYNAMIC
          : widths.reduce((a, b) => a + b);
      const kernel = bilinearKernel(scale);
      return {
        inputs:
          sample_type === "bilinear"
            ? [first, [first[1], 1, kernel, kernel]]
            : images.map(() => [first[0], isSummed ? channels : DYNAMIC, DYNAMIC, DYNAMIC]),
        outputs: [[first[0], channels, ...first.slice(2).map((size) => sized(size, () => size * scale))]],
      };
    },
    compute: (tensors, { scale, sample_type, multi_input_mode }) => {
      const [{ shape }] = tensors;
      if (sample_type === "bilinear") {
        return withChannelsLast(tensors, { layout: null }, (image, filter) =>
          t.convTranspose2d(image, filter, {
            stride: scale,
            padding: Math.ceil((scale - 1) / 2),
            groups: shape[1],
          }),
        );
      }
      const enlarged = tensors.map((x) => {
        const repeats = repeatsOf(shape, x.shape, scale);
        return t.repeat(t.repeat(channelsLast(x), repeats, { axis: 1 }), repeats, { axis: 2 });
      });
      return channelsFirst(
        multi_input_mode === "sum" ? enlarged.reduce((a, b) => t.add(a, b)) : t.concat(enlarged, { axis: 3 }),
      );
    },
  }),
};
