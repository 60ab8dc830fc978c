// The shader of a contraction. For each stretch of the summed axis, a workgroup copies its tile's part of both
// operands into shared memory, and each invocation multiplies from there into sums that stay in registers.
// Where shared memory is no faster than a buffer, an invocation reads the operands itself, and waits for nobody.
import type { DType } from "@weft/core";
import { type Axis, countOf, locate, startsDynamic } from "../../indexing/axes.ts";
import { Position } from "../../indexing/position.ts";
import type { Code } from "../../loops/code.ts";
import {
  add,
  binary,
  lane as laneOf,
  literal,
  load,
  mul,
  multiplyAdd,
  type Operand,
  scalar,
  select,
  splat,
  vector,
} from "../../loops/expressions.ts";
import type { Address, Buffer, Expression, Variable } from "../../loops/program.ts";
import { count } from "../../nests/counting.ts";
import type { Surroundings } from "../../nests/evaluator.ts";
import type { Factor, Term, TermOf } from "../../terms/term.ts";
import type { Stage } from "../plan/group.ts";
import { type Side, tilingFor, widthOf } from "../plan/tiles.ts";
import { QUAD } from "../target.ts";
import { barrier, below, type Grid, inTurns, roundsOf, vectorAt, type Workgroup } from "./grid.ts";
import { Writer } from "./writer.ts";

/** How much of the summed axis is in shared memory at once. */
const STRETCH = 16;

const QUARTERS = [0, 1, 2, 3];

/** The rows, the columns or the summed axis. */
interface Run {
  readonly size: Operand;
  /** Whether its size is a multiple of four. */
  readonly isEven: boolean;
}

/** One operand's part of a tile. */
interface Panel {
  readonly factor: Factor;
  readonly side: Side;
  readonly free: Run;
  /** The tile's first row or column, and this invocation's place across the tile. */
  readonly first: Position;
  readonly seat: Position;
  /** Its vectors lie along whichever axis is contiguous in memory. */
  readonly isAlongDepth: boolean;
  /** A line of vectors across the tile for each step of the stretch, so that neighbours read neighbours. */
  readonly shared: Buffer;
  /** The vectors from one line to the next. One to spare spreads a column over the banks of shared memory. */
  readonly pitch: number;
}

/** What a workgroup needs to go along the summed axis. */
interface Sweep {
  readonly workgroup: Workgroup;
  readonly writer: Writer;
  readonly matrix: Position;
  readonly depth: Run;
  /** How many steps of it are taken at once. */
  readonly stretch: number;
}

/** One of the four vectors that an invocation's quad of rows or columns has in four steps of the summed axis. */
type Read = (panel: Panel, quad: number, which: number) => Expression;

