// Memory limits the size of what is stored. A term that is fused away has no such limit, so wherever its
// elements are counted in 32 bits, that count is checked.
import { bytesOf, faultError, MAX_ELEMENTS, type Node } from "@weft/core";
import { plannerOf } from "../planner.ts";
import { isPointwise, type Term } from "./term.ts";
import type { Terms } from "./terms.ts";

/** The windows of a convolution and the like are looped over axis by axis, and divided without a sign. */
const MAX_POSITIONS = 2 ** 32 - 1;

/** For a target with narrow indices: holds the terms that a node has just made to what those can count. */
export function limitTerms(
  terms: Terms,
  node: Node,
  { inputs, made, result }: { inputs: readonly Term[]; made: readonly Term[]; result: Term },
): void {
  const counted = [...inputs];
  for (const term of made.filter(isPointwise).sort((a, b) => b.size - a.size)) {
    const { size, length, dtype } = term;
    const most = size > result.size ? MAX_POSITIONS : MAX_ELEMENTS;
    if (size > most) throw faultError(node, "memory", size, bytesOf(dtype));
    if (!length || counted.some((it) => it.length === length && it.size >= size)) continue;
    limitRows(terms, term, most);
    if (most === MAX_ELEMENTS) counted.push(term);
  }
}

/** Ends the run if a term with a run-time length turns out to have too many elements. */
export function limitRows(terms: Terms, term: Term, most = MAX_ELEMENTS): void {
  const { size, length, dtype } = term;
  // The count is a float64, which a target with a planner may not have.
  if (!length || size <= 1 || !isPointwise(term) || plannerOf(terms.target)) return;
  const fails = terms.compare("lt", terms.literal("int32", Math.floor(most / size)), length);
  const count = terms.binary("mul", terms.map("float64", { op: "cast", dtype: "float64" }, [length]), size);
  terms.check(fails, "memory", count, terms.literal("int32", bytesOf(dtype)));
}
