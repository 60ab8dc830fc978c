// Ops that move elements about, or only change the shape.
import {
  ArgumentError,
  type DType,
  DYNAMIC,
  formatShape,
  isDynamic,
  type Shape,
  ShapeError,
  sizeOf,
} from "@weft/core";
import { broadcastShapes } from "@weft/graph/internal";
import { isTensor, type Operand, type Tensor, weaken } from "../runtime/index.ts";
import {
  type Axes,
  fixedSize,
  isRunTime,
  readAxes,
  readAxis,
  readInteger,
  readList,
  readOptions,
  readShape,
} from "./arguments.ts";
import { toIndices } from "./indices.ts";
import { mismatch, op, opError, opName } from "./op.ts";
import * as p from "./primitives.ts";
import { isNumber, type TensorLike, toTensor } from "./promotion.ts";
import { readSizes, stretchTo } from "./sizes.ts";

/** `Count` copies of a type, or an array of them if the count is not a literal. */
export type Tuple<Item, Count extends number, Built extends Item[] = []> = number extends Count
  ? Item[]
  : Built["length"] extends Count
    ? Built
    : Built["length"] extends 64
      ? Item[]
      : Tuple<Item, Count, [...Built, Item]>;

/** The options of an op that works along one axis. */
export interface AxisOptions {
  readonly axis?: number;
}

/** The options of an op that works along several axes. */
export interface AxesOptions {
  readonly axis?: Axes;
}

/** A size that is known only at run time, as a traced JavaScript number. */
function asNumber(size: Operand): number {
  return isTensor(size) ? weaken(p.cast(size, "float64"), true) : size;
}

/** The sizes of the axes. With a rank, which is checked, they are a tuple. A run-time size is a traced number. */
export const shape = op(
  "shape",
  <Rank extends number = number>(x: TensorLike, rank?: Rank): Tuple<number, Rank> => {
    const value = toTensor(x);
    if (rank !== undefined && readInteger("the rank", rank, 0) !== value.shape.length) {
      throw opError(
        ShapeError,
        `expected ${readInteger("the rank", rank)} axes, but the shape is ${formatShape(value.shape)}.`,
        "Check the tensor's shape before this line.",
      );
    }
    return value.shape.map((_, axis) => asNumber(p.extent(value, axis))) as Tuple<number, Rank>;
  },
);

/** The type of the elements. */
export const dtype = op("dtype", (x: TensorLike): DType => toTensor(x).dtype);
/** The number of axes. */
export const ndim = op("ndim", (x: TensorLike): number => toTensor(x).shape.length);

/** How many elements some axes span: a number, or an int32 scalar if one of them is dynamic. */
export function countOver(x: Tensor, axes: readonly number[]): Operand {
  const fixed = sizeOf(axes.map((axis) => Math.abs(x.shape[axis])));
  if (!isDynamic(x.shape) || !axes.includes(0)) return fixed;
  return fixed === 1 ? p.extent(x, 0) : p.mul(p.extent(x, 0), fixed);
}

/** The number of elements. */
export const size = op("size", (x: TensorLike): number => {
  const value = toTensor(x);
  return asNumber(countOver(value, [...value.shape.keys()]));
});

/** The shape that `wanted` stands for, once its -1 is worked out from the elements of `from`. */
export function resolveShape(from: Shape, wanted: Shape): Shape {
  const sizes = readList("the shape", wanted).map((given) => readInteger("a size", given, -1));
  // The shape of a dynamic tensor itself starts with -1, which leaves room for one more.
  const kept = isDynamic(from) && isDynamic(sizes) ? 1 : 0;
  const unknown = sizes.indexOf(-1, kept);
  if (unknown !== sizes.lastIndexOf(-1) && unknown >= 0) {
    throw mismatch(from, sizes, "leave more than one size open", "Give -1 for one size at most.");
  }
  if (isDynamic(from) && (unknown < 0 || kept === 0)) return sizes;
  const count = sizeOf(from.slice(kept));
  const known = Math.abs(sizeOf(sizes));
  if (unknown < 0 ? known === count : known > 0 && count % known === 0) {
    return unknown < 0 ? sizes : sizes.with(unknown, count / known);
  }
  throw opError(
    ShapeError,
    `the ${count} elements of ${formatShape(from)} do not fill the shape [${sizes.join(", ")}].`,
    "Give sizes whose product is the number of elements. One may be -1.",
  );
}