export function writeProduct(grid: Grid, product: TermOf<"product">, { finish }: Stage): void {
  const { left, dtype } = product;
  const [{ right, columns: columnCount }] = product.bands;
  const runOf = (axes: readonly Axis[], length: Term | undefined): Run => ({
    size: grid.countOf(countOf(axes), startsDynamic(axes) ? length : undefined),
    isEven: countOf(axes) % QUAD === 0,
  });
  const [matrices, rows, columns] = [left.batch, left.free, right.free].map((it) =>
    runOf(it, product.length),
  );
  const depth = runOf(left.depth, product.depthLength);
  const { isSharingFast } = grid.target;
  const longest = isSharingFast ? STRETCH : QUAD;
  const stretch = product.depthLength
    ? longest
    : Math.min(longest, QUAD * Math.ceil(countOf(left.depth) / QUAD));
  const tiling = tilingFor(left, columnCount, grid.target);
  const [height, width] = [tiling.rows, tiling.columns].map(widthOf);
  const across = Math.ceil(columnCount / width);
  const writer = new Writer(grid.memory);

  const groups = mul(mul(matrices.size, roundsOf(rows.size, height)), across);
  const { slices } = tiling;
  const sliceLanes = tiling.rows.invocations * tiling.columns.invocations;
  grid.launch(groups, slices * sliceLanes, (workgroup) => {
    const { code } = workgroup;
    const [band, column] = workgroup.number.divide(across);
    const [matrix, row] =
      left.batch.length === 0 ? [Position.at(0), band] : band.divide(Math.ceil(countOf(left.free) / height));
    const [slice, member] = workgroup.lane.divide(sliceLanes);
    const seats = member.divide(tiling.columns.invocations);
    const panelOf = (
      name: string,
      factor: Factor,
      side: Side,
      free: Run,
      tile: Position,
      seat: Position,
    ): Panel => {
      const isAlongDepth =
        !isContiguous(factor, "free", grid.memory) && isContiguous(factor, "depth", grid.memory);
      const pitch = widthOf(side) / QUAD + Number(isAlongDepth);
      const shared = grid.shared(name, dtype, stretch * pitch * QUAD);
      return { factor, side, free, seat, first: tile.times(widthOf(side)), isAlongDepth, shared, pitch };
    };
    const panels = [
      panelOf("left", left, tiling.rows, rows, row, seats[0]),
      panelOf("right", right, tiling.columns, columns, column, seats[1]),
    ];

    const sums = Array.from({ length: tiling.rows.quads * QUAD }, () =>
      Array.from({ length: tiling.columns.quads }, () =>
        code.declare("sum", literal(0, { element: dtype, lanes: QUAD })),
      ),
    );
    const sweep: Sweep = { workgroup, writer, matrix, depth, stretch };
    count(code, "stretch", 0, roundsOf(depth.size, stretch), (number) => {
      const start = number.times(stretch);
      if (!isSharingFast) return accumulate(code, panels, sums, fromOperands(sweep, start));
      for (const panel of panels) fill(sweep, panel, start);
      barrier(workgroup);
      count(code, "k", 0, stretch / QUAD / slices, (turn) =>
        accumulate(code, panels, sums, fromShared(sweep, turn.times(slices).plus(slice))),
      );
      barrier(workgroup);
    });

    eachTotal(grid, workgroup, sums.flat(), slices, (number, sum) => {
      const [line, columnQuad] = number.divide(tiling.columns.quads);
      const [rowQuad, within] = line.divide(QUAD);
      const [y, x] = [startOf(panels[0], rowQuad).plus(within), startOf(panels[1], columnQuad)];
      const start = matrix.times(countOf(left.free)).plus(y).times(columnCount);
      const put = (at: Position, value: Expression): void =>
        below(code, at, columnCount, width, () =>
          writer.visit(
            code,
            start.plus(at).plus(Position.lanes(value.type.lanes)),
            value.type.lanes,
            finish,
            new Map([[product, code.let("sum", value)]]),
          ),
        );
      below(code, y, rows.size, height, () => {
        if (columns.isEven) return put(x, sum);
        count(code, "j", 0, QUAD, (j) => put(x.plus(j), pick(sum, j.spell())));
      });
    });
  });
}

/** The first row or column of one of an invocation's quads. */
function startOf({ first, seat, side }: Panel, quad: Position): Position {
  return first.plus(quad.times(side.invocations).plus(seat).times(QUAD));
}

/** Four neighbours in an operand, along the axis that its vectors lie on, with zeros past its edges. */
function vectorOf(sweep: Sweep, panel: Panel, line: Position, k: Position): Expression {
  const { workgroup, writer, matrix, depth, stretch } = sweep;
  const { code } = workgroup;
  const { factor, side, free, isAlongDepth } = panel;
  const origin = locate(factor.batch, matrix).plus(factor.offset);
  const moved = (by: Position): Position[] => (isAlongDepth ? [line, k.plus(by)] : [line.plus(by), k]);
  const at = (step: number, width: number): Expression => {
    const value = code.declare("value", literal(0, { element: factor.source.dtype, lanes: width }));
    const [firstLine, firstK] = moved(Position.at(step));
    const [lines, ks] = moved(Position.lanes(width).plus(step));
    const position = origin.plus(locate(factor.free, lines)).plus(locate(factor.depth, ks));
    below(code, firstLine, free.size, widthOf(side), () =>
      below(code, firstK, depth.size, stretch, () =>
        code.assign(value, splat(writer.evaluator(code, width).at(factor.source, position), width)),
      ),
    );
    return value;
  };
  return (isAlongDepth ? depth : free).isEven ? at(0, QUAD) : vector(QUARTERS.map((step) => at(step, 1)));
}

