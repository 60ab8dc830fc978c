// Chooses the roots: the terms that are computed once, in a place of their own. Every other term is
// inlined into whatever reads it. It costs little to be a root, since one that is read only by its own
// kernel never leaves the registers or the cache.
import { isPointwise, isScalar, operandsOf, type Term } from "../terms/term.ts";
import type { Terms } from "../terms/terms.ts";

/** The most terms inlined into one root. It bounds recursion and the size of a loop's body. */
const LARGEST_TREE = 64;

/** Ops of about one instruction, and how many of them are cheaper to repeat than their result is to store. */
const SLIGHT = new Set(
  "add sub mul neg abs min max select eq lt le not and or xor shl shr cast bitcast".split(" "),
);
const LONGEST_REPEAT = 6;

/** The roots that the program needs. Params, constants and the outputs of actions are among them. */
export function findRoots({ all, pinned }: Terms): Set<Term> {
  const overwritten = new Set(all.flatMap((term) => (term.kind === "update" ? [term.base] : [])));
  const repeatable = findRepeatable(all, pinned);
  const roots = new Set<Term>();
  /** How often each element of a term would be computed, if it were inlined. */
  const readings = new Map<Term, number>([...pinned].map((term) => [term, Infinity]));
  const isRoot = (term: Term, times: number): boolean => {
    if (!isPointwise(term)) return true;
    if (isScalar(term)) return term.kind !== "literal";
    if (pinned.has(term)) return true;
    if (term.kind === "map") return times > (repeatable.has(term) ? 16 : 1);
    if (term.kind !== "view" || term.length || term.home !== term.source.home) return false;
    // A part of something that changes in place is taken out now, so that it does not hold up the change.
    return term.source.length !== undefined || (overwritten.has(term.source) && term.size < term.source.size);
  };
  for (const term of all.toReversed()) {
    const times = readings.get(term);
    if (times === undefined) continue;
    if (isRoot(term, times)) roots.add(term);
    for (const operand of operandsOf(term)) {
      const each = repeats(term, operand) ? Infinity : roots.has(term) ? 1 : times;
      readings.set(operand, (readings.get(operand) ?? 0) + each);
    }
  }

  const trees = new Map<Term, number>();
  for (const term of all) {
    if (!readings.has(term) || roots.has(term)) continue;
    const operands = term.kind === "map" ? term.operands : operandsOf(term);
    const tree = operands.reduce((sum, operand) => sum + (trees.get(operand) ?? 0), isScalar(term) ? 0 : 1);
    if (tree > LARGEST_TREE) roots.add(term);
    else trees.set(term, tree);
  }
  return roots;
}

/**
 * The terms that are a few slight ops away from one other term of their size. To store both would gain
 * nothing: a gradient that needs a norm's centred input, say, can centre the input again.
 */
function findRepeatable(all: readonly Term[], pinned: ReadonlySet<Term>): Map<Term, unknown> {
  const derived = new Map<Term, { readonly origin: Term | undefined; readonly ops: number }>();
  for (const term of all) {
    if (term.kind !== "map" || !SLIGHT.has(term.operation.op) || pinned.has(term)) continue;
    const isStretched = (operand: Term): boolean =>
      isScalar(operand) ||
      operand.kind === "literal" ||
      (operand.kind === "view" && operand.source.size < operand.size);
    const parts = [...new Set(term.operands)].flatMap((it) =>
      isStretched(it) ? [] : (derived.get(it) ?? { origin: it, ops: 0 }),
    );
    const origins = new Set(parts.flatMap(({ origin }) => origin ?? []));
    const ops = parts.reduce((sum, part) => sum + part.ops, 1);
    if (origins.size <= 1 && ops <= LONGEST_REPEAT) derived.set(term, { origin: [...origins].at(0), ops });
  }
  return derived;
}

/** Whether a term may read an element of its operand many times. */
function repeats(term: Term, operand: Term): boolean {
  if (term.home !== operand.home || term.kind === "product" || term.kind === "sort") return true;
  return (
    term.kind === "view" &&
    operand === term.source &&
    (term.size > operand.size || term.length !== operand.length)
  );
}
