// The shader of elementwise work and reductions: one stage over the whole grid, or several on each block.
import { stridesOf } from "@weft/core";
import { type Axis, countOf, locate, startsDynamic } from "../../indexing/axes.ts";
import { divisorsOf } from "../../indexing/divisors.ts";
import { Position } from "../../indexing/position.ts";
import { binary, fold, literal, load, type Operand } from "../../loops/expressions.ts";
import type { Expression } from "../../loops/program.ts";
import { count } from "../../nests/counting.ts";
import { addressAt } from "../../nests/evaluator.ts";
import { COMBINE, identityOf } from "../../terms/reductions.ts";
import type { Span, Term, TermOf } from "../../terms/term.ts";
import { type GridGroup, reductionsOf, sharedBytesFor, type Stage } from "../plan/group.ts";
import { teamsFor } from "../plan/teams.ts";
import { powerAbove, powerBelow, QUAD } from "../target.ts";
import { barrier, below, type Grid, inTurns, roundsOf, vectorAt, type Workgroup } from "./grid.ts";
import { Writer } from "./writer.ts";

/** The elements that a workgroup of several stages aims at, and that each of its invocations does. */
const WORKGROUP_ELEMENTS = 1024;
const INVOCATION_ELEMENTS = 16;
/** More shared memory than this leaves room for too few workgroups on a core. */
const MODEST_SHARED_BYTES = 2 ** 14;
/** How many partial results one invocation combines between two barriers. */
const RADIX = 8;

export function writeSweep(grid: Grid, group: GridGroup): void {
  if (group.stages.length > 1) return writeBlocks(grid, group);
  const writer = new Writer(grid.memory);
  const [stage] = group.stages;
  const [{ domain }] = stage.passes;
  const spans = reductionsOf(stage.passes).at(0)?.spans;
  if (!spans) {
    const vector = vectorFor(grid, domain.size);
    return grid.each(grid.countOf(domain.size / vector, domain.length), (code, item) =>
      writer.visit(code, vectorAt(item, vector), vector, stage.passes),
    );
  }
  const { vector, team, lanes } = grid.isInline
    ? { vector: 1, team: 1, lanes: 1 }
    : teamsFor(spans, grid.target);
  const [results, steps] = [false, true].map((reduced) => {
    const side = axesIn(spans, reduced);
    const size = countOf(side) / (spans[spans.length - 1].reduced === reduced ? vector : 1);
    return grid.countOf(size, startsDynamic(side) ? domain.length : undefined);
  });
  const each = lanes / team;
  grid.launch(roundsOf(results, each), lanes, (workgroup) => {
    const share = { vector, team, steps, first: workgroup.number.times(each), count: each, total: results };
    writeReduction(grid, workgroup, writer, stage, share);
  });
}

function writeBlocks(grid: Grid, { stages, blocks, handed, works }: GridGroup): void {
  const { target } = grid;
  const roots = works.map(({ root }) => root);
  const widest = Math.max(...stages.map(({ passes }) => passes[0].domain.size)) / blocks;
  const fits = (step: number): boolean =>
    step * widest <= WORKGROUP_ELEMENTS &&
    sharedBytesFor(handed, roots, blocks / step, target) <= MODEST_SHARED_BYTES;
  const step = divisorsOf(blocks).findLast(fits) ?? 1;
  const groups = blocks / step;
  const wanted = Math.max(64, powerAbove((step * widest) / (groups < 64 ? QUAD : INVOCATION_ELEMENTS)));

  grid.launch(groups, Math.min(target.invocations, wanted), (workgroup) => {
    const { code, number, lane, lanes } = workgroup;
    const writer = new Writer(grid.memory);
    for (const root of handed) {
      const size = root.size / groups;
      writer.shared.set(root, {
        buffer: grid.shared("block", root.dtype, size),
        offset: number.times(-size),
      });
    }
    stages.forEach((stage, at) => {
      if (at > 0) barrier(workgroup);
      const spans = reductionsOf(stage.passes).at(0)?.spans;
      if (!spans) {
        const size = stage.passes[0].domain.size / groups;
        const vector = vectorFor(grid, size);
        return inTurns(code, lane, lanes, size / vector, (item) =>
          writer.visit(code, number.times(size).plus(vectorAt(item, vector)), vector, stage.passes),
        );
      }
      const inner = spans[spans.length - 1];
      const vector = inner.reduced ? vectorFor(grid, inner.size) : 1;
      const [results, steps] = [
        countOf(axesIn(spans, false)) / groups,
        countOf(axesIn(spans, true)) / vector,
      ];
      const team = Math.min(powerBelow(lanes / powerAbove(results)), powerBelow(steps / 2));
      const share = { vector, team, steps, first: number.times(results), count: results };
      writeReduction(grid, workgroup, writer, stage, share);
    });
  });
}

