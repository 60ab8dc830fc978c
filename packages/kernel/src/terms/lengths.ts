// Run-time leading dimensions. Where sizes must agree, they are checked once; after that a static one
// stands for them all, since code is better for knowing it.
import { DYNAMIC, isDynamic, type Shape, sizeOf } from "@weft/core";
import { axesOf } from "../indexing/axes.ts";
import { limitRows } from "./limits.ts";
import type { Check, Term } from "./term.ts";
import type { Terms } from "./terms.ts";

/** A term with the shape that its node sees. */
export interface Shaped {
  readonly term: Term;
  readonly shape: Shape;
}

/** A size: a number, or an int32 scalar. */
export type Rows = number | Term;

export function rowsOf({ term, shape }: Shaped): Rows {
  return isDynamic(shape) && term.length ? term.length : shape[0];
}

export function scalarOf(terms: Terms, rows: Rows): Term {
  return typeof rows === "number" ? terms.literal("int32", rows) : rows;
}

/** The same shape with another leading dimension. */
export function withRows(shape: Shape, rows: Rows): Shape {
  return shape.with(0, typeof rows === "number" ? rows : DYNAMIC);
}

/** The term's elements, seen with these rows. */
export function fitted(terms: Terms, { term, shape }: Shaped, rows: Rows, guard?: Check): Shaped {
  const fit = withRows(shape, rows);
  const length = typeof rows === "number" ? undefined : rows;
  return { shape: fit, term: terms.view(term, axesOf(fit), { length, guard }) };
}

/** Checks that the leading dimensions of some tensors equal each other and `others`, and gives all the same one. */
export function agree(terms: Terms, tensors: readonly Shaped[], ...others: Rows[]): [Shaped[], Rows] {
  const sizes = [...new Set([...tensors.map(rowsOf), ...others])];
  const rows = sizes.find((size) => typeof size === "number") ?? sizes[0];
  let guard: Check | undefined;
  for (const size of sizes.slice(1)) guard = requireEqual(terms, "lengths", sizes[0], size);
  return [
    tensors.map((tensor) => (rowsOf(tensor) === rows ? tensor : fitted(terms, tensor, rows, guard))),
    rows,
  ];
}

/** As `agree`, for the operands whose leading dimension does not stretch to the result's. */
export function agreeBroadcasting(
  terms: Terms,
  tensors: readonly Shaped[],
  result: Shape,
  ...others: Rows[]
): [Shaped[], Rows] {
  if (!isDynamic(result)) return [[...tensors], result[0]];
  const leading = tensors.filter(({ shape }) => shape.length === result.length && shape[0] !== 1);
  const [agreed, rows] = agree(terms, leading, ...others);
  return [tensors.map((tensor) => agreed[leading.indexOf(tensor)] ?? tensor), rows];
}

/** A length that the program computed, once it is known not to be negative. */
export function checkedLength(terms: Terms, length: Term): Term {
  const zero = terms.literal("int32", 0);
  const guard = terms.check(terms.compare("lt", length, zero), "negativeLength", length, zero);
  return terms.view(length, [], { guard });
}

/** A reshape changes no element, but may have to work out and check a length. */
export function reshape(terms: Terms, { term, shape }: Shaped, to: Shape): Term {
  if (!term.length && !isDynamic(to)) return term;
  const [from, row] = [sizeOf(shape.slice(1)), sizeOf(to.slice(1))];
  if (!term.length) return fitted(terms, { term, shape: to }, scalarOf(terms, row && term.size / row)).term;
  if (isDynamic(to) && from === row) return term;
  limitRows(terms, term);
  const count = terms.binary("mul", term.length, from);
  if (!isDynamic(to))
    return terms.view(term, axesOf(to), { guard: requireEqual(terms, "reshape", count, sizeOf(to)) });
  const rows = terms.binary("div", count, row);
  if (row > 0 && from % row === 0) return fitted(terms, { term, shape: to }, rows).term;
  const fails = terms.compare("lt", terms.binary("mul", rows, row), count);
  return fitted(terms, { term, shape: to }, rows, terms.check(fails, "reshape", count, scalarOf(terms, row)))
    .term;
}

function requireEqual(terms: Terms, fault: "lengths" | "reshape", a: Rows, b: Rows): Check {
  const [first, second] = [scalarOf(terms, a), scalarOf(terms, b)];
  return terms.check(
    terms.map("bool", { op: "not" }, [terms.compare("eq", first, second)]),
    fault,
    first,
    second,
  );
}
