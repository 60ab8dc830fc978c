// Primitives that move elements and do not change them.
import { type HostArray, type Shape, stridesOf } from "@weft/core";
import { around, broadcastOffsets, offsets } from "./walk.ts";

interface Lattice {
  readonly start: readonly number[];
  readonly step: readonly number[];
}

function pick(x: HostArray, from: Int32Array, out: HostArray): void {
  for (let i = 0; i < from.length; i++) out.data[i] = x.data[from[i]];
}

/** Where each element of `part` is in `whole`. */
function latticeOffsets({ start, step }: Lattice, part: Shape, whole: Shape): Int32Array {
  const strides = stridesOf(whole);
  const first = strides.reduce((sum, stride, axis) => sum + stride * start[axis], 0);
  const jumps = strides.map((stride, axis) => stride * step[axis]);
  return offsets(part, jumps, first);
}

export function broadcast(x: HostArray, out: HostArray): void {
  if (x.data.length === 1) out.data.fill(x.data[0]);
  else pick(x, broadcastOffsets(x.shape, out.shape), out);
}

export function transpose(x: HostArray, perm: readonly number[], out: HostArray): void {
  const strides = stridesOf(x.shape);
  const permuted = perm.map((axis) => strides[axis]);
  pick(x, offsets(out.shape, permuted), out);
}

export function slice(x: HostArray, lattice: Lattice, out: HostArray): void {
  pick(x, latticeOffsets(lattice, out.shape, x.shape), out);
}

export function pad(x: HostArray, fill: HostArray, lattice: Lattice, out: HostArray): void {
  out.data.fill(fill.data[0]);
  const to = latticeOffsets(lattice, x.shape, out.shape);
  for (let i = 0; i < to.length; i++) out.data[to[i]] = x.data[i];
}

export function concat(parts: readonly HostArray[], axis: number, out: HostArray): void {
  const [outer, , inner] = around(out.shape, axis);
  let written = 0;
  for (let row = 0; row < outer; row++) {
    for (const part of parts) {
      const run = part.shape[axis] * inner;
      out.data.set(part.data.subarray(row * run, (row + 1) * run), written);
      written += run;
    }
  }
}
