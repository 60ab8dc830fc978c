// The shader of running results. A long line is cut into chunks, one for each member of a team, which first
// finds its chunk's total, and then starts from the totals of those before it.
import { countOf, locate, startsDynamic } from "../../indexing/axes.ts";
import { Position } from "../../indexing/position.ts";
import { add, binary, literal, load, mul, scalar } from "../../loops/expressions.ts";
import type { Expression } from "../../loops/program.ts";
import { known } from "../../nests/counting.ts";
import { addressAt, Evaluator, type Place } from "../../nests/evaluator.ts";
import { COMBINE, identityOf } from "../../terms/reductions.ts";
import type { TermOf } from "../../terms/term.ts";
import { FULL_GRID, powerAbove, powerBelow } from "../target.ts";
import { barrier, below, type Grid, roundsOf } from "./grid.ts";
import { axesIn } from "./sweep.ts";

const SHORTEST_CHUNK = 32;
const LONGEST_CHUNK = 4096;

export function writeScan(grid: Grid, root: TermOf<"reduce">, place: Place): void {
  const { dtype, reducer } = root;
  const [kept, along] = [false, true].map((reduced) => axesIn(root.spans, reduced));
  const [lines, size] = [kept, along].map((axes) =>
    grid.countOf(countOf(axes), startsDynamic(axes) ? root.length : undefined),
  );
  const length = known(size) ?? SHORTEST_CHUNK * SHORTEST_CHUNK;
  const wanted = powerAbove(Math.max(FULL_GRID / countOf(kept), length / LONGEST_CHUNK));
  const most = grid.isInline ? 1 : grid.target.invocations;
  const team = Math.min(most, wanted, powerBelow(length / SHORTEST_CHUNK));
  const teams = Math.min(most / team, powerAbove(known(lines) ?? Infinity));

  grid.launch(roundsOf(lines, teams), team * teams, (workgroup) => {
    const { code, lane } = workgroup;
    const [seat, member] = lane.divide(team);
    const line = workgroup.number.times(teams).plus(seat);
    const chunk = code.let("chunk", add(roundsOf(size, team), 0));
    const start = code.let("start", team === 1 ? literal(0) : mul(member.spell(), chunk));
    const identity = literal(identityOf(reducer, dtype), scalar(dtype));
    const total = code.declare(reducer, identity);
    const take = (value: Expression): void => code.assign(total, binary(COMBINE[reducer], total, value));
    const sweep = (stores: boolean): void =>
      below(code, line, lines, teams, () =>
        code.for("i", start, binary("min", add(start, chunk), size), 1, (step) => {
          const position = locate(kept, line).plus(locate(along, Position.of(step)));
          take(new Evaluator(code, grid.memory).at(root.source, position));
          if (stores) code.store(addressAt(place, position), total);
        }),
      );
    if (team > 1) {
      const totals = { buffer: grid.shared("totals", dtype, team * teams), offset: seat.times(team) };
      sweep(false);
      code.store(addressAt(totals, member), total);
      barrier(workgroup);
      code.assign(total, identity);
      code.for("earlier", 0, member.spell(), 1, (other) => take(load(addressAt(totals, Position.of(other)))));
    }
    sweep(true);
  });
}
