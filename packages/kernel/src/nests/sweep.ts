// The loop nest of a stage of elementwise work and reductions. Its innermost axis is vectorised: if that
// axis is reduced, the lanes are folded at the end, and if it is kept, the reduced axes loop inside it.
import { stridesOf } from "@weft/core";
import { spansOf, type Stage } from "../fusion/group.ts";
import { type Axis, countOf, locate } from "../indexing/axes.ts";
import { Position } from "../indexing/position.ts";
import type { Code } from "../loops/code.ts";
import { binary, div, fold, literal, mul, multiplyAdd, type Operand, splat } from "../loops/expressions.ts";
import type { Expression, Variable } from "../loops/program.ts";
import { lanesOf } from "../loops/tile.ts";
import type { Target } from "../target.ts";
import { COMBINE, identityOf } from "../terms/reductions.ts";
import type { Span, TermOf } from "../terms/term.ts";
import { count, type Dimension, known, nest, type Share } from "./counting.ts";
import { Evaluator, indexOf, type Surroundings } from "./evaluator.ts";

interface Level extends Dimension {
  readonly reduced: boolean;
}

/** Short reduced loops are written out, up to this many terms in all. */
const LARGEST_UNROLLED = 64;

/** The float32 elements in a cache line. */
const SQUARE = 16;

export function writeSweep(
  code: Code,
  stage: Stage,
  share: Share,
  surroundings: Surroundings,
  target: Target,
): void {
  const [{ domain }] = stage;
  const spans = spansOf(stage) ?? [];
  const wholeList =
    domain.length && share.blocks !== undefined ? indexOf(code, surroundings, domain.length) : undefined;
  const unit = domain.size / (share.blocks ?? 1);
  const levels = inSquares(stage, levelsOf(stage, spans, unit, wholeList ?? share.count));
  const origin = share.start.times(unit);

  const reductions = stage.flatMap(({ root }) => (root.kind === "reduce" ? [root] : []));
  const running = reductions.some((root) => root.running);
  const innermost = levels[levels.length - 1];
  const terms = stage.flatMap((pass) => pass.terms);
  const dtypes = terms
    .flatMap((term) => [term, ...(term.kind === "map" ? term.operands : [])])
    .map(({ dtype }) => dtype);
  const widest =
    running && innermost.reduced ? 1 : Math.min(...dtypes.map((dtype) => lanesOf(dtype, target)));
  const summed = levels.slice(0, -1).filter(({ reduced }) => reduced);
  const steps = summed.reduce((product, { extent }) => product * (known(extent) ?? Infinity), 1);
  const unrolls = steps * terms.length <= LARGEST_UNROLLED;
  // Several accumulators hide the latency of an add, which only a light loop would feel.
  const isLight =
    terms.length <= 12 &&
    terms.every((term) => term.kind !== "map" || !/exp|log|tan|sin|cos|erf|pow/.test(term.operation.op));
  // Over kept lanes, more of them also share the work of finding each step's place.
  const most =
    !innermost.reduced && (known(innermost.extent) ?? 1) % (8 * widest) === 0 && reductions.length === 1
      ? 8
      : 4;
  const copies = reductions.length > 0 && isLight && widest > 1 && (innermost.reduced || !unrolls) ? most : 1;

  /** Computes everything at one position, and then stores it, so that a root can overwrite what it is made from. */
  const visit = (position: Position, lanes: number, totals: readonly Variable[]): void => {
    const evaluator = new Evaluator(code, surroundings, lanes);
    const stores = stage.map(({ root, piece }) => {
      if (piece)
        return {
          root,
          at: evaluator.through(piece.into, position),
          value: evaluator.at(piece.source, position),
          adds: piece.adds,
        };
      if (root.kind !== "reduce") return { root, at: position, value: evaluator.compute(root, position) };
      const total = totals[reductions.indexOf(root)];
      const { source } = root;
      // A contraction over one element has no sum of its own, so any reduction may be reading its products.
      const isProduct = source.kind === "map" && source.fuses && !surroundings.place(source);
      const fuses = isProduct && root.reducer === "sum";
      const [a, b] = fuses
        ? source.operands.map((operand) => splat(evaluator.at(operand, position), lanes))
        : [];
      code.assign(
        total,
        fuses
          ? multiplyAdd(a, b, total)
          : binary(COMBINE[root.reducer], total, evaluator.at(source, position)),
      );
      return running ? { root, at: position, value: total } : undefined;
    });
    for (const store of stores) {
      const place = store && surroundings.place(store.root);
      if (place) evaluator.store(place, store.at, store.value, store.adds);
    }
  };
  const begin = (lanes: number): Variable[] =>
    reductions.map(({ reducer, dtype }) =>
      code.declare(reducer, literal(identityOf(reducer, dtype), { element: dtype, lanes })),
    );
  const end = (
    position: Position,
    lanes: number,
    valueOf: (root: TermOf<"reduce">, at: number) => Expression,
  ): void => {
    reductions.forEach((root, at) => {
      const place = !running && surroundings.place(root);
      if (place)
        new Evaluator(code, surroundings, lanes).store(
          place,
          locate(keptAxes(spans), position),
          valueOf(root, at),
        );
    });
  };

  nest(
    code,
    levels.slice(0, -1).filter(({ reduced }) => !reduced),
    origin,
    (outer) => {
      if (!innermost.reduced) {
        vectorise(code, innermost.extent, widest, copies, (offsets, lanes) => {
          const totals = offsets.map(() => begin(lanes));
          const each = (step: Position): void =>
            offsets.forEach((offset, copy) => visit(step.plus(offset), lanes, totals[copy]));
          if (unrolls) everyPosition(summed, outer).forEach(each);
          else nest(code, summed, outer, each);
          offsets.forEach((offset, copy) => end(outer.plus(offset), lanes, (_, at) => totals[copy][at]));
        });
        return;
      }
      const extent = known(innermost.extent);
      const vectors = widest === 1 ? 0 : Math.min(copies, Math.floor((extent ?? Infinity) / widest));
      const wide = Array.from({ length: vectors }, () => begin(widest));
      const narrow = vectors === 0 || extent === undefined || extent % widest !== 0 ? [begin(1)] : [];
      nest(code, summed, outer, (step) => {
        vectorise(code, innermost.extent, widest, copies, (offsets, lanes) => {
          offsets.forEach((offset, copy) =>
            visit(step.plus(offset), lanes, (lanes > 1 ? wide : narrow)[copy]),
          );
        });
      });
      end(outer, 1, ({ reducer }, at) => {
        const combine = (a: Expression, b: Expression): Expression =>
          code.let(reducer, binary(COMBINE[reducer], a, b));
        const folded =
          vectors > 0 ? [fold(reducer, wide.map((totals): Expression => totals[at]).reduce(combine))] : [];
        return [...folded, ...narrow.map((totals) => totals[at])].reduce(combine);
      });
    },
  );
}

