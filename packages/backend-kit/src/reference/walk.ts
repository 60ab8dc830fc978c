// Visiting the elements of a tensor in row-major order.
import { allocate, type HostArray, type Shape, sizeOf, stridesOf, type TensorType } from "@weft/core";

export function zeros({ dtype, shape }: TensorType): HostArray {
  return { dtype, shape, data: allocate({ dtype, shape }) };
}

export function copyOf({ dtype, shape, data }: HostArray): HostArray {
  const copy = zeros({ dtype, shape });
  copy.data.set(data);
  return copy;
}

/** For each index of `shape`, in order: `first + index · strides`. */
export function offsets(shape: Shape, strides: readonly number[], first = 0): Int32Array {
  const result = allocate({ dtype: "int32", shape }) as Int32Array;
  if (result.length === 0) return result;
  result[0] = first;
  // What is filled so far covers the later axes. Each further position on this axis repeats it, one stride on.
  for (let axis = shape.length - 1, filled = 1; axis >= 0; filled *= shape[axis--]) {
    for (let i = filled; i < filled * shape[axis]; i++) result[i] = result[i - filled] + strides[axis];
  }
  return result;
}

/** For each element of shape `to`, where it comes from in a tensor of shape `from` that is stretched to it. */
export function broadcastOffsets(from: Shape, to: Shape): Int32Array {
  const strides = stridesOf(from).map((stride, axis) => (from[axis] === 1 ? 0 : stride));
  return offsets(to, [...new Array<number>(to.length - from.length).fill(0), ...strides]);
}

/** A shape seen as three axes: those before `axis`, itself, and those after it. */
export function around(shape: Shape, axis: number): [outer: number, size: number, inner: number] {
  return [sizeOf(shape.slice(0, axis)), shape[axis], sizeOf(shape.slice(axis + 1))];
}