/** A workgroup's part of a reduction. It counts in vectors along the innermost span, whether kept or reduced. */
interface Share {
  readonly vector: number;
  readonly team: number;
  readonly steps: Operand;
  readonly first: Position;
  readonly count: number;
  /** The results of all workgroups, if the last may have fewer than `count`. */
  readonly total?: Operand;
}

function writeReduction(grid: Grid, workgroup: Workgroup, writer: Writer, stage: Stage, share: Share): void {
  const { code, lane, lanes } = workgroup;
  const { vector, team, first, total } = share;
  const reductions = reductionsOf(stage.passes);
  const [{ spans }] = reductions;
  const isAlong = spans[spans.length - 1].reduced;
  const [resultLanes, stepLanes] = isAlong ? [1, vector] : [vector, 1];
  const teams = lanes / team;
  // Neighbouring invocations take neighbouring elements.
  const [seat, member] = isAlong ? lane.divide(team) : lane.divide(teams).toReversed();

  // With more results than teams there is one invocation to a team, so no barrier is inside this loop.
  count(code, "round", 0, Math.ceil(share.count / teams), (round) => {
    const own = round.times(teams).plus(seat);
    const result = vectorAt(first.plus(own), resultLanes);
    const ifPresent = (write: () => void): void =>
      below(code, first.plus(own), total ?? share.count, total === undefined ? 1 : teams, () =>
        below(code, own, share.count, teams, write),
      );
    const totals = reductions.map(({ reducer, dtype }) =>
      code.declare(reducer, literal(identityOf(reducer, dtype), { element: dtype, lanes: vector })),
    );
    ifPresent(() =>
      inTurns(code, member, team, share.steps, (step) => {
        const position = locate(axesIn(spans, false), result).plus(
          locate(axesIn(spans, true), vectorAt(step, stepLanes)),
        );
        writer.visit(code, position, vector, stage.passes, undefined, (root, value) => {
          const sum = totals[reductions.indexOf(root)];
          code.assign(sum, binary(COMBINE[root.reducer], sum, value));
        });
      }),
    );
    const partials = reductions.map(({ reducer }, at) => (isAlong ? fold(reducer, totals[at]) : totals[at]));
    const finish = (sums: readonly Expression[]): void =>
      ifPresent(() => {
        const named = new Map(reductions.map((root, at) => [root as Term, code.let(root.reducer, sums[at])]));
        writer.visit(code, result, resultLanes, stage.finish, named);
      });
    if (team === 1) finish(partials);
    else
      combine(
        grid,
        workgroup,
        { member, size: team, stride: isAlong ? 1 : teams },
        reductions,
        partials,
        finish,
      );
  });
}

/** Brings a team's partial results together through shared memory, and lets its first member finish with them. */
function combine(
  grid: Grid,
  workgroup: Workgroup,
  team: { readonly member: Position; readonly size: number; readonly stride: number },
  reductions: readonly TermOf<"reduce">[],
  partials: readonly Expression[],
  finish: (sums: readonly Expression[]) => void,
): void {
  const { code, lane, lanes } = workgroup;
  const vector = partials[0].type.lanes;
  const places = reductions.map(({ dtype }) => ({
    buffer: grid.shared("partial", dtype, lanes * vector),
    offset: lane.times(vector),
  }));
  const sums = partials.map((partial) => code.declare("partial", partial));
  const keep = (): void => sums.forEach((sum, at) => code.store(addressAt(places[at]), sum));
  keep();
  for (let size = team.size; size > 1;) {
    const next = size <= 2 * RADIX ? 1 : size / RADIX;
    barrier(workgroup);
    code.if(binary("lt", team.member.spell(), next), () => {
      count(code, "other", 1, size / next, (other) => {
        reductions.forEach(({ reducer }, at) => {
          const theirs = load(addressAt(places[at], other.times(next * team.stride * vector)), vector);
          code.assign(sums[at], binary(COMBINE[reducer], sums[at], theirs));
        });
      });
      if (next === 1) finish(sums);
      else keep();
    });
    size = next;
  }
}

/** The kept or the reduced spans, with their strides in the source. */
export function axesIn(spans: readonly Span[], reduced: boolean): Axis[] {
  const strides = stridesOf(spans.map(({ size }) => size));
  return spans.flatMap((span, at) =>
    span.reduced === reduced ? [{ size: span.size, stride: strides[at] }] : [],
  );
}

export function vectorFor(grid: Grid, size: number): number {
  return size % QUAD === 0 && !grid.isInline ? QUAD : 1;
}
