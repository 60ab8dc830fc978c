// A shader can bind only a few buffers, so a term that is made from many stored ones is computed in steps.
import { isScalar, operandsOf, type Term } from "../../terms/term.ts";
import type { Terms } from "../../terms/terms.ts";
import type { GpuTarget } from "../target.ts";

/** Besides what it reads, a shader may bind its result, a spare, and the buffer of all scalars. */
const OTHER_BINDINGS = 3;

/**
 * Adds roots until none is made from more tensors than can be bound, but for one that is put together piece by
 * piece. Gives the roots that read each root.
 */
export function limitBindings({ all }: Terms, roots: Set<Term>, target: GpuTarget): Map<Term, Term[]> {
  const needed = new Set(roots);
  for (const term of all.toReversed()) if (needed.has(term)) operandsOf(term).forEach((it) => needed.add(it));

  const inlined = new Map<Term, ReadonlySet<Term>>();
  const storedIn = (term: Term): Term[] =>
    isScalar(term) ? [] : roots.has(term) ? [term] : [...(inlined.get(term) ?? [])];
  const sourcesOf = (term: Term): Set<Term> => new Set(operandsOf(term).flatMap(storedIn));
  const terms = all.filter((term) => needed.has(term));
  for (const term of terms) {
    const widestFirst = operandsOf(term).sort((a, b) => storedIn(b).length - storedIn(a).length);
    for (const operand of term.kind === "assemble" ? [] : widestFirst) {
      if (storedIn(operand).length < 2 || sourcesOf(term).size <= target.bindings - OTHER_BINDINGS) break;
      roots.add(operand);
    }
    inlined.set(term, sourcesOf(term));
  }

  const readers = new Map<Term, Term[]>();
  for (const term of terms) {
    const sources = sourcesOf(term);
    inlined.set(term, sources);
    if (!roots.has(term)) continue;
    for (const source of sources) readers.set(source, [...(readers.get(source) ?? []), term]);
  }
  return readers;
}
