// How many of a group's blocks go into one task: enough to be worth handing out, few enough to stay in the
// cache from one stage to the next, and evenly over the threads.
import { bytesOf } from "@weft/core";
import { type Group, WORTH_SHARING } from "../fusion/group.ts";
import type { Work } from "../fusion/work.ts";
import { countOf } from "../indexing/axes.ts";
import { divisorNear } from "../indexing/divisors.ts";
import type { Target } from "../target.ts";
import type { Term } from "../terms/term.ts";

/** A multiple of every vector width and usual tile height. */
const ROUND = 48;

/**
 * Whether to fetch each task's results during the task before. A contraction that is not tiled reads for a long
 * time, and the stage after it would then do nothing but wait to write.
 */
export function fetchesAhead({ stages, works }: Group, { prefetches = false, l2Bytes }: Target): boolean {
  const isLongSum = ({ root }: Work): boolean =>
    root.kind === "reduce" &&
    root.source.kind === "map" &&
    root.source.fuses === true &&
    root.size * bytesOf(root.dtype) > 2 * l2Bytes;
  return (
    prefetches &&
    stages.length > 1 &&
    works.some(isLongSum) &&
    works.every(({ root }) => root.kind !== "product")
  );
}

export function blocksPerTask(group: Group, target: Target): number {
  const { blocks, cost, stages } = group;
  if (typeof blocks !== "number") return ROUND * Math.ceil(WORTH_SHARING / Math.max(1, cost) / ROUND);
  const { threads, l1Bytes, l2Bytes } = target;
  const rows = stages.flatMap(([{ root }]) =>
    root.kind === "product" ? countOf([...root.left.batch, ...root.left.free]) : [],
  );
  const tiled = rows.length > 0;
  // A task streams the whole right side of a product, which pays only over enough rows.
  const turns = !tiled ? 4 : Math.min(...rows) >= threads * ROUND ? 2 : 1;
  const shares = cost < WORTH_SHARING ? 1 : Math.min(threads * turns, Math.round((2 * cost) / WORTH_SHARING));
  // Only a few lines can be on their way from memory at once.
  const near = fetchesAhead(group, target) ? l1Bytes / 16 : l1Bytes;
  const room = tiled ? l2Bytes / 2 : stages.length > 1 ? near : Infinity;
  const tasks = Math.max(threads === 1 ? 1 : shares, shares === 1 ? 1 : busiestStage(group, blocks) / room);
  if (tasks <= 1) return blocks;

  const ideal = Math.max(1, blocks / tasks);
  const smallest = Math.min(...stages.map(([{ domain }]) => domain.size / blocks));
  const waste = (size: number): number => {
    const idle = (Math.ceil(blocks / size / threads) * threads * size) / blocks - 1;
    const ragged = (size * smallest) % (target.vectorBytes / 4) !== 0;
    return Math.round(idle * 10) + Number(ragged);
  };
  return (
    divisorNear(blocks, ideal, 1.6, waste) ??
    (ideal < ROUND ? Math.ceil(ideal) : ROUND * Math.round(ideal / ROUND))
  );
}

/** The most bytes that a stage reads or writes block by block, over all blocks. */
function busiestStage(group: Group, blocks: number): number {
  const touched = group.stages.map(() => new Set<Term>());
  for (const { root, reads } of group.works) {
    const terms = touched[group.stageOf(root)];
    // The result of a lone product is not read again while it is warm.
    if (group.stages.length > 1) terms.add(root);
    for (const [source, reading] of reads) if (reading.blocks % blocks === 0) terms.add(source);
  }
  return Math.max(
    ...touched.map((terms) => [...terms].reduce((sum, { size, dtype }) => sum + size * bytesOf(dtype), 0)),
  );
}
