import { LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import * as t from "@babel/types";

/** Moves each node to its place in the text that the source was made from, so that errors name that one. */
export function remapPlaces(file: t.File, inputMap: string): void {
  const map = new TraceMap(inputMap);
  const original = (at: t.SourceLocation["start"]): t.SourceLocation["start"] => {
    const before = originalPositionFor(map, at);
    const found =
      before.line === null ? originalPositionFor(map, { ...at, bias: LEAST_UPPER_BOUND }) : before;
    return found.line === null ? at : { ...at, line: found.line, column: found.column };
  };
  t.traverseFast(file, (node) => {
    if (node.loc) node.loc = { ...node.loc, start: original(node.loc.start), end: original(node.loc.end) };
  });
}
