// Cuts the outputs of a resize into bands of rows and strips of columns, each with few enough inputs for a tile.
import { outputCount, type Taps } from "./filters.ts";

/** The most that a tile holds along an axis. */
export interface Extent {
  readonly inputs: number;
  readonly outputs: number;
}

/** Some consecutive outputs along an axis. */
export interface Part {
  readonly first: number;
  readonly size: number;
  /** For each tap of each of them, where its input is in the tile. */
  readonly places: readonly number[];
}

/** A band holds only the rows that are read. */
export interface Band extends Part {
  readonly rows: readonly number[];
}

/** A strip holds a whole run of columns, which can be copied in one go. */
export interface Strip extends Part {
  readonly left: number;
  readonly width: number;
}

/** The rows' positions ascend. */
export function bandsOf(taps: Taps, { inputs, outputs }: Extent): Band[] {
  const { count, positions } = taps;
  const [bands, total]: [Band[], number] = [[], outputCount(taps)];
  for (let first = 0, end = 0; first < total; first = end) {
    const [rows, places]: number[][] = [[], []];
    for (; end < total && end - first < outputs && rows.length + count <= inputs; end++) {
      for (let at = end * count; at < (end + 1) * count; at++) {
        if (rows.length === 0 || positions[at] > rows[rows.length - 1]) rows.push(positions[at]);
        let place = rows.length - 1;
        while (rows[place] > positions[at]) place--;
        places.push(place);
      }
    }
    bands.push({ first, size: end - first, places, rows });
  }
  return bands;
}

/** One output's positions are in order, up or down. */
export function stripsOf(taps: Taps, { inputs, outputs }: Extent): Strip[] {
  const { count, positions } = taps;
  const [strips, total]: [Strip[], number] = [[], outputCount(taps)];
  for (let first = 0, end = 0; first < total; first = end) {
    let [left, right] = [positions[first * count], positions[first * count]];
    for (; end < total && end - first < outputs; end++) {
      const low = Math.min(left, positions[end * count], positions[(end + 1) * count - 1]);
      const high = Math.max(right, positions[end * count], positions[(end + 1) * count - 1]);
      if (high - low >= inputs) break;
      left = low;
      right = high;
    }
    const places: number[] = [];
    for (let at = first * count; at < end * count; at++) places.push(positions[at] - left);
    strips.push({ first, size: end - first, places, left, width: right - left + 1 });
  }
  return strips;
}
