// The shaders that write a tensor piece by piece: joins, pads and scatters.
import { stridesOf } from "@weft/core";
import type { Pass, Work } from "../../fusion/work.ts";
import { countOf, locate, startsDynamic } from "../../indexing/axes.ts";
import { Position } from "../../indexing/position.ts";
import { add, binary, cast, lane, mul, type Operand, sub } from "../../loops/expressions.ts";
import { count, known } from "../../nests/counting.ts";
import { Evaluator, type Place } from "../../nests/evaluator.ts";
import { isScalar, operandsOf, type Piece, type Term } from "../../terms/term.ts";
import { powerBelow } from "../target.ts";
import { type Grid, vectorAt } from "./grid.ts";
import { vectorFor } from "./sweep.ts";

const MOST_PIECES = 16;
/** The invocations that a scatter aims at, and the most picks that one dispatch of it goes through. */
const SCATTER_GRID = 4096;
const MOST_PICKS = 8192;

export function writePieces(grid: Grid, { root, passes }: Work, place: Place): void {
  let batch: Piece[] = [];
  let bound = new Set<Term>();
  const flush = (): void => {
    if (batch.length > 0) writeApart(grid, batch, place);
    [batch, bound] = [[], new Set()];
  };
  for (const pass of passes) {
    const piece = pass.piece as Piece;
    const sources = storedIn(pass, piece);
    // The result and the scalars take a binding each.
    const overflows = new Set([...bound, ...sources]).size + 2 > grid.target.bindings;
    if (overflows || batch.length === MOST_PIECES) flush();
    if (piece.into.axes.some(({ stride }) => stride === 0)) writeScatter(grid, root, piece, place);
    else batch.push(piece);
    for (const source of sources) bound.add(source);
    if (root.kind !== "assemble" || piece === root.fill) flush();
  }
  flush();
}

function storedIn({ terms, root }: Pass, { source, into }: Piece): Term[] {
  const read = [source, into.lookup?.indices ?? [], terms.filter((it) => it !== root).flatMap(operandsOf)];
  return read.flat().filter((term) => !isScalar(term) && !terms.includes(term));
}

/** Pieces of which no two elements land in one place. */
function writeApart(grid: Grid, pieces: readonly Piece[], place: Place): void {
  const vectors = pieces.map(({ source }) => vectorFor(grid, source.size));
  const counts = pieces.map(({ source }, at) => grid.countOf(source.size / vectors[at], source.length));
  const most = counts.reduce((a, b): Operand => {
    const [first, second] = [known(a), known(b)];
    if (first !== undefined && second !== undefined) return Math.max(first, second);
    return grid.main.let("count", binary("max", a, b));
  });
  grid.each(most, (code, item) => {
    pieces.forEach(({ source, into, adds }, at) => {
      const write = (): void => {
        const [evaluator, position] = [
          new Evaluator(code, grid.memory, vectors[at]),
          vectorAt(item, vectors[at]),
        ];
        evaluator.store(place, evaluator.through(into, position), evaluator.at(source, position), adds);
      };
      if (counts[at] === most) write();
      else code.if(binary("lt", item.spell(), counts[at]), write);
    });
  });
}

/**
 * Picks may repeat, and WebGPU has no atomic floats, whose order would vary anyway. So each invocation owns some
 * elements of the result: one column, in the rows with certain low bits. It goes through all picks in order.
 */
function writeScatter(grid: Grid, root: Term, { source, into, adds }: Piece, place: Place): void {
  const strides = stridesOf(into.axes.map(({ size }) => size));
  const [columnAxes, pickAxes] = [false, true].map((arePicks) =>
    into.axes.flatMap(({ size, stride }, at) =>
      (stride === 0) === arePicks ? [{ size, stride: strides[at] }] : [],
    ),
  );
  const last = into.axes[into.axes.length - 1];
  const vector = last.stride === 0 ? 1 : vectorFor(grid, last.size);
  const width = countOf(columnAxes) / vector;
  const columns = grid.countOf(width, startsDynamic(columnAxes) ? source.length : undefined);
  const picks = grid.countOf(countOf(pickAxes), startsDynamic(pickAxes) ? source.length : undefined);
  const rows = root.length ? Infinity : root.size / countOf(columnAxes);
  const isAlone = grid.isInline || startsDynamic(columnAxes);
  const owners = isAlone
    ? 1
    : powerBelow(Math.min(rows, SCATTER_GRID / width, (known(picks) ?? Infinity) / 8));

  const write = (first: Operand, taken: Operand): void =>
    grid.each(mul(columns, owners), (code, item) => {
      const [owner, column] = owners === 1 ? [Position.at(0), item] : item.divide(width);
      const start = locate(columnAxes, vectorAt(column, vector));
      count(code, "pick", 0, taken, (pick) => {
        const position = start.plus(locate(pickAxes, pick.plus(Position.of(add(first, 0)))));
        const evaluator = new Evaluator(code, grid.memory, vector);
        const put = (): void =>
          evaluator.store(place, evaluator.through(into, position), evaluator.at(source, position), adds);
        if (owners === 1 || !into.lookup) return put();
        const row = cast(lane(evaluator.at(into.lookup.indices, position), 0), "index");
        code.if(binary("eq", binary("and", row, owners - 1), owner.spell()), put);
      });
    });
  if ((known(picks) ?? Infinity) <= MOST_PICKS) return write(0, picks);
  grid.main.for("first", 0, picks, MOST_PICKS, (first) =>
    write(first, grid.main.let("taken", binary("min", sub(picks, first), MOST_PICKS))),
  );
}
