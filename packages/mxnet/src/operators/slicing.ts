// Operators that cut tensors, join them and pad them.
import { DYNAMIC, type PartialShape, type Shape } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import { mergeShapes, numbered } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import {
  arity,
  axesOf,
  axisOf,
  axisOr,
  badOptions,
  badShape,
  define,
  derived,
  family,
  firstDType,
  flag,
  free,
} from "./define.ts";
import { narrow, requireRank, sameShapes, sized, sizes, variadic } from "./define.ts";
import { inEitherLayout } from "./layout.ts";

interface Run {
  readonly start: number;
  readonly size: number;
  readonly step: number;
}

/** Python's `begin:end:step` of an axis. */
function runOf(length: number, begin: number | null, end: number | null, step = 1): Run {
  if (length === DYNAMIC) return { start: 0, size: DYNAMIC, step };
  const [least, most] = step > 0 ? [0, length] : [-1, length - 1];
  const bound = (given: number | null, fallback: number): number =>
    given === null ? fallback : Math.min(Math.max(given < 0 ? given + length : given, least), most);
  const start = bound(begin, step > 0 ? least : most);
  return { start, size: Math.max(0, Math.ceil((bound(end, step > 0 ? most : least) - start) / step)), step };
}

function cut(x: Tensor, runs: readonly Run[]): Tensor {
  return inEitherLayout([x], ([data], place) =>
    runs.reduce((rest, { start, size, step }, axis) => narrow(rest, place(axis), start, size, step), data),
  );
}

const whole = (size: number): Run => ({ start: 0, size, step: 1 });
const shapeOf = (runs: readonly Run[]): Shape => runs.map(({ size }) => size);

const bounds = option.tuple(option.integer().or(null));
const SLICE = { begin: bounds, end: bounds, step: bounds.or([]) };

function sliceRuns(data: Shape, { begin, end, step }: ParsedOptions<typeof SLICE>): Run[] {
  requireRank(data, begin.length, Infinity);
  return data.map((size, axis) => runOf(size, begin[axis] ?? null, end[axis] ?? null, step[axis] ?? 1));
}

const SLICE_AXIS = { axis: option.integer(), begin: option.integer(), end: option.integer().or(null) };

function axisRuns(data: Shape, { axis: given, begin, end }: ParsedOptions<typeof SLICE_AXIS>): Run[] {
  const axis = axisOf(given, data);
  const length = data[axis];
  if (length === DYNAMIC && begin >= 0 && end !== null && end > begin)
    return data.map(whole).with(axis, { start: begin, size: end - begin, step: 1 });
  const run = runOf(length, begin, end);
  if (length !== DYNAMIC && (run.size === 0 || Math.abs(begin) > length || (end ?? 0) > length))
    throw badShape(data, `has no slice from ${begin} to ${end ?? "the end"} along axis ${axis}`);
  return data.map(whole).with(axis, run);
}

function likeRuns(data: Shape, like: Shape, axes: readonly number[]): Run[] {
  if (axes.length === 0) requireRank(like, data.length);
  const chosen = axes.length > 0 ? axesOf(axes, data) : [...data.keys()];
  return data.map((size, axis) => {
    if (!chosen.includes(axis)) return whole(size);
    if (size !== DYNAMIC && like[axisOf(axis, like)] > size)
      throw badShape(data, `is smaller than (${like.join(", ")})`);
    return whole(like[axisOf(axis, like)]);
  });
}

const pair = option.tuple(option.integer({ min: 0 })).or([0, 0]);
const CROP = {
  num_args: option.integer({ min: 1, max: 2 }),
  offset: pair,
  h_w: pair,
  center_crop: flag(false),
};

function cropRuns(
  data: Shape,
  like: PartialShape,
  { offset, h_w, center_crop }: ParsedOptions<typeof CROP>,
): Run[] {
  requireRank(data, 4);
  if (like) requireRank(like, 4);
  return data.map((length, axis) => {
    if (axis < 2) return whole(length);
    const size = like?.[axis] ?? h_w[axis - 2];
    const start = center_crop ? Math.floor((length - size) / 2) : offset[axis - 2];
    if (length !== DYNAMIC && size !== DYNAMIC && (start < 0 || start + size > length))
      throw badShape(data, `has no room for a crop of ${size} from ${Math.max(start, 0)} along axis ${axis}`);
    return { start, size, step: 1 };
  });
}

// The inputs of the second are the flat weights of a recurrent layer. Those of unknown length are the first
// layer's, one for each direction, and so equally long.
const concats = family({ Concat: 1, _rnn_param_concat: 2 }, (name, mostOpen) =>
  define({
    ...free,
    ...variadic,
    name,
    aliases: name === "Concat" ? ["concat"] : [],
    options: { num_args: arity, dim: axisOr(1) },
    inferShape: (inputs, { dim }, [output]) => {
      const model = inputs.find(Boolean) ?? output;
      if (!model) return { outputs: [] };
      const axis = axisOf(dim, model);
      let rest = model.with(axis, DYNAMIC);
      for (const shape of [...inputs, output])
        if (shape?.length === rest.length)
          rest = (mergeShapes(rest, shape.with(axis, DYNAMIC)) ?? rest) as number[];
      const lengths = inputs.map((shape) => shape?.[axis] ?? DYNAMIC);
      const open = lengths.filter((length) => length === DYNAMIC).length;
      const known = lengths.reduce((sum, length) => sum + Math.max(length, 0), 0);
      const share = ((output?.[axis] ?? DYNAMIC) - known) / open;
      const left = open <= mostOpen && Number.isInteger(share) && share >= 0 ? share : DYNAMIC;
      return {
        inputs: lengths.map((length) => rest.with(axis, length === DYNAMIC ? left : length)),
        outputs: [rest.with(axis, open > 0 ? DYNAMIC : known)],
      };
    },
    compute: (inputs, { dim }) =>
      inEitherLayout(inputs, (parts, place) =>
        t.concat(parts, { axis: place(axisOf(dim, inputs[0].shape)) }),
      ),
  }),
);

