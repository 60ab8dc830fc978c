// The primitives as functions, for writing ops with. Nothing here promotes: tensors must have one dtype, and a
// number takes that of the tensor beside it. A step that would change nothing is left out.
import {
  type BinaryOp,
  type CompareOp,
  type DType,
  DYNAMIC,
  isDynamic,
  type Reducer,
  sameShape,
  type Shape,
  type UnaryOp,
} from "@weft/core";
import { apply, isTensor, isTracing, type Operand, scalar, type Tensor } from "../runtime/index.ts";

function like(value: Operand, model: Operand): Tensor {
  return isTensor(value) ? value : scalar(value, (model as Tensor).dtype);
}

function unary(op: UnaryOp): (x: Tensor) => Tensor {
  const operation = { op };
  return (x) => apply(operation, [x]);
}

export type Binary = (a: Operand, b: Operand) => Tensor;

function binary(op: BinaryOp | CompareOp): Binary {
  const operation = { op } as { op: BinaryOp };
  return (a, b) => apply(operation, [like(a, b), like(b, a)]);
}

export const neg = unary("neg");
export const abs = unary("abs");
export const not = unary("not");
export const floor = unary("floor");
export const sqrt = unary("sqrt");
export const exp = unary("exp");
export const expm1 = unary("expm1");
export const log = unary("log");
export const log1p = unary("log1p");
export const sin = unary("sin");
export const cos = unary("cos");
export const tanh = unary("tanh");
export const erf = unary("erf");

export const add = binary("add");
export const sub = binary("sub");
export const mul = binary("mul");
export const div = binary("div");
export const rem = binary("rem");
export const pow = binary("pow");
export const atan2 = binary("atan2");
export const min = binary("min");
export const max = binary("max");
export const and = binary("and");
export const or = binary("or");
export const xor = binary("xor");
export const shl = binary("shl");
export const shr = binary("shr");
export const eq = binary("eq");
export const lt = binary("lt");
export const le = binary("le");

export function select(test: Tensor, a: Operand, b: Operand): Tensor {
  return apply({ op: "select" }, [test, like(a, b), like(b, a)]);
}

export function cast(x: Tensor, dtype: DType): Tensor {
  return x.dtype === dtype ? x : apply({ op: "cast", dtype }, [x]);
}

export function bitcast(x: Tensor, dtype: DType): Tensor {
  return x.dtype === dtype ? x : apply({ op: "bitcast", dtype }, [x]);
}

export function stopGradient(x: Tensor): Tensor {
  return isTracing() ? apply({ op: "stopGradient" }, [x]) : x;
}

/** The size of an axis: a number, or an int32 scalar if it is known only at run time. */
export function extent(x: Tensor, axis: number): Operand {
  return x.shape[axis] === DYNAMIC ? apply({ op: "length" }, [x]) : x.shape[axis];
}

export function iota(size: Operand): Tensor {
  return isTensor(size) ? apply({ op: "iota", size: DYNAMIC }, [size]) : apply({ op: "iota", size }, []);
}

/** A dynamic `shape` takes its length from `model`, which is a dynamic tensor or an int32 scalar. */
export function broadcast(x: Tensor, shape: Shape, model: Tensor = x): Tensor {
  if (sameShape(x.shape, shape)) return x;
  if (!isDynamic(shape)) return apply({ op: "broadcast", shape }, [x]);
  const length = model.shape.length === 0 ? model : apply({ op: "length" }, [model]);
  return apply({ op: "broadcast", shape }, [x, length]);
}

export function reshape(x: Tensor, shape: Shape): Tensor {
  return sameShape(x.shape, shape) ? x : apply({ op: "reshape", shape }, [x]);
}

export function transpose(x: Tensor, perm: readonly number[]): Tensor {
  return perm.every((from, to) => from === to) ? x : apply({ op: "transpose", perm }, [x]);
}

export function moveAxis(x: Tensor, from: number, to: number): Tensor {
  return transpose(x, [...x.shape.keys()].toSpliced(from, 1).toSpliced(to, 0, from));
}

export function slice(x: Tensor, start: readonly number[], step: readonly number[], shape: Shape): Tensor {
  if (sameShape(x.shape, shape) && step.every((stride) => stride === 1)) return x;
  return apply({ op: "slice", start, step, shape }, [x]);
}

/** `size` elements along one axis. */
export function narrow(x: Tensor, axis: number, start: number, size: number, step = 1): Tensor {
  const starts = x.shape.map((_, at) => (at === axis ? start : 0));
  const steps = x.shape.map((_, at) => (at === axis ? step : 1));
  return slice(x, starts, steps, x.shape.with(axis, size));
}

/** `widths` has the counts before and after, for each axis. */
export function pad(x: Tensor, widths: readonly (readonly [number, number])[], fill: Operand): Tensor {
  if (widths.every(([before, after]) => before === 0 && after === 0)) return x;
  const shape = x.shape.map((size, axis) => size + widths[axis][0] + widths[axis][1]);
  const start = widths.map(([before]) => before);
  return apply({ op: "pad", start, step: shape.map(() => 1), shape }, [x, like(fill, x)]);
}

export function concat(parts: readonly Tensor[], axis: number): Tensor {
  return apply({ op: "concat", axis }, parts);
}

export function reduce(x: Tensor, reducer: Reducer, axes: readonly number[], keepDims = false): Tensor {
  if (axes.length === 0) return x;
  const reduced = apply({ op: "reduce", reducer, axes }, [x]);
  if (!keepDims) return reduced;
  const shape = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  return reshape(reduced, shape);
}

export function gather(x: Tensor, indices: Tensor, axis: number, batchDims = 0): Tensor {
  return apply({ op: "gather", axis, batchDims }, [x, indices]);
}

export function matmul(a: Tensor, b: Tensor, transposeA = false, transposeB = false): Tensor {
  return apply({ op: "matmul", transposeA, transposeB }, [a, b]);
}

export function scatter(
  x: Tensor,
  indices: Tensor,
  updates: Tensor,
  combine: "set" | "add",
  axis: number,
): Tensor {
  return apply({ op: "scatter", combine, axis, batchDims: 0 }, [x, indices, updates]);
}

export function cumulate(x: Tensor, reducer: Reducer, axis: number, reverse: boolean): Tensor {
  return apply({ op: "cumulate", reducer, axis, reverse }, [x]);
}
