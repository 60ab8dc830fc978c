// The cotangents of one backward sweep. One that is missing is zero, and costs nothing.
import { DYNAMIC, type Shape, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { multiply } from "../primitives/matmul.ts";
import type { Contribution, Placement, Product } from "../primitives/rules.ts";
import { type Condition, either } from "./conditions.ts";

interface Piece {
  readonly part: Value;
  readonly placement: Placement;
}

export interface Cotangent {
  readonly value: Value;
  readonly when: Condition;
}

/** Takes over a product that would be added to a value's cotangent, or declines with false. */
export type Deferral = (value: Value, product: Product) => boolean;

export class Cotangents {
  readonly #e: Emitter;
  readonly #defer: Deferral | undefined;
  readonly #sums = new Map<Value, Value>();
  readonly #conditions = new Map<Value, Condition>();
  readonly #pieces = new Map<Value, Piece[]>();

  constructor(e: Emitter, defer?: Deferral) {
    this.#e = e;
    this.#defer = defer;
  }

  add(value: Value, contribution: Contribution, when?: Value): void {
    const e = this.#e;
    const earlier = this.#conditions.has(value) ? this.#conditions.get(value) : when;
    this.#conditions.set(value, either(e, earlier, when));
    const sum = this.#sums.get(value);
    if ("part" in contribution) {
      if (!this.#pieces.get(value)?.push(contribution)) this.#pieces.set(value, [contribution]);
    } else if ("addTo" in contribution) {
      this.#sums.set(value, contribution.addTo(sum ?? e.zerosLike(value)));
    } else if ("product" in contribution) {
      if (this.#defer?.(value, contribution.product)) return;
      this.#sums.set(value, e.total([sum, multiply(e, contribution.product)]));
    } else {
      this.#sums.set(value, e.total([sum, contribution]));
    }
  }

  /** All that was added for a value so far. It starts from zero again. */
  take(value: Value): Cotangent | undefined {
    const [pieces, sum, when] = [this.#pieces.get(value), this.#sums.get(value), this.#conditions.get(value)];
    for (const table of [this.#pieces, this.#sums, this.#conditions]) table.delete(value);
    const total = pieces ? this.#e.total([sum, ...assemble(this.#e, pieces, value.type.shape)]) : sum;
    return total && { value: total, when };
  }

  takeOrZeros(value: Value): Value {
    return this.take(value)?.value ?? this.#e.zerosLike(value);
  }
}

/** The axis along which a piece is one unbroken stretch of the whole, if it is whole along the others. */
function cutAxis({ part, placement }: Piece, whole: Shape): number | undefined {
  const { shape } = part.type;
  const cuts = shape.flatMap((size, axis) => (size === whole[axis] ? [] : [axis]));
  const isUnbroken = placement.step.every((step, axis) => step === 1 || shape[axis] === 1);
  return cuts.length === 1 && isUnbroken && whole[0] !== DYNAMIC ? cuts[0] : undefined;
}

/** Terms of the whole shape that add up to the pieces. Those that lie side by side, as from a split, make one. */
function assemble(e: Emitter, pieces: readonly Piece[], whole: Shape): Value[] {
  const { dtype } = pieces[0].part.type;
  const places = new Map<string, Piece>();
  for (const { part, placement } of pieces) {
    if (part.type.shape.includes(0)) continue;
    const key = [placement.start, placement.step, part.type.shape].join(";");
    places.set(key, { part: e.total([places.get(key)?.part, part]), placement });
  }
  const pad = ({ part, placement }: Piece): Value =>
    e.emit({ op: "pad", ...placement, shape: whole }, [part, e.scalar(0, dtype)]);
  const distinct = places.size > 0 ? [...places.values()] : [pieces[0]];
  const axis = cutAxis(distinct[0], whole);
  if (axis === undefined || distinct.length === 1) return distinct.map(pad);

  const terms: Value[] = [];
  const row: Value[] = [];
  let end = 0;
  const fillUpTo = (start: number): void => {
    if (start > end) row.push(e.zeros({ dtype, shape: whole.with(axis, start - end) }));
  };
  for (const piece of distinct.sort((a, b) => a.placement.start[axis] - b.placement.start[axis])) {
    const start = piece.placement.start[axis];
    if (start < end || cutAxis(piece, whole) !== axis) {
      terms.push(pad(piece));
      continue;
    }
    fillUpTo(start);
    row.push(piece.part);
    end = start + piece.part.type.shape[axis];
  }
  fillUpTo(whole[axis]);
  return [e.emit({ op: "concat", axis }, row), ...terms];
}
