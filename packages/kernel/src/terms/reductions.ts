// Reductions. A long one is done in two rounds, which lets threads share it, lets its first round run in
// the same cache block as whatever feeds it, and keeps a float32 sum accurate.
import { DYNAMIC, type DType, rangeOf, type Reducer } from "@weft/core";
import { axesOf, countOf, merged } from "../indexing/axes.ts";
import { divisorNear, gcd } from "../indexing/divisors.ts";
import { plannerOf } from "../planner.ts";
import type { Span, Term } from "./term.ts";
import type { Terms } from "./terms.ts";

/** About how many elements go into one block of partial results. */
const BLOCK = 8192;
/** The fewest values that a partial result should stand for. */
const SHORTEST = 16;
/** Rows of this many elements are worth cutting into strips. */
const WIDE = 256;

export const COMBINE = { sum: "add", prod: "mul", min: "min", max: "max" } as const;

/** The result over no elements. */
export function identityOf(reducer: Reducer, dtype: DType): number {
  const [least, greatest] = rangeOf(dtype);
  return { sum: 0, prod: 1, min: greatest, max: least }[reducer];
}

export function mergedSpans(spans: readonly Span[]): Span[] {
  return merged(spans, (outer, inner) => outer.reduced === inner.reduced);
}

/** The sums of a contraction that is not tiled. Unlike the user's own products, these need not be rounded. */
export function contract(terms: Terms, a: Term, b: Term, axes: readonly Span[]): Term {
  const products = terms.make(a.dtype, a, {
    kind: "map",
    operation: { op: "mul" },
    operands: [a, b],
    fuses: true,
  });
  return reduce(terms, products, "sum", axes);
}

/** `axes` are the source's. */
export function reduce(terms: Terms, source: Term, reducer: Reducer, axes: readonly Span[]): Term {
  const spans = mergedSpans(axes);
  const kept = spans.filter(({ reduced }) => !reduced);
  const extent = { size: countOf(kept), length: kept.at(0)?.size === DYNAMIC ? source.length : undefined };
  if (source.size === 0) return terms.literal(source.dtype, identityOf(reducer, source.dtype), extent);
  const first = spans.findIndex(({ reduced }) => reduced);
  if (first < 0) return source;
  const planned = plannerOf(terms.target)?.reduce(terms, { source, reducer, spans }, extent);
  if (planned) return planned;

  const { size } = spans[first];
  const [before, after] = [spans.slice(0, first), spans.slice(first + 1)];
  const inner = countOf(after);
  const whole = (): Term => terms.make(source.dtype, extent, { kind: "reduce", source, reducer, spans });
  if (first === 0 && spans.length === 2 && size > 0 && size <= 8 * SHORTEST && inner >= WIDE) {
    // A few long rows: threads share the columns.
    const width = divisorNear(inner, Math.max(BLOCK / size, WIDE / 4), 2, (it) => Number(it % 16 !== 0));
    if (!width || width === inner || source.size < 4 * BLOCK) return whole();
    const strips = terms.view(source, axesOf([inner / width, size, width], [width, inner, 1]));
    return reduce(terms, strips, reducer, [
      { size: inner / width, reduced: false },
      spans[0],
      { size: width, reduced: false },
    ]);
  }
  const chunk = Math.max(Math.round(BLOCK / inner), after.some(({ reduced }) => reduced) ? 1 : SHORTEST);
  if (size < 2 * chunk || (first > 0 && size < BLOCK * (inner === 1 ? 4 : 1 / 4))) return whole();
  // Parts that line up with the leading axis can share a kernel with what makes the source.
  const even = divisorNear(size, chunk, 2, (rows) => -gcd(size / rows, Math.abs(axes[0].size)));
  const rows = even && even < size ? even : chunk;
  const parts = Math.floor(size / rows);
  const slice = (start: number, count: number): Term => {
    const all = axesOf(spans.map((span) => span.size));
    return terms.view(source, all.with(first, { size: count, stride: inner }), { offset: start * inner });
  };
  const split = [...before, { size: parts, reduced: false }, { size: rows, reduced: true }, ...after];
  const partial = reduce(terms, slice(0, parts * rows), reducer, split);
  const keptAfter = { size: countOf(after.filter(({ reduced }) => !reduced)), reduced: false };
  const head = reduce(terms, partial, reducer, [...before, { size: parts, reduced: true }, keptAfter]);
  const left = size - parts * rows;
  if (left === 0) return head;
  const tail = reduce(terms, slice(parts * rows, left), reducer, [
    ...before,
    { size: left, reduced: true },
    ...after,
  ]);
  return terms.binary(COMBINE[reducer], head, tail);
}
