import type { Donation, Graph, HostArray } from "@weft/core";

/** A graph and what to run it on. The reference interpreter says what should come of it. */
export interface Trial {
  readonly graph: Graph;
  readonly inputs: readonly HostArray[];
  readonly donations?: readonly Donation[];
}
