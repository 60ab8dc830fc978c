// The typed graph: immutable SSA, with nested regions for branches and loops.
import type { TensorType } from "../shape.ts";
import type { Site } from "../site.ts";
import type { Operation, OpName } from "./operation.ts";

/** A tensor in a graph. It is defined once, as a region's param or a node's output, and is its own identity. */
export interface Value {
  readonly type: TensorType;
}

/** One use of an operation in a graph. */
export type Node = Operation & {
  readonly inputs: readonly Value[];
  readonly outputs: readonly Value[];
  /** The user's line that made it. */
  readonly site?: Site;
  /** The functions that it was made in, outermost first: `step/forward`. */
  readonly scope?: string;
};

/** A node of one of these primitives. */
export type NodeOf<Name extends OpName> = Extract<Node, { readonly op: Name }>;

/** Nodes in the order that they run. They and the results may use any value defined earlier in an enclosing region. */
export interface Region {
  readonly params: readonly Value[];
  readonly nodes: readonly Node[];
  readonly results: readonly Value[];
}

/** An outermost region. Its params are static. Its results may be dynamic, may repeat, and may be params. */
export interface Graph extends Region {
  readonly name: string;
}

const NO_REGIONS: readonly Region[] = [];

/** The regions that an operation holds. Most have none. */
export function regionsOf(operation: Operation): readonly Region[] {
  return "regions" in operation ? operation.regions : NO_REGIONS;
}
