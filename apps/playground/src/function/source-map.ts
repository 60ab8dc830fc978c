import { LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import type { Place } from "./program.ts";

/** A function from a position in converted code, with its column from 0, to the place in the source. */
export function placesFrom(map: string): (at: { line: number; column: number }) => Place | undefined {
  const trace = new TraceMap(map);
  return (at) => {
    const before = originalPositionFor(trace, at);
    const found =
      before.line === null ? originalPositionFor(trace, { ...at, bias: LEAST_UPPER_BOUND }) : before;
    return found.line === null ? undefined : { line: found.line, column: found.column + 1 };
  };
}