/** The loops over `units` runs of `unit` elements: one wherever reducing starts or stops, or an access jumps. */
function levelsOf(stage: Stage, spans: readonly Span[], unit: number, units: Operand): Level[] {
  const borders = spans.map((_, at) => countOf(spans.slice(at + 1)));
  const strides = new Set([1, ...borders]);
  for (const seam of stage.flatMap(({ seams }) => [...seams])) {
    if (unit % seam === 0 && [...strides].every((other) => seam % other === 0 || other % seam === 0))
      strides.add(seam);
  }
  return [...strides]
    .sort((a, b) => b - a)
    .map((stride, at, sorted) => ({
      stride,
      extent: at === 0 ? mul(units, unit / stride) : sorted[at - 1] / stride,
      reduced: spans.find((_, span) => borders[span] <= stride)?.reduced ?? false,
    }));
}

/** A stage that transposes goes square by square, so that a cache line is used up before others push it out. */
function inSquares(stage: Stage, levels: Level[]): Level[] {
  if (stage.some(({ root }) => root.kind === "reduce" || root.kind === "update")) return levels;
  const strides = stage.flatMap(({ terms, domain }) =>
    terms.flatMap((term) => {
      if (term.kind !== "view" || term.size !== domain.size) return [];
      const { axes } = term.layout;
      const contiguous = axes.findIndex(({ stride }) => stride === 1);
      const crosses = contiguous >= 0 && Math.abs(axes[axes.length - 1].stride) >= SQUARE;
      return crosses ? countOf(axes.slice(contiguous + 1)) : [];
    }),
  );
  const sides = [levels.find(({ stride }) => strides.includes(stride)), levels.at(-1)].filter(
    (it) => it !== undefined,
  );
  const [down, across] = sides.map(({ extent }) => known(extent) ?? 1);
  if (sides.length < 2 || down % SQUARE !== 0 || across % SQUARE !== 0 || across <= 4 * SQUARE) return levels;
  const outer = levels.map((level) =>
    sides.includes(level)
      ? { ...level, extent: div(level.extent, SQUARE), stride: level.stride * SQUARE }
      : level,
  );
  return [...outer, ...sides.map((level) => ({ ...level, extent: SQUARE }))];
}

/** From a position in a reduction's source to the one in its result. */
function keptAxes(spans: readonly Span[]): Axis[] {
  const strides = stridesOf(spans.map(({ size, reduced }) => (reduced ? 1 : size)));
  return spans.map(({ size, reduced }, at) => ({ size, stride: reduced ? 0 : strides[at] }));
}

function everyPosition(dimensions: readonly Dimension[], origin: Position): Position[] {
  return dimensions.reduce(
    (outer, { extent, stride }) =>
      outer.flatMap((position) =>
        Array.from({ length: known(extent) ?? 0 }, (_, step) => position.plus(step * stride)),
      ),
    [origin],
  );
}

/** Covers an extent with several vectors at a time, then single vectors, then single elements. */
function vectorise(
  code: Code,
  extent: Operand,
  lanes: number,
  copies: number,
  write: (offsets: Position[], lanes: number) => void,
): void {
  let done: Operand = 0;
  for (const width of new Set([lanes * copies, lanes, 1])) {
    const now = Math.min(lanes, width);
    const rounds = div(extent, width);
    count(code, "j", div(done, width), rounds, (round) => {
      const first = round.times(width).plus(Position.lanes(now));
      write(
        Array.from({ length: width / now }, (_, copy) => first.plus(copy * now)),
        now,
      );
    });
    done = mul(rounds, width);
  }
}
