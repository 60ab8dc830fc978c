import { isDynamic, type Shape, stridesOf } from "@weft/core";
import { axesOf, collapsed, countOf } from "../indexing/axes.ts";
import type { Layout, Term } from "./term.ts";
import type { Terms } from "./terms.ts";

/** Evenly spaced elements of a larger shape, as `slice` reads them and `pad` writes them. */
export interface Lattice {
  readonly start: readonly number[];
  readonly step: readonly number[];
  readonly shape: Shape;
}

export function latticeIn(outer: Shape, { start, step, shape }: Lattice): Layout {
  const strides = stridesOf(outer);
  return {
    axes: collapsed(shape.map((size, axis) => ({ size, stride: strides[axis] * step[axis] }))),
    offset: start.reduce((offset, first, axis) => offset + first * strides[axis], 0),
  };
}

/** An array of shape `outer` that has the source on a lattice, and the scalar `fill` everywhere else. */
export function pad(terms: Terms, source: Term, fill: Term, outer: Shape, lattice: Lattice): Term {
  const everywhere = axesOf(outer);
  const length = isDynamic(outer) ? source.length : undefined;
  if (countOf(everywhere) === source.size && lattice.step.every((step) => step === 1)) return source;
  const still = everywhere.map(({ size }) => ({ size, stride: 0 }));
  const filling = terms.view(fill, still, { length });
  if (source.size === 0) return filling;
  return terms.make(source.dtype, filling, {
    kind: "assemble",
    fill: { source: filling, into: { axes: collapsed(everywhere), offset: 0 } },
    pieces: [{ source, into: latticeIn(outer, lattice) }],
  });
}
