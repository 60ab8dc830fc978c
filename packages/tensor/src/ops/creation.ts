// Makes tensors: from data, from a pattern, or from another tensor in a new dtype.
import { ArgumentError, type DType, isFloat, type Shape, sizeOf } from "@weft/core";
import { constant, isTensor, scalar, type Tensor } from "../runtime/index.ts";
import {
  fixedSize,
  isRunTime,
  readAxis,
  readDType,
  readFlag,
  readInteger,
  readList,
  readNumber,
  readOptions,
  readShape,
} from "./arguments.ts";
import { hasTensor, readHostValues } from "./host-values.ts";
import { toIndices } from "./indices.ts";
import { op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { castExactly, convert, isNumber, type TensorLike, toTensor, toTensors } from "./promotion.ts";
import { flatten, resolveShape } from "./shapes.ts";
import { readSizes, stretchTo } from "./sizes.ts";

/** The options of an op that makes a tensor. */
export interface DTypeOptions {
  readonly dtype?: DType;
}

/** The options of `tensor`. */
export interface TensorOptions extends DTypeOptions {
  /** The shape to give the elements, in row-major order. One size may be -1. */
  readonly shape?: Shape;
}

function optionalDType(dtype: DType | undefined): DType | undefined {
  return dtype === undefined ? undefined : readDType(dtype);
}

function dtypeIn(options: DTypeOptions | undefined): DType | undefined {
  return optionalDType(readOptions(options, ["dtype"]).dtype);
}

/**
 * A tensor from a number, nested arrays or a typed array, which is copied. Numbers are float32 unless a dtype
 * is given. Given a tensor, it gives it back with its methods.
 */
export const tensor = op("tensor", (values: TensorLike, options?: TensorOptions): Tensor => {
  const { dtype, shape } = readOptions(options, ["dtype", "shape"]);
  if (hasTensor(values)) {
    const x = toTensor(values, optionalDType(dtype));
    return shape === undefined ? x : p.reshape(x, resolveShape(x.shape, shape));
  }
  const array = readHostValues(values, optionalDType(dtype));
  return constant(shape === undefined ? array : { ...array, shape: resolveShape(array.shape, shape) });
});

/**
 * The elements in another dtype. A float becomes an integer by truncating and saturating, with NaN as 0, and an
 * integer becomes another by wrapping.
 */
export const cast = op("cast", (x: TensorLike, dtype: DType): Tensor => {
  const target = readDType(dtype);
  // Plain numbers are read as float64, so that they are rounded only once.
  const exact = isTensor(x) && !isNumber(x) ? x : toTensor(x, ArrayBuffer.isView(x) ? undefined : "float64");
  return p.cast(exact, target);
});

/** The same bits as another dtype, among float32, int32 and uint32. */
export const bitcast = op("bitcast", (x: TensorLike, dtype: DType) =>
  p.bitcast(toTensor(x), readDType(dtype)),
);

/** A tensor filled with a value, or with copies of a tensor that broadcasts to the shape. */
export const full = op("full", (shape: Shape, value: TensorLike, options?: DTypeOptions): Tensor => {
  return stretchTo(toTensor(value, dtypeIn(options)), readSizes(shape));
});

/** A tensor of zeros: float32, unless a dtype is given. */
export const zeros = op("zeros", (shape: Shape, options?: DTypeOptions) => full(shape, 0, options));
/** A tensor of ones: float32, unless a dtype is given. */
export const ones = op("ones", (shape: Shape, options?: DTypeOptions) => full(shape, 1, options));

/** A tensor filled with a value, with the shape and dtype of another. */
export const fullLike = op("fullLike", (x: TensorLike, value: TensorLike, options?: DTypeOptions): Tensor => {
  const model = toTensor(x);
  return p.broadcast(toTensor(value, dtypeIn(options) ?? model.dtype), model.shape, model);
});

/** Zeros in the shape and dtype of `x`. */
export const zerosLike = op("zerosLike", (x: TensorLike, options?: DTypeOptions) => fullLike(x, 0, options));
/** Ones in the shape and dtype of `x`. */
export const onesLike = op("onesLike", (x: TensorLike, options?: DTypeOptions) => fullLike(x, 1, options));

/** The options of `arange`. */
export interface ArangeOptions extends DTypeOptions {
  /** 1 unless given. */
  readonly step?: number;
}

export interface Arange {
  (stop: number, options?: ArangeOptions): Tensor;
  (start: number, stop: number, options?: ArangeOptions): Tensor;
  (start: number, stop: number, step: number, options?: DTypeOptions): Tensor;
}

/** The numbers from `start` up to but not including `stop`: int32 if all are whole, and else float32. */
export const arange: Arange = op("arange", (...args: (number | ArangeOptions | undefined)[]): Tensor => {
  const bounds = args.filter((arg) => typeof arg === "number" || isTensor(arg));
  const options = readOptions(args[bounds.length] as ArangeOptions | undefined, ["dtype", "step"]);
  const [from, to] = bounds.length === 1 ? [0, bounds[0]] : bounds;
  const step = readNumber("the step", bounds[2] ?? options.step ?? 1);
  if (step === 0) throw opError(ArgumentError, "the step cannot be 0.", "Give a positive or negative step.");
  if (isRunTime(from) || isRunTime(to)) return arangeAtRunTime(from, to, step, optionalDType(options.dtype));
  const [start, stop] = [readNumber("the start", from), readNumber("the stop", to)];
  const dtype =
    optionalDType(options.dtype) ?? ([start, stop, step].every(Number.isInteger) ? "int32" : "float32");
  const [count] = readShape([Math.max(0, Math.ceil((stop - start) / step))]);
  if (!isFloat(dtype))
    readHostValues(count > 1 ? [start, start + step, start + (count - 1) * step] : [start], dtype);
  return progression(p.iota(count), start, step, dtype);
});

/** `start + i * step`. Fractions are worked out in float64, so that each is rounded once. */
function progression(positions: Tensor, start: number, step: number, dtype: DType): Tensor {
  let values = p.cast(positions, dtype === "int32" || (start === 0 && step === 1) ? dtype : "float64");
  if (step !== 1) values = p.mul(values, step);
  return p.cast(start === 0 ? values : p.add(values, convert(start, values.dtype)), dtype);
}

function arangeAtRunTime(from: number, to: number, step: number, dtype: DType = "int32"): Tensor {
  const [start, stop] = [toTensor(from, "float64"), toTensor(to, "float64")];
  if (!isFloat(dtype)) {
    for (const bound of [start, stop, scalar(step, "float64")]) castExactly(bound, "int32");
  }
  const count = p.max(p.cast(p.neg(p.floor(p.div(p.sub(start, stop), step))), "int32"), 0);
  if (isFloat(dtype) || dtype === "int32") return progression(p.iota(count), start, step, dtype);
  return castExactly(progression(p.iota(count), start, step, "float64"), dtype);
}

/** The options of `linspace`. */
export interface LinspaceOptions extends DTypeOptions {
  /** Whether the last value is `stop`: true unless given. */
  readonly endpoint?: boolean;
}

/** `count` evenly spaced numbers from `start` to `stop`. */
export const linspace = op(
  "linspace",
  (start: number, stop: number, count: number, options?: LinspaceOptions) => {
    const { dtype, endpoint } = readOptions(options, ["dtype", "endpoint"]);
    const [size] = readShape([readInteger("the count", count, 0)]);
    const gaps = Math.max(1, readFlag("endpoint", endpoint, true) ? size - 1 : size);
    const [first, last] = toTensors([start, stop], "float64");
    const positions = p.cast(p.iota(size), "float64");
    const values = p.add(first, p.mul(positions, p.div(p.sub(last, first), gaps)));
    const isDouble = [start, stop].some((end) => isTensor(end) && !isNumber(end) && end.dtype === "float64");
    return p.cast(
      p.select(p.eq(positions, gaps), last, values),
      optionalDType(dtype) ?? (isDouble ? "float64" : "float32"),
    );
  },
);

/** The options of `eye` and `tri`. */
export interface MatrixOptions extends DTypeOptions {
  /** As many as the rows unless given. */
  readonly columns?: number;
  /** The diagonal: 0 is the main one, and positive ones lie above it. */
  readonly offset?: number;
}

/** Compares each element's column with the column in which the diagonal crosses its row. */
export function diagonalMask(compare: p.Binary, rows: number, columns: number, offset: number): Tensor {
  readShape([rows, columns]);
  const crossings = p.add(p.reshape(p.iota(rows), [rows, 1]), Math.max(-rows, Math.min(offset, columns)));
  return compare(p.iota(columns), crossings);
}

function matrix(name: string, compare: p.Binary): (rows: number, options?: MatrixOptions) => Tensor {
  return op(name, (rows: number, options?: MatrixOptions) => {
    const {
      columns = rows,
      offset = 0,
      dtype = "float32",
    } = readOptions(options, ["columns", "offset", "dtype"]);
    const [height, width] = readShape([rows, columns]);
    return p.cast(diagonalMask(compare, height, width, readInteger("the offset", offset)), readDType(dtype));
  });
}

/** A matrix with ones on a diagonal. */
export const eye = matrix("eye", p.eq);
/** A matrix with ones on and below a diagonal: with `dtype: "bool"`, a causal mask. */
export const tri = matrix("tri", p.le);

/** The options of `oneHot`. */
export interface OneHotOptions extends DTypeOptions {
  /** Where the new axis goes: last unless given. */
  readonly axis?: number;
}

/** For each index, `depth` zeros with a one at that index. An index outside `[0, depth)` is an error. */
export const oneHot = op("oneHot", (indices: TensorLike, depth: number, options?: OneHotOptions): Tensor => {
  const { axis = -1, dtype = "float32" } = readOptions(options, ["axis", "dtype"]);
  const classes = p.iota(sizeOf(readShape([depth])));
  // Looking each index up among the classes checks its range.
  const labels = p.gather(classes, toIndices(indices), 0);
  const hot = p.eq(p.reshape(labels, [...labels.shape, 1]), classes);
  return p.cast(p.moveAxis(hot, labels.shape.length, readAxis(axis, labels.shape, 1)), readDType(dtype));
});

/** One grid for each vector, whose axis `i` runs along vector `i` (NumPy's "ij" indexing). */
export const meshgrid = op("meshgrid", (vectors: readonly TensorLike[]): Tensor[] => {
  const axes = readList("the vectors", vectors).map((vector) => toTensor(vector));
  const shape = readShape(axes.map((vector) => fixedSize(flatten(vector), 0)));
  return axes.map((vector, axis) => {
    const upright = shape.map((size, at) => (at === axis ? size : 1));
    return p.broadcast(p.reshape(vector, upright), shape);
  });
});
