// Works out one element of a term, or one vector of elements, by following what is inlined into it down to
// registers and memory.
import { locate } from "../indexing/axes.ts";
import { Position } from "../indexing/position.ts";
import type { Code } from "../loops/code.ts";
import {
  add,
  bitcast,
  cast,
  lane,
  literal,
  load,
  mul,
  scalar,
  select,
  splat,
  vector,
} from "../loops/expressions.ts";
import type { Address, Buffer, Expression } from "../loops/program.ts";
import { expandMath } from "../math/index.ts";
import { isScalar, type Layout, type Term, type TermOf } from "../terms/term.ts";

/** Where a stored term's first element is. */
export interface Place {
  readonly buffer: Buffer;
  readonly offset: Position;
}

/** Where the roots are. A term that is in neither a register nor memory is inlined. */
export interface Surroundings {
  register(term: Term): Expression | undefined;
  place(term: Term): Place | undefined;
  /** Takes the place of `expandMath`, on a target without float64. */
  readonly math?: typeof expandMath;
}

const ORIGIN = Position.at(0);

/** It remembers what it has computed, so it serves one straight run of code. */
export class Evaluator {
  readonly #known = new Map<string, Expression>();

  constructor(
    readonly code: Code,
    readonly surroundings: Surroundings,
    readonly lanes = 1,
  ) {}

  /** The element at a position. It is a scalar if it is the same in every lane. */
  at(term: Term, position: Position = ORIGIN): Expression {
    const register = this.surroundings.register(term);
    if (register) return register;
    const where = isScalar(term) ? ORIGIN : position;
    const known = this.#known.get(`${term.id}@${where.key}`);
    if (known) return known;
    const place = this.surroundings.place(term);
    return place ? this.#remember(term, where, this.#load(place, where)) : this.compute(term, where);
  }

  /** As `at`, for a pointwise root that is being written now, and so cannot be read yet. */
  compute(term: Term, position: Position = ORIGIN): Expression {
    return this.#remember(term, position, this.#definition(term, position));
  }

  /** Where a layout leads from a position. */
  through({ axes, offset, lookup }: Layout, position: Position): Position {
    const address = locate(axes, position).plus(offset);
    return lookup
      ? address.plus(Position.of(this.at(lookup.indices, position)).times(lookup.stride))
      : address;
  }

  /** Writes or adds the first `count` lanes, in order. */
  store(place: Place, position: Position, given: Expression, adds = false, count = this.lanes): void {
    const value = this.code.let("value", splat(given, this.lanes));
    const put = (address: Address, part: Expression): void =>
      this.code.store(address, adds ? add(load(address, part.type.lanes), part) : part);
    if (count === this.lanes && place.offset.plus(position).laneStride === 1)
      put(addressAt(place, position), value);
    else for (let each = 0; each < count; each++) put(addressAt(place, position, each), lane(value, each));
  }

  #remember(term: Term, position: Position, value: Expression): Expression {
    const named = this.code.let(term.kind === "map" ? term.operation.op : "x", value);
    this.#known.set(`${term.id}@${position.key}`, named);
    return named;
  }

  #load(place: Place, position: Position): Expression {
    const stride = position.laneStride;
    if (stride === 0 || stride === 1) return load(addressAt(place, position), stride === 0 ? 1 : this.lanes);
    return this.#eachLane((each) => load(addressAt(place, position, each)));
  }

  #definition(term: Term, position: Position): Expression {
    switch (term.kind) {
      case "literal":
        return literal(term.value, scalar(term.dtype));
      case "iota": {
        const stride = position.laneStride;
        if (stride === undefined) return this.#eachLane((each) => cast(position.spell(each), "int32"));
        const first = cast(position.spell(), "int32");
        return stride === 0
          ? first
          : add(
              first,
              this.#eachLane((each) => literal(each * stride, scalar("int32"))),
            );
      }
      case "map":
        return this.#map(
          term,
          term.operands.map((operand) => this.at(operand, position)),
        );
      case "view":
        return this.at(term.source, this.through(term.layout, position));
      default:
        throw new Error(`A term of kind "${term.kind}" has no place to be read from.`);
    }
  }

  #map({ operation, dtype }: TermOf<"map">, operands: readonly Expression[]): Expression {
    const [x, y, z] = operands;
    if (operation.op === "select") return select(x, y, z);
    if (operation.op === "cast") return cast(x, dtype);
    if (operation.op === "bitcast") return bitcast(x, dtype);
    if (
      operation.op === "pow" &&
      dtype === "float32" &&
      y.kind === "literal" &&
      (y.value === 3 || y.value === 4)
    ) {
      const square = this.code.let("square", mul(x, x));
      return mul(square, y.value === 3 ? x : square);
    }
    return (this.surroundings.math ?? expandMath)(this.code, operation.op, operands);
  }

  #eachLane(make: (lane: number) => Expression): Expression {
    return vector(Array.from({ length: this.lanes }, (_, each) => make(each)));
  }
}

export function addressAt({ buffer, offset }: Place, position: Position = ORIGIN, lane = 0): Address {
  return { buffer, index: offset.plus(position).spell(lane) };
}

/** The index that an int32 scalar holds. */
export function indexOf(code: Code, surroundings: Surroundings, term: Term): Expression {
  return Position.of(new Evaluator(code, surroundings).at(term)).spell();
}
