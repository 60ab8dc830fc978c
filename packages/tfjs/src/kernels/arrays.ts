// Small tensors that kernels make from what they know on the host: fills, tables and positions.
import { util } from "@tensorflow/tfjs-core";
import type { DType, Shape } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { constant, primitives as p, scalar } from "@weft/tensor/internal";

export function filled(shape: Shape, value: number, dtype: DType): Tensor {
  return p.broadcast(scalar(value, dtype), shape);
}

export function indexTable(values: readonly number[], shape: Shape = [values.length]): Tensor {
  return constant({ dtype: "int32", shape, data: Int32Array.from(values) });
}

export function floatTable(values: readonly number[], shape: Shape = [values.length]): Tensor {
  return constant({ dtype: "float32", shape, data: Float32Array.from(values) });
}

export function tabulate(count: number, element: (at: number) => number): number[] {
  return Array.from({ length: count }, (_, at) => element(at));
}

/** The shape in which a vector lies along one axis of a tensor of this rank, and broadcasts over the others. */
export function lying(size: number, axis: number, rank: number): number[] {
  return tabulate(rank, (at) => (at === axis ? size : 1));
}

/** Each element's position along an axis, ready to broadcast against a tensor of this shape. */
export function positionsAlong(shape: Shape, axis: number): Tensor {
  return p.reshape(p.iota(shape[axis]), lying(shape[axis], axis, shape.length));
}

/** The axes that an attribute names, counted from the front, each once and ascending. */
export function axesOf(given: number | number[] | null | undefined, shape: Shape): number[] {
  return [...new Set(util.parseAxisParam(given as number, [...shape]))].sort((a, b) => a - b);
}

/** Bools count as 0 and 1. */
export function asNumber(x: Tensor): Tensor {
  return x.dtype === "bool" ? p.cast(x, "int32") : x;
}

export function asFloat(x: Tensor): Tensor {
  return p.cast(x, "float32");
}

/** Two tensors in the wider of their dtypes. */
export function upcast(a: Tensor, b: Tensor): [Tensor, Tensor] {
  if (a.dtype === b.dtype) return [a, b];
  const dtype = a.dtype === "float32" || b.dtype === "float32" ? "float32" : "int32";
  return [p.cast(a, dtype), p.cast(b, dtype)];
}

/** Adds `before` and `after` elements along each axis, or cuts them off where a count is negative. */
export function frame(x: Tensor, widths: readonly (readonly [number, number])[], fill: number): Tensor {
  const padded = p.pad(
    x,
    widths.map(([before, after]) => [Math.max(before, 0), Math.max(after, 0)] as const),
    fill,
  );
  return p.slice(
    padded,
    widths.map(([before]) => Math.max(-before, 0)),
    widths.map(() => 1),
    x.shape.map((size, axis) => size + widths[axis][0] + widths[axis][1]),
  );
}
