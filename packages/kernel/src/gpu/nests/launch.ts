// Turns a group into the launches that compute it.
import type { Code } from "../../loops/code.ts";
import type { Memory } from "../../memory/memory.ts";
import { nameOf, nodesOf } from "../../nests/launch.ts";
import { isPointwise } from "../../terms/term.ts";
import type { GridGroup } from "../plan/group.ts";
import type { GpuTarget } from "../target.ts";
import { Grid } from "./grid.ts";
import { writePieces } from "./pieces.ts";
import { writeProduct } from "./product.ts";
import { writeScan } from "./scan.ts";
import { writeSort } from "./sort.ts";
import { writeSweep } from "./sweep.ts";

/** One invocation gets through this many elements sooner than a dispatch would start. */
export const MOST_INLINE = 16;

export function writeGroup(main: Code, group: GridGroup, memory: Memory, target: GpuTarget): void {
  const [first] = group.works;
  const { root } = first;
  const passes = group.works.flatMap((work) => work.passes);
  const isTiny = passes.every(({ domain }) => !domain.length && domain.size <= MOST_INLINE);
  // A shader of scalars binds the status too.
  const isInline = isTiny && root.kind !== "product" && group.bindingsWith() < target.bindings;
  const nodes = nodesOf(group);
  const grid = new Grid(main, memory, target, nameOf(nodes), nodes, isInline);

  if (root.kind === "product") return writeProduct(grid, root, group.stages[0]);
  if (isPointwise(root) || (root.kind === "reduce" && !root.running)) return writeSweep(grid, group);
  const place = memory.place(root);
  if (!place) return;
  if (root.kind === "reduce") writeScan(grid, root, place);
  else if (root.kind === "sort") writeSort(grid, root, place);
  else writePieces(grid, first, place);
}