/** Copies a stretch of an operand into shared memory. */
function fill(sweep: Sweep, panel: Panel, start: Position): void {
  const { workgroup, stretch } = sweep;
  const { code, lane, lanes } = workgroup;
  const { side, isAlongDepth, pitch } = panel;
  const quads = side.invocations * side.quads;
  inTurns(code, lane, lanes, stretch * quads, (item) => {
    const [outer, inner] = item.divide(isAlongDepth ? stretch / QUAD : quads);
    const [quad, within] = outer.divide(QUAD);
    const slot = isAlongDepth
      ? within
          .times(stretch / QUAD)
          .plus(inner)
          .times(pitch)
          .plus(quad)
      : item;
    const [line, k] = isAlongDepth ? [outer, inner.times(QUAD)] : [inner.times(QUAD), outer];
    const value = vectorOf(sweep, panel, panel.first.plus(line), start.plus(k));
    code.store({ buffer: panel.shared, index: slot.times(QUAD).spell() }, value);
  });
}

/** Reads the stretch's four steps with this number. */
function fromShared({ stretch }: Sweep, steps: Position): Read {
  return ({ side, seat, shared, pitch, isAlongDepth }, quad, which) => {
    const line = isAlongDepth ? steps.plus((which * stretch) / QUAD) : steps.times(QUAD).plus(which);
    const slot = line.times(pitch).plus(seat.plus(quad * side.invocations));
    return load({ buffer: shared, index: vectorAt(slot, QUAD).spell() }, QUAD);
  };
}

/** Reads the four steps from `k` on. */
function fromOperands(sweep: Sweep, k: Position): Read {
  return (panel, quad, which) => {
    const line = startOf(panel, Position.at(quad));
    return panel.isAlongDepth
      ? vectorOf(sweep, panel, line.plus(which), k)
      : vectorOf(sweep, panel, line, k.plus(which));
  };
}

/** Adds four steps of the summed axis. Picking lanes out of registers costs a GPU nothing. */
function accumulate(code: Code, panels: readonly Panel[], sums: readonly Variable[][], read: Read): void {
  const [left, right] = panels.map((panel) =>
    Array.from({ length: panel.side.quads }, (_, quad) => {
      const { name } = panel.shared;
      const vectors = QUARTERS.map((which) => code.let(name, read(panel, quad, which)));
      if (!panel.isAlongDepth) return vectors;
      return QUARTERS.map((k) => code.let(name, vector(vectors.map((it) => laneOf(it, k)))));
    }),
  );
  for (const k of QUARTERS) {
    sums.forEach((line, row) => {
      const factor = laneOf(left[Math.floor(row / QUAD)][k], row % QUAD);
      line.forEach((sum, column) => code.assign(sum, multiplyAdd(factor, right[column][k], sum)));
    });
  }
}

/**
 * Loops over an invocation's share of the finished sums, by moving the registers up in turn, so that the body is
 * compiled once. In each round, every slice gives one register to each slice, which adds up those that it gets.
 */
function eachTotal(
  grid: Grid,
  workgroup: Workgroup,
  registers: readonly Variable[],
  slices: number,
  write: (number: Position, value: Expression) => void,
): void {
  const { code, lane, lanes } = workgroup;
  const [slice, member] = lane.divide(lanes / slices);
  const exchanged = (given: readonly Variable[]): Expression => {
    const buffer = grid.shared("partial", given[0].type.element as DType, slices * lanes * QUAD);
    const at = (slot: Position): Address => ({ buffer, index: slot.times(QUAD).spell() });
    given.forEach((sum, taker) => code.store(at(lane.plus(taker * lanes)), sum));
    barrier(workgroup);
    const mine = slice.times(lanes).plus(member);
    const parts = given.map((_, giver) => load(at(mine.plus((giver * lanes) / slices)), QUAD));
    const total = code.let(
      "total",
      parts.reduce((sum, part) => add(sum, part)),
    );
    barrier(workgroup);
    return total;
  };
  count(code, "part", 0, registers.length / slices, (round) => {
    write(
      round.times(slices).plus(slice),
      slices === 1 ? registers[0] : exchanged(registers.slice(0, slices)),
    );
    registers.slice(slices).forEach((next, at) => code.assign(registers[at], next));
  });
}

function pick(quad: Expression, which: Expression): Expression {
  return QUARTERS.reduce(
    (other, at) => select(binary("eq", which, at), laneOf(quad, at), other),
    literal(0, scalar(quad.type.element)),
  );
}

function isContiguous(factor: Factor, role: "free" | "depth", surroundings: Surroundings): boolean {
  let position = locate(factor[role], Position.lanes(2)).plus(factor.offset);
  for (let term = factor.source; term.kind === "view" && !surroundings.place(term); term = term.source)
    position = locate(term.layout.axes, position).plus(term.layout.offset);
  return position.laneStride === 1;
}
