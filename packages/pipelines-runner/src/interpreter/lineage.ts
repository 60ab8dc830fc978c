// Which tasks a value came from. Nothing depends on it but the edges that a report draws.
import { type Expression, subexpressions } from "@weft/core/internal/pipeline";

/** Paths of tasks. */
export type Sources = readonly string[];

export type SourcesByName = ReadonlyMap<string, Sources>;

/** More edges into one task could not be told apart, and one fan-out after another would have their product. */
const MAX_SOURCES = 32;

export function union(lists: Iterable<Sources | undefined>): Sources {
  const all = new Set<string>();
  for (const list of lists) for (const source of list ?? []) if (all.size < MAX_SOURCES) all.add(source);
  return [...all];
}

export interface Lineage {
  input(name: string): Sources | undefined;
  /** With no name, the tasks that it ended with. */
  output(task: string, name?: string): Sources | undefined;
  argument?(name: string): Sources | undefined;
}

export function sourcesOf(expression: Expression, lineage: Lineage): Sources {
  return union(
    subexpressions(expression).map((each) => {
      if (each.kind === "input") return lineage.input(each.name);
      if (each.kind === "argument") return lineage.argument?.(each.name);
      if (each.kind === "output") return lineage.output(each.task, each.name);
      return each.kind === "status" ? lineage.output(each.task) : undefined;
    }),
  );
}
