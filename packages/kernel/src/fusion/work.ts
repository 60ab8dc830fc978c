// What it takes to compute one root: its passes over memory, and what they read. Above all, into how many
// blocks the work falls apart, such that a block of the root needs only the same block of a source.
import { bytesOf, DYNAMIC } from "@weft/core";
import { blocksOf, countOf, startsDynamic } from "../indexing/axes.ts";
import { gcd } from "../indexing/divisors.ts";
import type { Target } from "../target.ts";
import {
  type Check,
  type Extent,
  isPointwise,
  isScalar,
  type Layout,
  operandsOf,
  type Piece,
  piecesOf,
  type Term,
} from "../terms/term.ts";

/** One sweep that writes a root, or a piece of it. */
export interface Pass {
  readonly root: Term;
  readonly piece?: Piece;
  /** What it sweeps over: for a reduction, its source. */
  readonly domain: Extent;
  /** Strides in the domain at which some access stops being contiguous. Loops should nest along them. */
  readonly seams: ReadonlySet<number>;
  /** The root and the terms inlined into it. */
  readonly terms: readonly Term[];
}

export interface Reading {
  /** Into how many blocks reader and source can be cut alike. 1 promises nothing. */
  readonly blocks: number;
  /** Whether each element of the reader's domain reads just the same element of the source. */
  readonly aligned: boolean;
}

export interface Work {
  readonly root: Term;
  readonly passes: readonly Pass[];
  /** Into how many independent blocks it can be cut: this number, or any divisor. Or one for each dynamic row. */
  readonly blocks: number | Term;
  readonly reads: ReadonlyMap<Term, Reading>;
  readonly guards: ReadonlySet<Check>;
  /** Roughly, in operations on single elements. */
  readonly cost: number;
}

/** A multiply-add in a tile costs about this share of an elementwise step. */
const TILED = 1 / 4;

export function workOf(root: Term, roots: ReadonlySet<Term>, target: Target): Work {
  const reads = new Map<Term, Reading>();
  const guards = new Set<Check>();

  /** Follows the terms that are inlined into a pass, down to the roots that they read. */
  function sweep(
    domain: Extent,
    starts: readonly (readonly [Term | undefined, number?])[],
    piece?: Piece,
  ): Pass {
    const seams = new Set<number>();
    const terms = new Set([root]);
    const note = (layout: Layout): void => {
      layout.axes.slice(1).forEach((_, axis) => seams.add(countOf(layout.axes.slice(axis + 1))));
    };
    const read = (term: Term | undefined, blocks: number, aligned: boolean): void => {
      if (!term) return;
      if (!roots.has(term)) return inline(term, blocks, aligned);
      const own = isScalar(term) || term.length ? 1 : blocks;
      const earlier = reads.get(term);
      const same = aligned && !term.length && term.size === domain.size;
      reads.set(term, {
        blocks: gcd(own, earlier?.blocks ?? 0),
        aligned: same && earlier?.aligned !== false,
      });
    };
    const inline = (term: Term, blocks: number, aligned: boolean): void => {
      if (!isScalar(term)) terms.add(term);
      if (term.kind !== "view") return operandsOf(term).forEach((operand) => read(operand, blocks, aligned));
      if (term.guard) guards.add(term.guard);
      if (aligned) note(term.layout);
      read(term.source, gcd(blocks, blocksOf(term.layout.axes, term.source.size)), false);
      read(term.layout.lookup?.indices, blocks, aligned);
      read(term.length, 1, false);
    };
    if (piece) note(piece.into);
    if (isPointwise(root)) inline(root, domain.size, true);
    for (const [term, blocks] of starts) read(term, blocks ?? domain.size, blocks === undefined);
    read(root.length, 1, false);
    return { root, piece, domain, seams, terms: [...terms] };
  }

  const finish = (passes: readonly Pass[], blocks: number | Term, cost?: number): Work => ({
    ...{ root, passes, blocks, reads, guards },
    cost: cost ?? passes.reduce((sum, { domain, terms }) => sum + domain.size * terms.reduce(addCost, 0), 0),
  });

  switch (root.kind) {
    case "reduce": {
      const [{ size, reduced }] = root.spans;
      const pass = sweep(root.source, [[root.source]]);
      return finish([pass], reduced ? 1 : size === DYNAMIC ? (root.length ?? 1) : size);
    }
    case "sort": {
      const rows = root.width === DYNAMIC ? 1 : (root.length ?? root.size / root.width);
      return finish(
        [sweep(root, [[root.source, typeof rows === "number" ? rows : 1]])],
        rows,
        root.size * 100,
      );
    }
    case "product": {
      const { left, bands } = root;
      const pass = sweep(root, [
        [left.source, blocksOf([...left.batch, ...left.free], left.source.size)],
        ...bands.map(({ right }) => [right.source, blocksOf(right.batch, right.source.size)] as const),
        [root.depthLength, 1],
      ]);
      const blocks = root.length ?? countOf(left.batch.length > 0 ? left.batch : left.free);
      return finish(
        [pass],
        blocks,
        root.size * countOf(left.depth) * (startsDynamic(left.depth) ? 256 : 1) * TILED,
      );
    }
    case "assemble":
    case "update": {
      if (root.kind === "update" && root.guard) guards.add(root.guard);
      const passes = piecesOf(root).map((piece) =>
        sweep(piece.source, [[piece.source], [piece.into.lookup?.indices]], piece),
      );
      const blocks = passes.reduce((common, pass) => {
        const apart = pass.piece && !root.length ? blocksOf(pass.piece.into.axes, root.size) : 1;
        return gcd(common, gcd(apart, rowsWithin(pass, target)));
      }, 0);
      return finish(passes, blocks || 1);
    }
    default: {
      const pass = sweep(root, []);
      return finish([pass], root.length ?? rowsWithin(pass, target));
    }
  }
}

/** The blocks of a pass that cut no more of its inner loops than the threads need. */
function rowsWithin({ domain, seams }: Pass, { threads }: Target): number {
  const rows = [...seams].map((seam) => domain.size / seam).sort((a, b) => a - b);
  return rows.find((count) => count >= 16 * threads) ?? rows.at(-1) ?? domain.size;
}

const COSTLY = new Set(["exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "pow", "atan2", "rem"]);

function addCost(sum: number, term: Term): number {
  if (term.kind !== "map") return sum + 1;
  const { op } = term.operation;
  const steps = COSTLY.has(op) ? 12 : op === "div" || op === "sqrt" ? 4 : 1;
  return sum + (steps * Math.max(4, bytesOf(term.dtype))) / 4;
}