export const SLICING = {
  slice: define({
    ...free,
    name: "slice",
    aliases: ["crop"],
    inputs: ["data"],
    options: SLICE,
    check: ({ begin, end, step }) => {
      if (
        begin.length !== end.length ||
        (step.length > 0 && step.length !== begin.length) ||
        step.includes(0)
      )
        throw badOptions(
          "begin, end and step differ in length, or a step is 0.",
          "Give each a number or null for each axis.",
        );
    },
    inferShape: derived((data, options) => shapeOf(sliceRuns(data, options))),
    compute: ([x], options) => cut(x, sliceRuns(x.shape, options)),
  }),

  slice_axis: define({
    ...free,
    name: "slice_axis",
    inputs: ["data"],
    options: SLICE_AXIS,
    inferShape: derived((data, options) => shapeOf(axisRuns(data, options))),
    compute: ([x], options) => cut(x, axisRuns(x.shape, options)),
  }),

  slice_like: define({
    ...free,
    name: "slice_like",
    inputs: ["data", "shape_like"],
    options: { axes: option.tuple(option.integer()).or([]) },
    inferShape: ([data, like], { axes }) => ({
      outputs: [data && like && shapeOf(likeRuns(data, like, axes))],
    }),
    inferDType: firstDType,
    compute: ([x, like], { axes }) => cut(x, likeRuns(x.shape, like.shape, axes)),
  }),

  Crop: define({
    ...free,
    name: "Crop",
    countedBy: "num_args",
    options: CROP,
    inputs: ({ num_args }) => (num_args === 1 ? ["data"] : ["data", "crop_like"]),
    check: ({ offset, h_w }) => {
      if (offset.length !== 2 || h_w.length !== 2)
        throw badOptions("offset and h_w are not pairs.", "Give [height, width].");
    },
    inferShape: ([data, like], options) => {
      if (!data || (options.num_args === 2 && !like)) return { outputs: [] };
      if (!like && options.h_w.includes(0))
        throw badShape(data, "is cropped to nothing", "Give h_w, or a second input to crop like.");
      return { outputs: [shapeOf(cropRuns(data, like, options))] };
    },
    compute: (inputs, options) => cut(inputs[0], cropRuns(inputs[0].shape, inputs.at(1)?.shape, options)),
  }),

  SliceChannel: define({
    ...free,
    name: "SliceChannel",
    aliases: ["split"],
    inputs: ["data"],
    options: { num_outputs: arity, axis: axisOr(1), squeeze_axis: flag(false) },
    outputs: ({ num_outputs }) => numbered("output", num_outputs),
    inferShape: ([data], { num_outputs, axis: given, squeeze_axis }, outputs) => {
      if (!data) return { outputs: [] };
      const axis = axisOf(given, data);
      const size = sized(data[axis], (length) => length / num_outputs);
      if (!Number.isInteger(size) || (squeeze_axis && size > 1))
        throw badShape(
          data,
          `does not split into ${num_outputs} ${squeeze_axis ? "single" : "equal"} parts along axis ${axis}`,
        );
      const part = squeeze_axis && data.length > 1 ? data.toSpliced(axis, 1) : data.with(axis, size);
      return { outputs: outputs.map(() => part) };
    },
    compute: ([x], { num_outputs, axis, squeeze_axis }) =>
      squeeze_axis && x.shape.length > 1 ? t.unstack(x, { axis }) : t.split(x, num_outputs, { axis }),
  }),

  Concat: concats.Concat,

  stack: define({
    ...free,
    ...variadic,
    name: "stack",
    options: { num_args: arity, axis: axisOr(0) },
    inferShape: (inputs, { axis }) => {
      const parts = sameShapes(inputs, undefined, []);
      const [part] = parts.outputs;
      return { ...parts, outputs: [part?.toSpliced(axisOf(axis, part, part.length + 1), 0, inputs.length)] };
    },
    compute: (inputs, { axis }) => t.stack(inputs, { axis }),
  }),

  Pad: define({
    ...free,
    name: "Pad",
    aliases: ["pad"],
    inputs: ["data"],
    options: {
      mode: option.choice("constant", "edge", "reflect"),
      pad_width: sizes(0),
      constant_value: option.number().or(0),
    },
    inferShape: derived((data, { mode, pad_width }) => {
      if (pad_width.length !== 2 * data.length)
        throw badShape(data, "needs a pad_width with two numbers for each axis");
      return data.map((length, axis) => {
        const [before, after] = pad_width.slice(2 * axis);
        if (mode === "reflect" && length > 0 && Math.max(before, after) >= length)
          throw badShape(data, `is too small to reflect by ${Math.max(before, after)} along axis ${axis}`);
        return sized(length, () => before + length + after);
      });
    }),
    compute: ([data], { mode, pad_width, constant_value }) =>
      inEitherLayout([data], ([x], place) => {
        const widths: number[][] = [];
        data.shape.forEach((_, axis) => (widths[place(axis)] = pad_width.slice(2 * axis, 2 * axis + 2)));
        return t.pad(x, widths, mode === "constant" ? { value: constant_value } : { mode });
      }),
  }),
};
