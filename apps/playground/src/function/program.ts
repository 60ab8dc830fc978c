// What passes between the page, the converter's worker and the runner's.

/** What errors call the visitor's code. */
export const FILE = "program.ts";

/** The package that converted code imports, besides the visitor's own. */
export const RUNTIME = "@weft/autograph/runtime";

/** Both count from 1. */
export interface Place {
  readonly line: number;
  readonly column: number;
}

export interface Problem extends Partial<Place> {
  readonly name: string;
  readonly message: string;
}

export interface Import {
  readonly specifier: string;
  /** Where its quoted specifier is in the converted code. */
  readonly start: number;
  readonly end: number;
  /** These places are in the source. */
  readonly place?: Place;
  readonly names: readonly { readonly name: string; readonly place?: Place }[];
}

export interface Program {
  readonly source: string;
  /** The converted source, as a module. */
  readonly code: string;
  /** From `code` to `source`, as JSON. */
  readonly map: string;
  readonly imports: readonly Import[];
}

export interface Listing {
  readonly name: string;
  readonly source: string;
}

/** One graph that `jit` has compiled. */
export interface Compilation {
  readonly name: string;
  readonly nodeCount: number;
  readonly text: string;
  /** None, if the graph is too large to draw. */
  readonly sheets: readonly string[];
  /** The source's line for each drawn node. */
  readonly lines: readonly (number | undefined)[];
  readonly wasm: readonly Listing[];
  readonly wgsl: readonly Listing[];
}

export type Report =
  | { readonly kind: "started" }
  | { readonly kind: "output"; readonly text: string }
  | { readonly kind: "compiled"; readonly compilation: Compilation }
  | { readonly kind: "failed"; readonly problem: Problem }
  | { readonly kind: "finished" };
