// What sweeps and products do at one position, once they have found it.
import type { Pass } from "../../fusion/work.ts";
import type { Position } from "../../indexing/position.ts";
import type { Code } from "../../loops/code.ts";
import type { Expression } from "../../loops/program.ts";
import { Evaluator, type Place, type Surroundings } from "../../nests/evaluator.ts";
import type { Term, TermOf } from "../../terms/term.ts";

/** Computes roots and puts them where they are read from: in memory, in the workgroup's, or in both. */
export class Writer {
  readonly shared = new Map<Term, Place>();

  constructor(readonly outside: Surroundings) {}

  evaluator(code: Code, lanes: number, values?: ReadonlyMap<Term, Expression>): Evaluator {
    const { outside, shared } = this;
    const surroundings: Surroundings = {
      register: (term) => values?.get(term) ?? outside.register(term),
      place: (term) => shared.get(term) ?? outside.place(term),
      math: outside.math,
    };
    return new Evaluator(code, surroundings, lanes);
  }

  /** Everything at a position is computed before anything is stored, so that a root can overwrite its source. */
  visit(
    code: Code,
    position: Position,
    lanes: number,
    passes: readonly Pass[],
    sums: ReadonlyMap<Term, Expression> = new Map(),
    accumulate?: (root: TermOf<"reduce">, value: Expression) => void,
  ): void {
    const values = new Map(sums);
    const evaluator = this.evaluator(code, lanes, sums);
    for (const { root } of passes) {
      if (root.kind === "reduce") accumulate?.(root, evaluator.at(root.source, position));
      else values.set(root, evaluator.compute(root, position));
    }
    for (const [root, value] of values) {
      for (const place of [this.shared.get(root), this.outside.place(root)])
        if (place) evaluator.store(place, position, value);
    }
  }
}
