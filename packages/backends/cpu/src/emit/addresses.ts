// Addresses as sums. An engine compiles in a hurry, and neither moves work out of a loop nor turns a counter's
// multiples into pointers. So an innermost loop gets a pointer for each stream that it reads or writes.
import { bytesOf } from "@weft/core";
import type { Address, Buffer, Expression, Variable } from "@weft/kernel";
import { int, Local, set, type Wasm } from "../wasm/syntax.ts";
import type { Pointer } from "./conversions.ts";
import { FIRST_FREE } from "./interface.ts";
import { operandsOf } from "./survey.ts";

/** What addresses need of their function. */
export interface Places {
  value(expression: Expression): Wasm;
  /** Where a buffer starts. */
  start(buffer: Buffer): Wasm;
}

/** An address in bytes: a buffer's start, a constant, and some indices each times a factor. */
interface Sum {
  constant: number;
  readonly factors: Map<Expression, number>;
}

function sumOf({ buffer, index }: Address): Sum {
  const sum: Sum = { constant: 0, factors: new Map() };
  const collect = (it: Expression, factor: number): void => {
    if (it.kind === "literal") sum.constant += it.value * factor;
    else if (it.kind === "binary" && (it.op === "add" || it.op === "sub")) {
      collect(it.left, factor);
      collect(it.right, it.op === "add" ? factor : -factor);
    } else if (it.kind === "binary" && it.op === "mul" && it.right.kind === "literal")
      collect(it.left, factor * it.right.value);
    else sum.factors.set(it, factor + (sum.factors.get(it) ?? 0));
  };
  collect(index, bytesOf(buffer.dtype));
  return sum;
}

/** The part of a constant that the instruction itself can add. */
function offsetIn(constant: number): number {
  return constant - Math.floor(constant / FIRST_FREE) * FIRST_FREE;
}

function total(places: Places, start: Wasm, constant: number, terms: Iterable<[Expression, number]>): Wasm {
  let sum: Wasm = constant === 0 ? start : ["i32.add", start, int(constant)];
  for (const [index, factor] of terms) sum = ["i32.add", sum, ["i32.mul", places.value(index), int(factor)]];
  return sum;
}

export function pointerTo(places: Places, address: Address): Pointer {
  const { constant, factors } = sumOf(address);
  const offset = offsetIn(constant);
  return [offset, total(places, places.start(address.buffer), constant - offset, factors)];
}

/** An innermost counted loop, while its body is being written. */
export class InnerLoop {
  /** What runs once before it, with the counter at its first value, and after each round. */
  readonly before: Wasm[] = [];
  readonly advances: Wasm[] = [];
  /** The variables that its body declares, and works out anew in each round. */
  readonly varying: Set<Variable>;
  readonly #places: Places;
  readonly #assigned: ReadonlySet<Variable>;
  readonly #counter: Variable;
  readonly #step: number;
  readonly #pointers = new Map<string, Local>();
  readonly #numbers = new Map<unknown, number>();

  constructor(places: Places, assigned: ReadonlySet<Variable>, counter: Variable, step: number) {
    this.#places = places;
    this.#assigned = assigned;
    this.#counter = counter;
    this.#step = step;
    this.varying = new Set([counter]);
  }

  /** Whether an expression is the same in every round, and cannot trap. */
  isSteady(expression: Expression): boolean {
    if (expression.kind === "variable")
      return !this.varying.has(expression) && !this.#assigned.has(expression);
    const divides = expression.kind === "binary" && (expression.op === "div" || expression.op === "rem");
    if (divides && expression.type.element === "index" && expression.right.kind !== "literal") return false;
    return expression.kind !== "load" && operandsOf(expression).every((operand) => this.isSteady(operand));
  }

  pointerTo(address: Address): Pointer {
    const places = this.#places;
    const { constant, factors } = sumOf(address);
    const offset = offsetIn(constant);
    const isFollowed = ([index]: [Expression, number]): boolean =>
      index === this.#counter || this.isSteady(index);
    const followed = [...factors].filter(isFollowed);
    const key = [
      this.#numberOf(address.buffer),
      constant - offset,
      ...followed.map(([index, factor]) => `${factor}*${this.#keyOf(index)}`),
    ].join();
    let pointer = this.#pointers.get(key);
    if (!pointer) {
      this.#pointers.set(key, (pointer = new Local("i32", address.buffer.name)));
      this.before.push(
        set(pointer, total(places, places.start(address.buffer), constant - offset, followed)),
      );
      const stride = this.#step * (factors.get(this.#counter) ?? 0);
      if (stride !== 0) this.advances.push(set(pointer, ["i32.add", pointer, int(stride)]));
    }
    return [
      offset,
      total(
        places,
        pointer,
        0,
        [...factors].filter((term) => !isFollowed(term)),
      ),
    ];
  }

  /** Equal for equal expressions. */
  #keyOf(it: Expression): string {
    if (it.kind === "literal") return String(it.value);
    if (it.kind !== "binary") return `#${this.#numberOf(it)}`;
    return `(${this.#keyOf(it.left)} ${it.op} ${this.#keyOf(it.right)})`;
  }

  #numberOf(thing: unknown): number {
    const number = this.#numbers.get(thing) ?? this.#numbers.size;
    this.#numbers.set(thing, number);
    return number;
  }
}
