// Index arithmetic, kept as sums so that it can be reasoned about. A view divides a position into
// coordinates and sums them up again; knowing the range of every counter lets most of that cancel,
// and shows when the lanes of a vector lie side by side in memory.
import { MAX_ELEMENTS } from "@weft/core";
import { add, binary, cast, lane as laneOf, literal, mul, sub } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { gcd } from "./divisors.ts";

/** A whole number from 0 to `max` that is not a sum. */
interface Atom {
  /** Equal for equal atoms. */
  readonly key: string;
  readonly max: number;
  /** Whether it differs between the lanes of a vector. */
  readonly varies: boolean;
  spell(lane: number): Expression;
}

type Summand = readonly [atom: Atom, factor: number];

const LANE = "lane";
const keys = new WeakMap<Expression, string>();
let keysGiven = 0;

export class Position {
  private constructor(
    readonly constant: number,
    private readonly summands: readonly Summand[],
  ) {}

  static at(constant: number): Position {
    return new Position(constant, []);
  }

  /** An integer expression that is never negative. It may be a vector. */
  static of(value: Expression, max = MAX_ELEMENTS): Position {
    if (value.kind === "literal") return Position.at(value.value);
    const key = keys.get(value) ?? `v${keysGiven++}`;
    keys.set(value, key);
    const spell = (lane: number): Expression => cast(laneOf(value, lane), "index");
    return Position.#atom({ key, max, varies: value.type.lanes > 1, spell });
  }

  /** 0, 1, 2... across the lanes of a vector. */
  static lanes(count: number): Position {
    return Position.#atom({ key: LANE, max: count - 1, varies: true, spell: (lane) => literal(lane) });
  }

  static #atom(atom: Atom): Position {
    return new Position(0, atom.max > 0 ? [[atom, 1]] : []);
  }

  get key(): string {
    return this.summands.reduce(
      (key, [atom, factor]) => `${key}+${factor}*${atom.key}`,
      String(this.constant),
    );
  }

  get isConstant(): boolean {
    return this.summands.length === 0;
  }

  /** The distance from each lane to the next, if that is fixed. */
  get laneStride(): number | undefined {
    const varying = this.summands.filter(([atom]) => atom.varies);
    if (varying.length === 0) return 0;
    return varying.length === 1 && varying[0][0].key === LANE ? varying[0][1] : undefined;
  }

  plus(other: Position | number): Position {
    if (typeof other === "number") return new Position(this.constant + other, this.summands);
    if (other.summands.length === 0) return this.plus(other.constant);
    if (this.summands.length === 0) return other.plus(this.constant);
    const summands = this.summands.slice();
    for (const summand of other.summands) {
      const at = summands.findIndex((it) => it[0].key === summand[0].key);
      const factor = summand[1] + (at < 0 ? 0 : summands.splice(at, 1)[0][1]);
      if (factor !== 0) summands.push(at < 0 ? summand : [summand[0], factor]);
    }
    // Large strides first, so that the outer loops' share of a sum can be hoisted.
    summands.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]) || (a[0].key < b[0].key ? -1 : 1));
    return new Position(this.constant + other.constant, summands);
  }

  times(scale: number): Position {
    if (scale === 0) return Position.at(0);
    return new Position(
      this.constant * scale + 0,
      this.summands.map(([atom, factor]) => [atom, factor * scale]),
    );
  }

  /** The quotient and remainder of a position that is never negative. */
  divide(divisor: number): [Position, Position] {
    const exact = this.#split(divisor);
    if (exact) return exact;
    // Keep what lies below a factor of the divisor out of the division: lanes and inner counters, as a rule.
    const units = new Set(this.summands.map(([, factor]) => gcd(divisor, factor)));
    for (const unit of [...units].filter((it) => it > 1 && it < divisor).sort((a, b) => b - a)) {
      const [high, low] = this.#split(unit) ?? [];
      if (!high || !low) continue;
      const [quotient, remainder] = high.divide(divisor / unit);
      return [quotient, remainder.times(unit).plus(low)];
    }
    const varies = this.laneStride !== 0;
    const part = (op: "div" | "rem", max: number): Position =>
      Position.#atom({
        key: `${op}(${this.key},${divisor})`,
        max,
        varies,
        spell: (lane) => binary(op, this.spell(lane), divisor),
      });
    return [part("div", Math.floor(this.#range()[1] / divisor)), part("rem", divisor - 1)];
  }

  /** As an index, in one lane. */
  spell(lane = 0): Expression {
    let constant = this.constant;
    let sum = literal(0);
    for (const [atom, factor] of this.summands) {
      const value = atom.spell(lane);
      if (value.kind === "literal") constant += value.value * factor;
      else sum = factor > 0 ? add(sum, mul(value, factor)) : sub(sum, mul(value, -factor));
    }
    return constant < 0 ? sub(sum, -constant) : add(sum, constant);
  }

  /** Divides where the summands fall apart into multiples of the divisor and a rest that stays below it. */
  #split(divisor: number): [Position, Position] | undefined {
    const rest = new Position(
      this.constant,
      this.summands.filter(([, factor]) => factor % divisor !== 0),
    );
    const [least, greatest] = rest.#range();
    const carry = Math.floor(least / divisor);
    if (greatest >= (carry + 1) * divisor) return undefined;
    const multiples = this.summands.filter(([, factor]) => factor % divisor === 0);
    const quotient = new Position(
      carry,
      multiples.map(([atom, factor]) => [atom, factor / divisor]),
    );
    return [quotient, rest.plus(-carry * divisor)];
  }

  #range(): [number, number] {
    const range: [number, number] = [this.constant, this.constant];
    for (const [atom, factor] of this.summands) range[factor < 0 ? 0 : 1] += atom.max * factor;
    return range;
  }
}
