// Operators that keep the elements, in another shape or order, or repeated.
import { DYNAMIC, type Inferred, type PartialShape, type Shape, sizeOf } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import { isKnown } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import {
  axes,
  axesOf,
  axisOf,
  axisOr,
  badOptions,
  badShape,
  count,
  define,
  derived,
  firstDType,
} from "./define.ts";
import { family, flag, free, product, requireRank, sized, sizes } from "./define.ts";

const RESHAPE = {
  shape: option.tuple(option.integer({ min: -4 })).or([]),
  reverse: flag(false),
  target_shape: sizes(0),
  keep_highest: flag(false),
};

/** The code that drops a size of 1, which only the reshape of 2.0 has. */
export const DROP = -5;

/** 0 copies a size, -1 takes what is left, -2 copies the rest, -3 merges two sizes, and -4 splits one in two. */
export function decodeShape(data: Shape, given: readonly number[], reverse: boolean, written = given): Shape {
  const source = reverse ? data.toReversed() : [...data];
  const codes = reverse ? given.toReversed() : [...given];
  const misfit = (): Error => badShape(data, `cannot be reshaped to (${written.join(", ")})`);
  const next = (): number => {
    const size = source.shift();
    if (size === undefined) throw misfit();
    return size;
  };
  const result: number[] = [];
  let rest: number | undefined;
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) result.push(next());
    else if (code === -2) result.push(...source.splice(0));
    else if (code === -3) result.push(product([next(), next()]));
    else if (code === DROP) {
      if (Math.abs(next()) !== 1) throw misfit();
    } else if (code === -4) {
      const [size, parts] = [next(), codes.splice(0, 2)];
      const known = parts.filter((part) => part > 0);
      if (parts.length < 2 || known.length === 0 || parts.some((part) => part === 0 || part < -1))
        throw misfit();
      const split = parts.map((part) => (part > 0 ? part : sized(size, () => size / known[0])));
      if (size !== DYNAMIC && (sizeOf(split) !== size || !split.every(Number.isInteger))) throw misfit();
      result.push(...split);
    } else {
      if (code === -1 && rest !== undefined) throw misfit();
      if (code === -1) rest = result.length;
      result.push(Math.abs(code));
      source.shift();
    }
  }
  // A size that is not known cancels out if it is copied.
  const known = (shape: Shape): number[] => shape.filter((size) => size !== DYNAMIC);
  const cancels = data.length - known(data).length === result.length - known(result).length;
  const isSettled = isKnown(data) || (cancels && given.every((code) => code > -3));
  if (rest !== undefined) result[rest] = isSettled ? sizeOf(known(data)) / sizeOf(known(result)) : DYNAMIC;
  if (!result.every(Number.isInteger) || (isKnown(data) && sizeOf(result) !== sizeOf(data))) throw misfit();
  return reverse ? result.reverse() : result;
}

function reshaped(
  data: Shape,
  { shape, reverse, target_shape, keep_highest }: ParsedOptions<typeof RESHAPE>,
): Shape {
  if (shape.length > 0) return decodeShape(data, shape, reverse);
  // In the older `target_shape`, it is 0 that takes what is left.
  return decodeShape(
    data,
    target_shape.map((size, axis) => (axis === 0 && keep_highest ? 0 : size || -1)),
    false,
  );
}

/** Fills in the one size of a shape that its number of elements settles. */
function completed(shape: PartialShape, other: PartialShape): PartialShape {
  const open = shape?.indexOf(DYNAMIC) ?? -1;
  if (!shape || open < 0 || !isKnown(other) || !isKnown(shape.with(open, 1))) return undefined;
  const size = sizeOf(other) / sizeOf(shape.with(open, 1));
  return Number.isInteger(size) ? shape.with(open, size) : undefined;
}

/** An operator that changes only the shape. */
export function reshaping<Options>(shapeOf: (data: Shape, options: Options) => PartialShape): {
  readonly inputs: string[];
  inferShape(
    inputs: readonly PartialShape[],
    options: Options,
    outputs: readonly PartialShape[],
  ): Inferred<Shape>;
  compute(inputs: t.Tensor[], options: Options): t.Tensor;
  flops(): number;
} {
  return {
    ...free,
    inputs: ["data"],
    inferShape: ([given], options, [output]) => {
      const data = completed(given, output) ?? given;
      return { inputs: [data], outputs: [data && shapeOf(data, options)] };
    },
    compute: ([x], options) =>
      t.reshape(x, shapeOf(x.shape, options) ?? x.shape.filter((size) => size !== 1)),
  };
}