/** The same elements in another shape. One size may be -1, to be worked out. */
export const reshape = op("reshape", (x: TensorLike, shape: Shape): Tensor => {
  const value = toTensor(x);
  const [first, ...row] = readList("the shape", shape);
  if (!isDynamic(value.shape) || !isRunTime(first)) return p.reshape(value, resolveShape(value.shape, shape));
  const result = p.reshape(value, resolveShape(value.shape, [DYNAMIC, ...row]));
  return stretchTo(result, { shape: result.shape, length: toIndices(first) });
});

/** The shape with the axes `from` up to `to` as one. */
export function mergeAxes(shape: Shape, from: number, to: number): Shape {
  const merged = from === 0 && to > 0 && isDynamic(shape) ? DYNAMIC : sizeOf(shape.slice(from, to));
  return shape.toSpliced(from, to - from, merged);
}

/** The options of `flatten`. */
export interface FlattenOptions {
  /** The first and last axis to merge: all of them unless given. */
  readonly startAxis?: number;
  readonly endAxis?: number;
}

/** Merges axes into one. `{ startAxis: 1 }` keeps a batch axis. */
export const flatten = op("flatten", (x: TensorLike, options?: FlattenOptions): Tensor => {
  const { startAxis = 0, endAxis = -1 } = readOptions(options, ["startAxis", "endAxis"]);
  const value = toTensor(x);
  const from = value.shape.length === 0 ? [1] : value.shape;
  const [start, end] = [readAxis(startAxis, from), readAxis(endAxis, from)];
  if (start > end) {
    throw opError(ArgumentError, `startAxis ${start} is past endAxis ${end}.`, "Give them in order.");
  }
  return p.reshape(value, mergeAxes(from, start, end + 1));
});

/** Adds axes of size 1, at these positions of the result. */
export const expandDims = op(
  "expandDims",
  (x: TensorLike, axis: Axes | AxesOptions = 0): Tensor => {
    const value = toTensor(x);
    const given = axesIn(axis) ?? 0;
    const axes = readAxes(given, value.shape, Array.isArray(given) ? given.length : 1);
    const shape = axes.reduce((sizes, at) => sizes.toSpliced(at, 0, 1), [...value.shape]);
    return p.reshape(value, shape);
  },
  2,
);

/** For ops whose only option is the axis, which may then be given bare. */
function axesIn(given: Axes | AxesOptions | undefined): Axes | undefined {
  if (isNumber(given) || isTensor(given) || Array.isArray(given)) return given as Axes;
  return readOptions(given as AxesOptions | undefined, ["axis"]).axis;
}

/** Removes axes of size 1: all of them, or those given. */
export const squeeze = op("squeeze", (x: TensorLike, axis?: Axes | AxesOptions): Tensor => {
  const value = toTensor(x);
  const given = axesIn(axis);
  const axes = readAxes(given, value.shape).filter((at) => given !== undefined || fixedSize(value, at) === 1);
  const wide = axes.find((at) => Math.abs(value.shape[at]) !== 1);
  if (wide !== undefined) {
    throw opError(
      ShapeError,
      `axis ${wide} of ${formatShape(value.shape)} is not of size 1.`,
      "Name only axes of size 1.",
    );
  }
  const shape = value.shape.filter((_, at) => !axes.includes(at));
  return p.reshape(value, shape);
});

