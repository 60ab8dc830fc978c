// Plans a reduction. Each result is worked out by a team of invocations within one workgroup. Where that would
// leave most of the device idle, a first round makes partial results.
import { DYNAMIC } from "@weft/core";
import { axesOf, countOf, startsDynamic } from "../../indexing/axes.ts";
import { divisorNear } from "../../indexing/divisors.ts";
import { COMBINE, reduce } from "../../terms/reductions.ts";
import type { Extent, Span, Term, TermOf } from "../../terms/term.ts";
import type { Terms } from "../../terms/terms.ts";
import { FULL_GRID, type GpuTarget, LIKELY_ROWS, powerAbove, powerBelow, QUAD } from "../target.ts";

export interface Teams {
  /** How many elements of the innermost span an invocation takes at once. */
  readonly vector: number;
  /** The invocations that share one result, or one vector of results. */
  readonly team: number;
  /** The invocations in a workgroup. */
  readonly lanes: number;
  /** How many teams there are, and how many vectors or elements each one reads. */
  readonly results: number;
  readonly steps: number;
}

/** This many invocations side by side read memory at full speed. */
const NEIGHBOURS = 16;
/** An invocation's loop is worth another dispatch to shorten from the first length on, and must be from the second. */
const LONG = 32;
const TOO_LONG = 4096;

export function teamsFor(spans: readonly Span[], target: GpuTarget): Teams {
  const inner = spans[spans.length - 1];
  const vector = inner.size % QUAD === 0 ? QUAD : 1;
  const [results, steps] = [false, true].map((reduced) => {
    const side = spans.filter((span) => span.reduced === reduced);
    return (
      (countOf(side) * (startsDynamic(side) ? LIKELY_ROWS : 1)) / (inner.reduced === reduced ? vector : 1)
    );
  });
  const wanted = Math.max(FULL_GRID / results, inner.reduced ? NEIGHBOURS : 1, steps / TOO_LONG);
  const room = target.invocations / (inner.reduced ? 1 : Math.min(NEIGHBOURS, powerAbove(results)));
  const team = Math.min(powerAbove(wanted), room, powerBelow(steps / 4));
  return { vector, team, lanes: Math.min(target.invocations, team * powerAbove(results)), results, steps };
}

export function planReduction(
  terms: Terms,
  { source, reducer, spans }: Pick<TermOf<"reduce">, "source" | "reducer" | "spans">,
  extent: Extent,
  target: GpuTarget,
): Term {
  const { team, results, steps } = teamsFor(spans, target);
  const each = steps / team;
  const isEnough = each <= (results * team >= FULL_GRID ? TOO_LONG : LONG);
  if (isEnough || spans.some(({ size, reduced }) => reduced && size === DYNAMIC))
    return terms.make(source.dtype, extent, { kind: "reduce", source, reducer, spans });

  const size = Math.max(...spans.map((span) => (span.reduced ? span.size : 0)));
  const at = spans.findIndex((span) => span.reduced && span.size === size);
  const ideal = Math.min(size / 2, Math.max(1, size / (each / 8)));
  const even = divisorNear(size, ideal, 2, (rows) => Number(rows % QUAD !== 0));
  const rows = even && even < size ? even : Math.floor(ideal);
  const parts = Math.floor(size / rows);
  const all = axesOf(spans.map((span) => span.size));
  const slice = (start: number, count: number): Term =>
    terms.view(source, all.with(at, { ...all[at], size: count }), { offset: start * all[at].stride });
  const around = (...middle: Span[]): Span[] => spans.toSpliced(at, 1, ...middle);

  const partial = reduce(
    terms,
    slice(0, parts * rows),
    reducer,
    around({ size: parts, reduced: false }, { size: rows, reduced: true }),
  );
  const second = around({ size: parts, reduced: true }).filter(({ reduced }, it) => !reduced || it === at);
  const head = reduce(terms, partial, reducer, second);
  const left = size - parts * rows;
  if (left === 0) return head;
  const tail = reduce(terms, slice(parts * rows, left), reducer, around({ size: left, reduced: true }));
  return terms.binary(COMBINE[reducer], head, tail);
}