function permutation(shape: Shape, { axes }: { readonly axes: readonly number[] }): number[] {
  if (axes.length === 0) return [...shape.keys()].reverse();
  requireRank(shape, axes.length);
  return axesOf(axes, shape);
}

/** Stretches some axes, which must have the size 1 or the new one already. */
function stretched(shape: Shape, axes: readonly number[], targets: readonly number[]): Shape {
  return axesOf(axes, shape).reduce((result, axis, at) => {
    if (targets[at] === 0 || targets[at] === shape[axis]) return result;
    if (shape[axis] > 1 && targets[at] !== DYNAMIC)
      throw badShape(shape, `cannot stretch axis ${axis} to ${targets[at]}`);
    return result.with(axis, shape[axis] > 1 ? shape[axis] : targets[at]);
  }, shape);
}

const LIKE = { lhs_axes: axes, rhs_axes: axes };

function stretchedLike(lhs: Shape, rhs: Shape, { lhs_axes, rhs_axes }: ParsedOptions<typeof LIKE>): Shape {
  if (!lhs_axes || !rhs_axes) requireRank(lhs, rhs.length);
  const targets = axesOf(rhs_axes ?? [...rhs.keys()], rhs).map((axis) => rhs[axis]);
  return stretched(lhs, lhs_axes ?? [...lhs.keys()], targets);
}

const bound = option.integer().or(null);
const RANGES = { lhs_begin: bound, lhs_end: bound, rhs_begin: bound, rhs_end: bound };

/** A range of the first shape's axes, which is all of them unless given, becomes a range of the second's. */
function reshapedLike(lhs: Shape, rhs: Shape, options: ParsedOptions<typeof RANGES>): Shape {
  const taken = rhs.slice(options.rhs_begin ?? 0, options.rhs_end ?? rhs.length);
  const result = [
    ...lhs.slice(0, options.lhs_begin ?? 0),
    ...taken,
    ...lhs.slice(options.lhs_end ?? lhs.length),
  ];
  if (isKnown(lhs) && isKnown(result) && sizeOf(lhs) !== sizeOf(result))
    throw badShape(lhs, `cannot be reshaped to (${result.join(", ")})`);
  return result;
}

function blockShapes(shape: Shape, block: number, isToSpace: boolean): { split: Shape; result: Shape } {
  requireRank(shape, 4);
  const [batch, channels, height, width] = shape;
  const scales = isToSpace ? [1 / block ** 2, block] : [block ** 2, 1 / block];
  const scaled = (size: number, by: number): number =>
    sized(size, () => (by < 1 ? size / Math.round(1 / by) : size * by));
  const result = [batch, scaled(channels, scales[0]), scaled(height, scales[1]), scaled(width, scales[1])];
  if (!result.every(Number.isInteger)) throw badShape(shape, `does not divide into blocks of ${block}`);
  const split = isToSpace
    ? [batch, block, block, result[1], height, width]
    : [batch, channels, result[2], block, result[3], block];
  return { split, result };
}

const blocks = family(
  { depth_to_space: [0, 3, 4, 1, 5, 2], space_to_depth: [0, 3, 5, 1, 2, 4] },
  (name, perm) =>
    define({
      ...free,
      name,
      inputs: ["data"],
      options: { block_size: count },
      inferShape: derived(
        (data, { block_size }) => blockShapes(data, block_size, name === "depth_to_space").result,
      ),
      compute: ([x], { block_size }) => {
        const { split, result } = blockShapes(x.shape, block_size, name === "depth_to_space");
        return t.reshape(t.transpose(t.reshape(x, split), perm), result);
      },
    }),
);

const MOVES = { ...free, inputs: ["data"] };

