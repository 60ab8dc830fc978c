import { ARRAY_CLASS, bytesOf, type DType, type TypedArray } from "./dtype.ts";
import { OutOfMemoryError } from "./errors.ts";

/** The size of each axis. A scalar has none. */
export type Shape = readonly number[];

/** Stands for a size that is known only when the graph runs. Only a leading dimension may be one. */
export const DYNAMIC = -1;

/** The most elements that one tensor may hold, so that every index fits an int32. */
export const MAX_ELEMENTS = 2 ** 31 - 1;

/** A dtype and a shape. */
export interface TensorType {
  readonly dtype: DType;
  readonly shape: Shape;
}

/** A tensor's elements in JavaScript's memory, in row-major order. Its shape is never dynamic. */
export interface HostArray extends TensorType {
  readonly data: TypedArray;
}

/** Whether a shape's first size is known only when the graph runs. */
export function isDynamic(shape: Shape): boolean {
  return shape[0] === DYNAMIC;
}

/** The number of elements in a static shape. */
export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

/** Row-major strides, in elements. They never depend on the leading dimension. */
export function stridesOf(shape: Shape): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 2; axis >= 0; axis--) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return strides;
}

/** Whether two shapes are written alike. Two run-time sizes count as equal. */
export function sameShape(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis]);
}

/** Whether two types have the same dtype and shape. */
export function sameType(a: TensorType, b: TensorType): boolean {
  return a.dtype === b.dtype && sameShape(a.shape, b.shape);
}

/** `[2, 3]`, or `[?, 3]` with a run-time dimension. */
export function formatShape(shape: Shape): string {
  return `[${shape.map((size) => (size === DYNAMIC ? "?" : size)).join(", ")}]`;
}

/** `float32[2, 3]` */
export function formatType(type: TensorType): string {
  return type.dtype + formatShape(type.shape);
}

/** Zeroed storage for a static type. Throws an OutOfMemoryError where it cannot be had. */
export function allocate(type: TensorType): TypedArray {
  const size = sizeOf(type.shape);
  if (size > MAX_ELEMENTS) {
    throw new OutOfMemoryError(
      `${formatType(type)} has ${size} elements, and a tensor holds at most ${MAX_ELEMENTS}.`,
      { fix: "Work on it in smaller pieces." },
    );
  }
  try {
    return new ARRAY_CLASS[type.dtype](size);
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    throw new OutOfMemoryError(
      `There is no room for ${formatType(type)} (${size * bytesOf(type.dtype)} bytes).`,
      {
        fix: "Use a smaller batch or model.",
        cause,
      },
    );
  }
}
