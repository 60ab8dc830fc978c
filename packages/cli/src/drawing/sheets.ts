// Cuts a graph into sheets of bounded cost. Layout takes more than linear time and recurses along paths, so a large
// graph is laid out a sheet at a time, and an edge between two sheets becomes a link at each end.
import { ArgumentError } from "@weft/core";
import type { Drawing, DrawnEdge } from "./drawing.ts";

/** An edge between two positions in the drawing's nodes. */
export interface Link {
  readonly from: number;
  readonly to: number;
  readonly edge: DrawnEdge;
}

/** The nodes from `first` up to `end`, and every edge that touches one. */
export interface Sheet {
  readonly first: number;
  readonly end: number;
  readonly links: Link[];
}

const MOST_NODES = 160;

/** Layout gives an edge a point in each rank that it passes. */
const MOST_POINTS = 600;

/** The sheets for the first `count` nodes. */
export function sheetsOf({ nodes, edges }: Drawing, count: number): Sheet[] {
  const positions = new Map(nodes.map(({ id }, at) => [id, at]));
  const positionOf = (id: string): number => {
    const position = positions.get(id);
    if (position !== undefined) return position;
    throw new ArgumentError(`An edge names the node ${JSON.stringify(id)}, which the drawing lacks.`, {
      fix: "Add the node, or leave the edge out.",
    });
  };
  const links = edges.map((edge) => ({ from: positionOf(edge.from), to: positionOf(edge.to), edge }));
  const earlier = nodes.map((): number[] => []);
  const crossings = new Array<number>(nodes.length + 1).fill(0);
  for (const { from, to } of links) {
    const [low, high] = from < to ? [from, to] : [to, from];
    earlier[high].push(low);
    crossings[low + 1]++;
    crossings[high + 1]--;
  }
  for (let at = 1; at < crossings.length; at++) crossings[at] += crossings[at - 1];

  const sheets: Sheet[] = [];
  const sheetAt: Sheet[] = [];
  while (sheetAt.length < count) {
    const first = sheetAt.length;
    const reach = reachFrom(first, count, earlier);
    // Of the places in the sheet's second half, cut where the fewest edges cross.
    let end = reach;
    for (let at = reach; reach < count && 2 * at > first + reach; at--) {
      if (crossings[at] < crossings[end]) end = at;
    }
    const sheet = { first, end, links: [] };
    sheets.push(sheet);
    while (sheetAt.length < end) sheetAt.push(sheet);
  }
  for (const link of links) {
    for (const sheet of new Set([sheetAt.at(link.from), sheetAt.at(link.to)])) sheet?.links.push(link);
  }
  return sheets;
}

/** The furthest that a sheet may end. It holds one node at least. */
function reachFrom(first: number, count: number, earlier: readonly (readonly number[])[]): number {
  const ranks: number[] = [];
  let points = 0;
  for (let at = first; at < count; at++) {
    const above = earlier[at]
      .filter((other) => other >= first && other < at)
      .map((other) => ranks[other - first]);
    const rank = above.reduce((deepest, other) => Math.max(deepest, other + 1), 0);
    points += above.reduce((sum, other) => sum + rank - other, 0);
    if (ranks.length === MOST_NODES || points > MOST_POINTS) return at;
    ranks.push(rank);
  }
  return count;
}