export const RESHAPING = {
  ...blocks,

  Reshape: define({
    ...reshaping(reshaped),
    name: "Reshape",
    aliases: ["reshape"],
    options: RESHAPE,
    check: ({ shape, target_shape }) => {
      if (shape.length + target_shape.length === 0)
        throw badOptions("shape is missing.", "Give one, as in shape: [0, -1].");
    },
  }),

  Flatten: define({
    ...reshaping((data) => [data[0] ?? 1, product(data.slice(1))]),
    name: "Flatten",
    aliases: ["flatten", "_npx_batch_flatten"],
  }),

  expand_dims: define({
    ...reshaping((data, { axis }: { readonly axis: number }) =>
      data.toSpliced(axisOf(axis, data, data.length + 1), 0, 1),
    ),
    name: "expand_dims",
    options: { axis: option.integer() },
  }),

  squeeze: define({
    ...reshaping((data, { axis }: { readonly axis: readonly number[] | null }) => {
      if (!axis && !isKnown(data)) return undefined;
      const dropped = axis ? axesOf(axis, data) : [...data.keys()].filter((at) => data[at] === 1);
      if (dropped.some((at) => Math.abs(data[at]) !== 1))
        throw badShape(data, "has a size other than 1 on an axis to drop");
      const kept = data.filter((_, at) => !dropped.includes(at));
      return kept.length > 0 ? kept : [1];
    }),
    name: "squeeze",
    options: { axis: axes },
  }),

  reshape_like: define({
    ...free,
    name: "reshape_like",
    inputs: ["lhs", "rhs"],
    options: RANGES,
    inferShape: ([lhs, rhs], options) => ({ outputs: [lhs && rhs && reshapedLike(lhs, rhs, options)] }),
    inferDType: firstDType,
    compute: ([lhs, rhs], options) => t.reshape(lhs, reshapedLike(lhs.shape, rhs.shape, options)),
  }),

  transpose: define({
    ...MOVES,
    name: "transpose",
    aliases: ["_np_transpose", "_npi_transpose"],
    options: { axes: option.tuple(option.integer()).or([]) },
    inferShape: derived((data, options) => permutation(data, options).map((axis) => data[axis])),
    compute: ([x], options) => t.transpose(x, permutation(x.shape, options)),
  }),

  SwapAxis: define({
    ...MOVES,
    name: "SwapAxis",
    aliases: ["swapaxes"],
    options: { dim1: axisOr(0), dim2: axisOr(0) },
    inferShape: derived((data, { dim1, dim2 }) => {
      const [a, b] = [axisOf(dim1, data), axisOf(dim2, data)];
      return data.with(a, data[b]).with(b, data[a]);
    }),
    compute: ([x], { dim1, dim2 }) => t.swapAxes(x, dim1, dim2),
  }),

  reverse: define({
    ...MOVES,
    name: "reverse",
    aliases: ["flip"],
    options: { axis: option.tuple(option.integer()) },
    inferShape: derived((data, { axis }) => axesOf(axis, data) && data),
    compute: ([x], { axis }) => t.flip(x, axis),
  }),

  broadcast_axis: define({
    ...MOVES,
    name: "broadcast_axis",
    aliases: ["broadcast_axes"],
    options: { axis: option.tuple(option.integer()).or([]), size: sizes(1) },
    check: ({ axis, size }) => {
      if (axis.length !== size.length)
        throw badOptions("axis and size differ in length.", "Give a size for each axis.");
    },
    inferShape: derived((data, { axis, size }) => stretched(data, axis, size)),
    compute: ([x], { axis, size }) => t.broadcastTo(x, stretched(x.shape, axis, size)),
  }),

  broadcast_to: define({
    ...MOVES,
    name: "broadcast_to",
    options: { shape: sizes(0) },
    inferShape: derived((data, { shape }) => {
      requireRank(data, shape.length);
      return stretched(data, [...data.keys()], shape);
    }),
    compute: ([x], { shape }) => t.broadcastTo(x, stretched(x.shape, [...x.shape.keys()], shape)),
  }),

  broadcast_like: define({
    ...free,
    name: "broadcast_like",
    inputs: ["lhs", "rhs"],
    options: LIKE,
    check: ({ lhs_axes, rhs_axes }) => {
      if (lhs_axes?.length !== rhs_axes?.length)
        throw badOptions("lhs_axes and rhs_axes differ in length.", "Give both or neither.");
    },
    inferShape: ([lhs, rhs], options) => ({ outputs: [lhs && rhs && stretchedLike(lhs, rhs, options)] }),
    inferDType: firstDType,
    compute: ([lhs, rhs], options) => t.broadcastTo(lhs, stretchedLike(lhs.shape, rhs.shape, options)),
  }),

  tile: define({
    ...MOVES,
    name: "tile",
    options: { reps: option.tuple(count) },
    inferShape: derived((data, { reps }) => {
      const rank = Math.max(data.length, reps.length);
      return Array.from({ length: rank }, (_, axis) =>
        product([data.at(axis - rank) ?? 1, reps.at(axis - rank) ?? 1]),
      );
    }),
    compute: ([x], { reps }) => t.tile(x, reps),
  }),

  repeat: define({
    ...MOVES,
    name: "repeat",
    options: { repeats: count, axis: option.integer().or(null) },
    inferShape: derived((data, { repeats, axis }) =>
      axis === null
        ? [product([...data, repeats])]
        : data.with(axis, product([data[axisOf(axis, data)], repeats])),
    ),
    compute: ([x], { repeats, axis }) => t.repeat(x, repeats, { axis: axis ?? undefined }),
  }),
};
