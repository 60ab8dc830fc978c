// What differs between the kinds of loop. A driver yields steps, and the converted code runs each in its place.
import { journal, type Sequence, type Slot } from "@weft/core/internal";
import { binary } from "../operators.ts";
import { Box } from "../state/changes.ts";
import { truth } from "./conditions.ts";
import type { Flow } from "./flow.ts";

/** For a `for…of`, the item. For any other loop, the part of it to run. */
export type Step = "test" | "body" | "update" | { readonly item: unknown };

export type Steps<Result> = Generator<Step, Result, void>;

export interface Driver {
  readonly over?: unknown;
  /** The value that makes this a recorded loop from the start, if there is one. */
  readonly subject?: unknown;
  /** Gives the truth of the first test. */
  start(): Steps<unknown>;
  /** `offset` is given in a recorded loop: how many iterations it has made. */
  body(offset?: unknown): Steps<void>;
  /** Goes on to the next iteration, and gives the truth of its test. */
  advance(offset?: unknown): Steps<unknown>;
  /** How many iterations are left, the coming one included, if that can be told. */
  remaining(): number | undefined;
  /** Whether the latest test had the same plain bound as when `remaining` was asked. */
  keepsBound(): boolean;
  /** Gives a function that goes back to the coming iteration. */
  mark(): () => void;
  /** Says that the journal has rolled back or merged the state since the last step. */
  reload(): void;
}

export function* run(flow: Flow, step: Step): Steps<void> {
  yield step;
  flow.rethrowIfFatal();
}

/** What a loop's test gave, and for one such as `i < n` with a steady step, the parts of it. */
export interface Test {
  readonly value: unknown;
  readonly counting?: { operator: string; counter: unknown; bound: unknown; step: number };
}

/** Where converted code leaves its test, and finds the loop's own variables. */
export interface LoopRegisters {
  tested: Test;
  /** Before an iteration's first step, converted code may put its own slots in this array. */
  bindings: readonly Slot[];
}

/** `while`, `do…while` and `for`. */
export class TestDriver implements Driver {
  readonly #flow: Flow & LoopRegisters;
  readonly #startsWithBody: boolean;
  /** Each iteration has its own copy of the variables that closures capture. These hand their values on. */
  readonly #carriers: readonly Slot[];
  #bindings: readonly Slot[] = [];
  #test: Test = { value: true };
  #bound: unknown;

  constructor(flow: Flow & LoopRegisters, startsWithBody: boolean, captured: readonly Slot[]) {
    this.#flow = flow;
    this.#startsWithBody = startsWithBody;
    this.#carriers = copy(captured);
    this.reload();
  }

  *start(): Steps<unknown> {
    return this.#startsWithBody || (yield* this.#runTest());
  }

  *body(): Steps<void> {
    yield* this.#run("body");
  }

  *advance(): Steps<unknown> {
    this.#bindings = copy(this.#bindings);
    yield* this.#run("update");
    return !this.#flow.ending.isOver && (yield* this.#runTest());
  }

  remaining(): number | undefined {
    if (!this.#test.counting) return undefined;
    const { operator, counter, bound, step } = this.#test.counting;
    if (!Number.isSafeInteger(counter) || typeof bound !== "number") return undefined;
    this.#bound = bound;
    const steps = (bound - (counter as number)) / step;
    const left = operator.endsWith("=") ? Math.floor(steps) + 1 : Math.ceil(steps);
    return left >= 1 && left < 2 ** 31 ? left : undefined;
  }

  keepsBound(): boolean {
    return this.#bound !== undefined && this.#test.counting?.bound === this.#bound;
  }

  mark(): () => void {
    const test = this.#test;
    return () => {
      this.#test = test;
      this.reload();
    };
  }

  reload(): void {
    this.#bindings = copy(this.#carriers);
  }

  *#run(step: Step): Steps<void> {
    this.#flow.bindings = this.#bindings;
    yield* run(this.#flow, step);
  }

  *#runTest(): Steps<unknown> {
    yield* this.#run("test");
    if (this.#flow.ending.isOver) return false;
    this.#test = this.#flow.tested;
    this.#carriers.forEach((carrier, at) => journal.write(carrier, this.#bindings[at].get()));
    return truth(this.#test.value);
  }
}

function copy(slots: readonly Slot[]): Slot[] {
  return slots.map((slot) => new Box(slot.name, slot.get()));
}

/** `for…of` over something that has its items by position. */
export class SequenceDriver implements Driver {
  readonly over: unknown;
  readonly #flow: Flow;
  readonly #sequence: Sequence;
  #position = 0;
  #length: unknown;
  #bound: unknown;

  constructor(flow: Flow, sequence: Sequence, over: unknown) {
    this.#flow = flow;
    this.#sequence = sequence;
    this.over = over;
  }

  get subject(): unknown {
    return this.#sequence.subject;
  }

  *start(): Steps<unknown> {
    yield* [];
    return this.#has(this.#position);
  }

  *body(offset?: unknown): Steps<void> {
    yield* run(this.#flow, { item: this.#sequence.item(this.#at(offset, 0)) });
  }

  *advance(offset?: unknown): Steps<unknown> {
    yield* [];
    return this.#has(offset === undefined ? ++this.#position : this.#at(offset, 1));
  }

  remaining(): number | undefined {
    if (typeof this.#length !== "number" || this.#length >= 2 ** 31) return undefined;
    this.#bound = this.#length;
    return this.#length - this.#position;
  }

  keepsBound(): boolean {
    return this.#bound !== undefined && this.#length === this.#bound;
  }

  mark(): () => void {
    const position = this.#position;
    const length = this.#length;
    return () => {
      this.#position = position;
      this.#length = length;
    };
  }

  reload(): void {}

  #at(offset: unknown, ahead: number): unknown {
    const first = this.#position + ahead;
    return offset === undefined ? first : first === 0 ? offset : binary("+", offset, first);
  }

  #has(position: unknown): unknown {
    this.#length = this.#sequence.length;
    return truth(binary("<", position, this.#length));
  }
}
