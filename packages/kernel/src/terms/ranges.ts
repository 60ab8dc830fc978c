// The ranges of int32 terms, as far as constants and counters fix them. An index that is known to be in
// range needs no check.
import { rangeOf } from "@weft/core";
import type { Term } from "./term.ts";

type Range = readonly [least: number, greatest: number];

export function rangeFrom(term: Term, known: ReadonlyMap<Term, Range>): Range | undefined {
  if (term.kind === "literal") return [term.value, term.value];
  if (term.kind === "iota") return term.length ? undefined : [0, term.size - 1];
  if (term.kind === "view") return known.get(term.source);
  if (term.kind !== "map" || term.operands.length !== 2) return undefined;
  const [a, b] = term.operands.map((operand) => known.get(operand));
  if (!a || !b) return undefined;
  const { op } = term.operation;
  const apply = op === "add" || op === "sub" || op === "mul" ? CORNERS[op] : undefined;
  if (!apply) return undefined;
  const corners = a.flatMap((x) => b.map((y) => apply(x, y)));
  const range: Range = [Math.min(...corners), Math.max(...corners)];
  const [least, greatest] = rangeOf("int32");
  return range[0] >= least && range[1] <= greatest ? range : undefined;
}

const CORNERS = {
  add: (x: number, y: number): number => x + y,
  sub: (x: number, y: number): number => x - y,
  mul: (x: number, y: number): number => x * y,
};
