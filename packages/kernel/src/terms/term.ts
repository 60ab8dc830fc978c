// Terms: the graph as the lowering sees it. Every tensor is a flat array, so a reshape is nothing, and all
// of transposing, slicing, broadcasting, gathering and windowing is one kind of view. A term says what its
// elements are; whether they are ever stored is decided later.
import type { DType, ElementwiseOperation, Fault, Node, NodeOf, Reducer, TypedArray } from "@weft/core";
import type { Axis } from "../indexing/axes.ts";
import type { TileShape } from "../loops/tile.ts";

/** `size` elements, or with a `length`, that many for each of a run-time number of rows. */
export interface Extent {
  readonly size: number;
  readonly length?: Term;
}

/** Where each element of an extent lies in another term. */
export interface Layout {
  readonly axes: readonly Axis[];
  readonly offset: number;
  /** Adds `indices * stride`. The indices are a scalar, or have the layout's extent. */
  readonly lookup?: { readonly indices: Term; readonly stride: number };
}

export interface Piece {
  readonly source: Term;
  readonly into: Layout;
  /** Whether it adds to what is there. */
  readonly adds?: boolean;
}

/** A run of axes that are all reduced, or all kept. */
export interface Span {
  readonly size: number;
  readonly reduced: boolean;
}

/** One side of a product. `free` is the rows of the left side, and the columns of the right. */
export interface Factor {
  readonly source: Term;
  readonly offset: number;
  readonly batch: readonly Axis[];
  readonly free: readonly Axis[];
  /** The summed axes. Both sides have the same sizes here, and in `batch`. */
  readonly depth: readonly Axis[];
}

/** Columns of a product that are computed in tiles of one shape. */
export interface Band {
  readonly right: Factor;
  /** The right side may have more, as padding. */
  readonly columns: number;
  readonly tile: TileShape;
}

export type Definition =
  /** A param, or an output of a branch or loop. */
  | { readonly kind: "given" }
  | { readonly kind: "constant"; readonly data: TypedArray }
  | { readonly kind: "literal"; readonly value: number }
  | { readonly kind: "iota" }
  /** Each operand has the term's extent, or is a scalar. `fuses` marks the products of a contraction. */
  | {
      readonly kind: "map";
      readonly operation: ElementwiseOperation;
      readonly operands: readonly Term[];
      readonly fuses?: boolean;
    }
  /** It must not be read before its `guard` has passed. */
  | { readonly kind: "view"; readonly source: Term; readonly layout: Layout; readonly guard?: Check }
  /** With `running`, it keeps every partial result, and has one reduced span. */
  | {
      readonly kind: "reduce";
      readonly source: Term;
      readonly reducer: Reducer;
      readonly spans: readonly Span[];
      readonly running?: boolean;
    }
  /** Sorts rows of `width`, which is DYNAMIC for one row of the source's length. */
  | { readonly kind: "sort"; readonly source: Term; readonly width: number; readonly descending: boolean }
  /** [batch, rows, columns], with the bands side by side. `depthLength` is the size of a dynamic summed axis. */
  | {
      readonly kind: "product";
      readonly left: Factor;
      readonly bands: readonly Band[];
      readonly depthLength?: Term;
    }
  /** Pieces that do not overlap, written over a fill if they leave gaps. */
  | { readonly kind: "assemble"; readonly fill?: Piece; readonly pieces: readonly Piece[] }
  /** Pieces written in order over the rows of `base`: in place, if that is not needed again. */
  | {
      readonly kind: "update";
      readonly base: Term;
      readonly pieces: readonly Piece[];
      readonly guard?: Check;
    };

export type Term = Definition &
  Extent & {
    /** Greater than that of every term it uses. */
    readonly id: number;
    readonly dtype: DType;
    readonly home: Body;
    readonly node: Node | undefined;
  };

export type TermOf<Kind extends Term["kind"]> = Extract<Term, { readonly kind: Kind }>;

/** A fault, if the scalar `fails` is true. */
export interface Check {
  readonly kind: "check";
  readonly node: Node;
  readonly fails: Term;
  readonly fault: Fault;
  readonly a: Term;
  readonly b: Term;
}

export interface Effect {
  readonly kind: "effect";
  readonly node: NodeOf<"print" | "fail">;
  readonly values: readonly Term[];
}

export interface Branch {
  readonly kind: "branch";
  readonly test: Term;
  readonly bodies: readonly [Body, Body];
  readonly outputs: readonly Term[];
}

/** Its body is (iteration, ...carried) => (go, ...carried, ...rows). */
export interface Loop {
  readonly kind: "loop";
  readonly node: Node;
  readonly trips: number;
  readonly go: Term;
  readonly initial: readonly Term[];
  readonly body: Body;
  /** How often the body ran. */
  readonly count: Term;
  readonly final: readonly Term[];
  readonly stacks: readonly Term[];
}

/** What happens in the program's order. Lengths cross its bodies' borders as scalars of their own. */
export type Action = Check | Effect | Branch | Loop;

export interface Body {
  readonly parent: Body | undefined;
  /** Whether it is a loop's. */
  readonly repeats: boolean;
  params: readonly Term[];
  readonly items: (Term | Action)[];
  results: readonly Term[];
}

export function isScalar(extent: Extent): boolean {
  return extent.size === 1 && !extent.length;
}

export function isTerm(item: Term | Action): item is Term {
  return "id" in item;
}

/** Whether its elements can be worked out wherever they are needed, in any order. */
export function isPointwise(term: Term): term is TermOf<"literal" | "iota" | "map" | "view"> {
  return term.kind === "literal" || term.kind === "iota" || term.kind === "map" || term.kind === "view";
}

/** Whether it lives in a variable of the main body, and not in memory. */
export function isRegister(term: Term): boolean {
  return isScalar(term) && (term.kind === "given" || term.kind === "map" || term.kind === "view");
}

export function piecesOf(term: TermOf<"assemble" | "update">): readonly Piece[] {
  return term.kind === "assemble" && term.fill ? [term.fill, ...term.pieces] : term.pieces;
}

/** The terms that a term is defined by, each once. */
export function operandsOf(term: Term): Term[] {
  const operands = ((): readonly (Term | undefined)[] => {
    switch (term.kind) {
      case "map":
        return term.operands;
      case "view":
        return [term.source, term.layout.lookup?.indices];
      case "reduce":
      case "sort":
        return [term.source];
      case "product":
        return [term.left.source, term.depthLength, ...term.bands.map(({ right }) => right.source)];
      case "assemble":
      case "update":
        return [
          term.kind === "update" ? term.base : undefined,
          ...piecesOf(term).flatMap(({ source, into }) => [source, into.lookup?.indices]),
        ];
      default:
        return [];
    }
  })();
  return [...new Set([...operands, term.length])].filter((operand) => operand !== undefined);
}

/** The terms that an action itself takes, leaving its bodies aside. */
export function inputsOf(action: Action): readonly Term[] {
  switch (action.kind) {
    case "check":
      return [action.fails, action.a, action.b];
    case "effect":
      return action.values.flatMap((value) => (value.length ? [value, value.length] : [value]));
    case "branch":
      return [action.test];
    case "loop":
      return [action.go, ...action.initial];
  }
}

export function outputsOf(action: Action): readonly Term[] {
  if (action.kind === "loop") return [action.count, ...action.final, ...action.stacks];
  return action.kind === "branch" ? action.outputs : [];
}

export function bodiesOf(action: Action): readonly Body[] {
  if (action.kind === "loop") return [action.body];
  return action.kind === "branch" ? action.bodies : [];
}
