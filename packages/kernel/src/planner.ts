// The four decisions that a target with a grid of invocations makes differently from a processor.
// Everything between them is shared. The other side of this seam is in gpu/, which processors never load.
import type { Fusion } from "./fusion/group.ts";
import type { Work } from "./fusion/work.ts";
import type { Code } from "./loops/code.ts";
import type { Memory } from "./memory/memory.ts";
import type { Target } from "./target.ts";
import type { Product } from "./terms/products.ts";
import type { Extent, Term, TermOf } from "./terms/term.ts";
import type { Terms } from "./terms/terms.ts";

export interface Planner {
  /** The terms of a contraction that has elements, and is not thin. */
  product(terms: Terms, product: Product, extent: Extent): Term;
  /** The terms of a reduction that has something to reduce. */
  reduce(
    terms: Terms,
    reduction: Pick<TermOf<"reduce">, "source" | "reducer" | "spans">,
    extent: Extent,
  ): Term;
  /** A kernel that starts with this work. */
  group(first: Work): Fusion;
  /** Adds to the main body what runs a kernel that `group` started. */
  launch(main: Code, group: Fusion, memory: Memory): void;
}

export interface PlannedTarget extends Target {
  readonly planner?: Planner;
}

export function plannerOf(target: PlannedTarget): Planner | undefined {
  return target.planner;
}