/** Axis `i` of the result is axis `perm[i]` of x. With no `perm`, the axes are reversed. */
export const transpose = op("transpose", (x: TensorLike, perm?: readonly number[]): Tensor => {
  const value = toTensor(x);
  if (perm === undefined) return p.transpose(value, [...value.shape.keys()].reverse());
  const order = readList("the order of the axes", perm).map((axis) => readAxis(axis, value.shape));
  if (order.length === value.shape.length && new Set(order).size === order.length)
    return p.transpose(value, order);
  throw opError(
    ShapeError,
    `[${order.join(", ")}] is no order of the axes of ${formatShape(value.shape)}.`,
    "Name each axis once.",
  );
});

/** Exchanges two axes. */
export const swapAxes = op("swapAxes", (x: TensorLike, first: number, second: number): Tensor => {
  const value = toTensor(x);
  const [a, b] = [readAxis(first, value.shape), readAxis(second, value.shape)];
  return p.transpose(value, [...value.shape.keys()].with(a, b).with(b, a));
});

/** Moves one axis, and keeps the order of the others. */
export const moveAxis = op("moveAxis", (x: TensorLike, from: number, to: number): Tensor => {
  const value = toTensor(x);
  return p.moveAxis(value, readAxis(from, value.shape), readAxis(to, value.shape));
});

/** Stretches axes of size 1, and adds leading ones, to reach a shape. */
export const broadcastTo = op("broadcastTo", (x: TensorLike, shape: Shape): Tensor => {
  const value = toTensor(x);
  const keepsLength = isDynamic(value.shape) && isDynamic(readList("the shape", shape));
  return keepsLength
    ? p.broadcast(value, [DYNAMIC, ...readShape(shape.slice(1))])
    : stretchTo(value, readSizes(shape));
});

function broadcastTogether(tensors: readonly Tensor[]): Tensor[] {
  const shape = tensors.reduce<Shape>((common, x) => broadcastShapes(opName(), common, x.shape), []);
  const model = tensors.find((x) => isDynamic(x.shape));
  return tensors.map((x) => p.broadcast(x, shape, model));
}

/** The tensors, each stretched to their common shape. */
export const broadcastArrays = op("broadcastArrays", (xs: readonly TensorLike[]): Tensor[] =>
  broadcastTogether(readList("the tensors", xs).map((x) => toTensor(x))),
);

/** Reverses the order along some axes: all unless given. */
export const flip = op("flip", (x: TensorLike, axis?: Axes | AxesOptions): Tensor => {
  let value = toTensor(x);
  let axes = readAxes(axesIn(axis), value.shape);
  if (isDynamic(value.shape) && axes[0] === 0) {
    const length = p.extent(value, 0);
    value = p.gather(value, p.sub(p.sub(length, 1), p.iota(length)), 0);
    axes = axes.slice(1);
  }
  const start = value.shape.map((size, at) => (axes.includes(at) ? Math.max(0, size - 1) : 0));
  const step = value.shape.map((_, at) => (axes.includes(at) ? -1 : 1));
  return p.slice(value, start, step, value.shape);
});

/** Shifts the elements along an axis, and those that leave come in at the other end. With no axis, x counts as flat. */
export const roll = op("roll", (x: TensorLike, shift: number, options?: AxisOptions): Tensor => {
  const { axis } = readOptions(options, ["axis"]);
  const value = toTensor(x);
  if (axis === undefined) return p.reshape(roll(flatten(value), shift, { axis: 0 }), value.shape);
  const along = readAxis(axis, value.shape);
  const length = p.extent(value, along);
  if (length === 0) return value;
  if (isTensor(shift) || isTensor(length)) {
    const back = p.sub(length, p.rem(toIndices(shift), length));
    return p.gather(value, p.rem(p.add(p.iota(length), back), length), along);
  }
  const cut = (length - (readInteger("the shift", shift) % length)) % length;
  return p.concat([p.narrow(value, along, cut, length - cut), p.narrow(value, along, 0, cut)], along);
});
