// Gathers, scatters and lists. An index is checked before any kernel uses it, so kernels cannot fail.
import { DYNAMIC, type Indexing, isDynamic, type Shape, sizeOf, stridesOf } from "@weft/core";
import { axesOf, collapsed, still } from "../indexing/axes.ts";
import { agree, checkedLength, fitted, type Rows, rowsOf, scalarOf, type Shaped } from "./lengths.ts";
import { reduce } from "./reductions.ts";
import {
  type Check,
  type Extent,
  isPointwise,
  isScalar,
  type Layout,
  operandsOf,
  type Piece,
  type Term,
} from "./term.ts";
import type { Terms } from "./terms.ts";

/** The checks made so far, so that a gradient does not repeat those of its forward pass. */
const checks = new WeakMap<Term, { bound: Rows; check: Check; home: Terms["body"] }[]>();

export function gather(terms: Terms, given: Shaped, givenIndices: Shaped, indexing: Indexing): [Term, Rows] {
  const [x, indices] =
    indexing.batchDims > 0 ? agree(terms, [given, givenIndices])[0] : [given, givenIndices];
  const guard = checkIndices(terms, indices, x, indexing.axis);
  const leading = indexing.axis > 0 ? x : indices;
  const length = isDynamic(leading.shape) ? leading.term.length : undefined;
  const { axes, lookup } = pickedLayout(terms, x.shape, indices, indexing, length);
  return [terms.view(x.term, axes, { lookup, length, guard }), length ?? leading.shape[0]];
}

export function scatter(
  terms: Terms,
  inputs: readonly Shaped[],
  indexing: Indexing,
  adds: boolean,
): [Term, Rows] {
  let [x, indices, updates] = inputs;
  if (indexing.batchDims > 0) [[x, indices, updates]] = agree(terms, inputs);
  else if (indexing.axis > 0) [[x, updates]] = agree(terms, [x, updates]);
  else if (indices.shape.length > 0) [[indices, updates]] = agree(terms, [indices, updates]);
  else if (x.shape.length > 1) [[updates]] = agree(terms, [updates], x.shape[1]);
  const guard = checkIndices(terms, indices, x, indexing.axis);
  const into = pickedLayout(terms, x.shape, indices, indexing, updates.term.length);
  return [update(terms, x.term, x.term, [{ source: updates.term, into, adds }], guard), rowsOf(x)];
}

/** Concatenates along a dynamic leading axis, by growing the first part. */
export function append(terms: Terms, [first, ...rest]: readonly Shaped[]): Term {
  let length = scalarOf(terms, rowsOf(first));
  const { term: base } = fitted(terms, first, length);
  const pieces = rest.map((part): Piece => {
    const into = rowsFrom(length, part.shape);
    length = terms.binary("add", length, scalarOf(terms, rowsOf(part)));
    return { source: part.term, into };
  });
  return update(terms, base, { size: base.size, length }, pieces);
}

export function resize(terms: Terms, x: Shaped, rows: Term): Term {
  const [before, after] = [scalarOf(terms, rowsOf(x)), checkedLength(terms, rows)];
  const { term: base, shape } = fitted(terms, x, before);
  const added = terms.binary("max", terms.binary("sub", after, before), 0);
  const zeros = terms.literal(base.dtype, 0, { size: base.size, length: added });
  return update(terms, base, { size: base.size, length: after }, [
    { source: zeros, into: rowsFrom(before, shape) },
  ]);
}

function rowsFrom(start: Term, shape: Shape): Layout {
  return {
    axes: collapsed(axesOf(shape)),
    offset: 0,
    lookup: { indices: start, stride: sizeOf(shape.slice(1)) },
  };
}

function update(terms: Terms, base: Term, extent: Extent, given: readonly Piece[], guard?: Check): Term {
  // What is read from the base is set aside first, or the base could not be written in place.
  const apart = (term: Term): Term => (reads(term, base) ? terms.stored(term) : term);
  const pieces = given
    .filter(({ source }) => source.size > 0)
    .map(({ source, into, adds }) => {
      const lookup = into.lookup && { ...into.lookup, indices: apart(into.lookup.indices) };
      return { source: apart(source), into: { ...into, lookup }, adds };
    });
  return terms.make(base.dtype, extent, { kind: "update", base: terms.stored(base), pieces, guard });
}

function reads(term: Term, base: Term): boolean {
  const reached = new Set([term]);
  for (const next of reached) {
    if (next === base) return true;
    if (next.id > base.id && isPointwise(next) && !isScalar(next))
      operandsOf(next).forEach((it) => reached.add(it));
  }
  return false;
}

/** Where the picked elements lie in an array of this shape. */
function pickedLayout(
  terms: Terms,
  shape: Shape,
  indices: Shaped,
  { axis, batchDims }: Indexing,
  length?: Term,
): Layout {
  const whole = axesOf(shape);
  const [before, after] = [whole.slice(0, axis), whole.slice(axis + 1)];
  const own = axesOf(indices.shape);
  const picks = own.slice(batchDims);
  const spread = [
    ...own.slice(0, batchDims),
    ...before.slice(batchDims).map(still),
    ...picks,
    ...after.map(still),
  ];
  return {
    axes: collapsed([...before, ...picks.map(still), ...after]),
    offset: 0,
    lookup: {
      indices: isScalar(indices.term) ? indices.term : terms.view(indices.term, spread, { length }),
      stride: stridesOf(shape)[axis],
    },
  };
}

function checkIndices(terms: Terms, { term: indices }: Shaped, x: Shaped, axis: number): Check | undefined {
  const bound = axis === 0 ? rowsOf(x) : x.shape[axis];
  const range = terms.ranges.get(indices);
  if (range && typeof bound === "number" && range[0] >= 0 && range[1] < bound) return undefined;
  const made = checks.get(indices) ?? [];
  const earlier = made.find((it) => it.bound === bound && it.home === terms.body);
  if (earlier) return earlier.check;
  const spans = [indices.length ? DYNAMIC : 1, indices.size].map((size) => ({ size, reduced: true }));
  const [least, greatest] = (["min", "max"] as const).map((reducer) =>
    reduce(terms, indices, reducer, spans),
  );
  const size = scalarOf(terms, bound);
  const below = terms.compare("lt", least, terms.literal("int32", 0));
  const fails = terms.binary("or", below, terms.compare("le", size, greatest));
  const check = terms.check(
    fails,
    "index",
    terms.map("int32", { op: "select" }, [below, least, greatest]),
    size,
  );
  checks.set(indices, [...made, { bound, check, home: terms.body }]);
  return check;
}
