// dagre leaves room between every two rows for the edges of all frames that might begin or end there. This takes
// out what is not used. It keeps the order of all heights, so nothing comes to overlap or cross that did not before.

/** From one height to another. A frame's edge is as thin as a line. */
export type Band = readonly [top: number, bottom: number];

/** A function from old heights to new ones, by which bands are at most `gap` apart, or half that from a line. */
export function closingGaps(bands: readonly Band[], gap: number): (y: number) => number {
  const cuts: { readonly top: number; readonly height: number; readonly excess: number }[] = [];
  let [reached, room] = [0, gap];
  for (const [top, bottom] of bands.toSorted(([a], [b]) => a - b)) {
    const own = top === bottom ? gap / 2 : gap;
    const excess = top - reached - Math.min(room, own);
    if (excess > 0) cuts.push({ top: reached, height: top - reached, excess });
    if (bottom > reached) [reached, room] = [bottom, own];
  }
  return (y) =>
    cuts.reduce(
      (moved, { top, height, excess }) => moved - excess * Math.min(1, Math.max(0, (y - top) / height)),
      y,
    );
}
