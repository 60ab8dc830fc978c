// Primitives that combine or order the elements along axes. Floats accumulate in float64.
import { allocate, type DType, type HostArray, isFloat, rangeOf, type Reducer } from "@weft/core";
import { around, broadcastOffsets } from "./walk.ts";

interface Monoid {
  readonly identity: number;
  readonly combine: (a: number, b: number) => number;
}

/** Integer sums and products wrap at 32 bits as they go, and to their own dtype when they are stored. */
export function monoidOf(reducer: Reducer, dtype: DType): Monoid {
  const [least, greatest] = rangeOf(dtype);
  switch (reducer) {
    case "sum":
      return { identity: 0, combine: isFloat(dtype) ? (a, b) => a + b : (a, b) => (a + b) | 0 };
    case "prod":
      return { identity: 1, combine: isFloat(dtype) ? (a, b) => a * b : Math.imul };
    case "min":
      return { identity: greatest, combine: Math.min };
    case "max":
      return { identity: least, combine: Math.max };
  }
}

export function reduce(x: HostArray, reducer: Reducer, axes: readonly number[], out: HostArray): void {
  const { identity, combine } = monoidOf(reducer, x.dtype);
  const totals = allocate({ dtype: "float64", shape: out.shape }).fill(identity);
  const kept = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  const to = broadcastOffsets(kept, x.shape);
  for (let i = 0; i < to.length; i++) totals[to[i]] = combine(totals[to[i]], x.data[i]);
  out.data.set(totals);
}

export function cumulate(
  x: HostArray,
  { reducer, axis, reverse }: { reducer: Reducer; axis: number; reverse: boolean },
  out: HostArray,
): void {
  const { identity, combine } = monoidOf(reducer, x.dtype);
  const [outer, size, inner] = around(x.shape, axis);
  for (let before = 0; before < outer; before++) {
    for (let after = 0; after < inner; after++) {
      let total = identity;
      for (let step = 0; step < size; step++) {
        const at = (before * size + (reverse ? size - 1 - step : step)) * inner + after;
        total = combine(total, x.data[at]);
        out.data[at] = total;
      }
    }
  }
}

function ascending(a: number, b: number): number {
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return Number(a > b) - Number(a < b);
}

export function argsort(x: HostArray, descending: boolean, out: HostArray): void {
  const [rows, size] = around(x.shape, x.shape.length - 1);
  const direction = descending ? -1 : 1;
  for (let row = 0; row < rows; row++) {
    const keys = x.data.subarray(row * size, (row + 1) * size);
    const order = out.data.subarray(row * size, (row + 1) * size);
    for (let i = 0; i < size; i++) order[i] = i;
    order.sort((i, j) => direction * ascending(keys[i], keys[j]) || i - j);
  }
}
