// Counted loops whose counters are positions, and so know their range.
import { Position } from "../indexing/position.ts";
import type { Code } from "../loops/code.ts";
import { asIndex, type Operand } from "../loops/expressions.ts";

/** The share of a group's blocks that one task does. */
export interface Share {
  readonly start: Position;
  readonly count: Operand;
  /** How many blocks there are in all. Undefined if there is one for each dynamic row. */
  readonly blocks: number | undefined;
}

export function known(operand: Operand): number | undefined {
  const expression = asIndex(operand);
  return expression.kind === "literal" ? expression.value : undefined;
}

/** Writes the body for each whole number in a range, with no loop where it is known to run once or never. */
export function count(
  code: Code,
  name: string,
  from: Operand,
  to: Operand,
  write: (counter: Position) => void,
): void {
  const [first, end] = [known(from), known(to)];
  if (first !== undefined && end !== undefined && end - first <= 1) {
    if (end > first) write(Position.at(first));
  } else
    code.for(name, from, to, 1, (counter) =>
      write(Position.of(counter, end === undefined ? undefined : end - 1)),
    );
}

export interface Dimension {
  readonly extent: Operand;
  readonly stride: number;
}

/** Nested loops, the first outermost. */
export function nest(
  code: Code,
  dimensions: readonly Dimension[],
  origin: Position,
  write: (position: Position) => void,
): void {
  if (dimensions.length === 0) return write(origin);
  const [{ extent, stride }, ...inner] = dimensions;
  count(code, "i", 0, extent, (counter) => nest(code, inner, origin.plus(counter.times(stride)), write));
}
