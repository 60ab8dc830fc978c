// Batching, from graph to graph.
import type { Region } from "@weft/core";
import { type Batched, oneByOne } from "./examples.ts";
import { vectorize } from "./vectorize.ts";

export interface Batching {
  /** The number of examples, or DYNAMIC. */
  readonly size: number;
  /** The positions of the params that gain a first axis of that size. There is at least one. */
  readonly params: readonly number[];
}

/** A region that does for a batch of examples what this one does for each. */
export function batch<Outer extends Region>(region: Outer, { size, params }: Batching): Batched<Outer> {
  const mapped = params.map((at) => region.params[at]);
  // A batch that may be empty has no example to stand in for the others.
  const result = (size > 0 ? vectorize : oneByOne)(region, mapped, size);
  return { ...result, region: { ...region, ...result.region } };
}
