import { bytesOf, type Shape, stridesOf } from "@weft/core";
import { axesOf, collapsed, countOf, still } from "../indexing/axes.ts";
import { plannerOf } from "../planner.ts";
import type { Layout, Piece, Term } from "./term.ts";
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
  const { target } = terms;
  // Filling all of an array that is larger than the cache would be a second trip through memory.
  const isLarge =
    !source.length && !plannerOf(target) && source.size * bytesOf(source.dtype) > 4 * target.l2Bytes;
  const margins = isLarge && lattice.step.every((step) => step === 1) ? marginsOf(outer, lattice) : [];
  const filled = margins.map((margin) => ({
    source: terms.view(fill, axesOf(margin.shape).map(still)),
    into: latticeIn(outer, margin),
  }));
  return assemble(
    terms,
    [{ source, into: latticeIn(outer, lattice) }, ...filled],
    fill,
    outer,
    source.length,
  );
}

/** Boxes that cover all of `outer` around a box in it, and do not overlap. */
function marginsOf(outer: Shape, { start, step, shape }: Lattice): Lattice[] {
  return outer.flatMap((size, axis) => {
    const end = start[axis] + shape[axis];
    const margin = (first: number, count: number): Lattice => ({
      start: start.map((inner, at) => (at < axis ? inner : at === axis ? first : 0)),
      step,
      shape: shape.map((inner, at) => (at < axis ? inner : at === axis ? count : outer[at])),
    });
    return [margin(0, start[axis]), margin(end, size - end)].filter((it) => it.shape[axis] > 0);
  });
}

/** An array made of pieces that do not overlap, with the scalar `fill` in any gaps. */
export function assemble(
  terms: Terms,
  given: readonly Piece[],
  fill: Term,
  shape: Shape,
  length: Term | undefined,
): Term {
  const everywhere = axesOf(shape);
  const extent = { size: countOf(everywhere), length };
  const pieces = given.filter(({ source }) => source.size > 0);
  if (pieces.reduce((sum, { source }) => sum + source.size, 0) === extent.size) {
    const isWhole = pieces.length === 1 && pieces[0].into.offset === 0;
    return isWhole ? pieces[0].source : terms.make(fill.dtype, extent, { kind: "assemble", pieces });
  }
  const filling = terms.view(fill, everywhere.map(still), { length });
  if (pieces.length === 0) return filling;
  const into = { axes: collapsed(everywhere), offset: 0 };
  return terms.make(fill.dtype, extent, { kind: "assemble", fill: { source: filling, into }, pieces });
}
