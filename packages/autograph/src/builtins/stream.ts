// The lazy iterators that `enumerate`, `zip`, `map` and `filter` give. As Python's do, each runs once, and is
// not closed when a loop leaves it. The same code serves plain and symbolic items: a step is written with
// `branch`, and a position is state in the journal, so it is merged and carried like any variable.
import { journal, List, overload, type Sequence, settle, UNUSED } from "@weft/core/internal";
import { itemAt, lengthOf, push } from "../runtime/state/arrays.ts";
import { branch, plainTruth, truth } from "../runtime/control/conditions.ts";
import { forEach } from "../runtime/control/for-each.ts";
import { isObject, overloadFor } from "../runtime/dispatch.ts";
import { binary } from "../runtime/operators.ts";
import { changeIrreversibly } from "../runtime/refusals.ts";
import { wrongType } from "./arguments.ts";

/** One step of a stream. It gives what `item` or `end` gives, whichever is called. */
export interface Pull {
  item(value: unknown): unknown;
  end(): unknown;
  /** Set by a loop that has counted the items, so that none need be tested for. */
  readonly isSure?: boolean;
  /** The unrolled loop that is pulling, if one is. */
  readonly by?: object;
}

/** A value that changes as staged code runs. */
export class Cell {
  value: unknown;
  #last: { by: object | undefined; value: unknown } | undefined;

  constructor(initial: unknown) {
    this.value = initial;
    journal.created(this);
  }

  /** After a symbolic `break` the journal's value is merged, but where the loop goes on, it is what it set. */
  get(by?: object): unknown {
    return by && this.#last?.by === by ? this.#last.value : journal.get(this, "value");
  }

  set(value: unknown, by?: object): void {
    this.#last = { by, value };
    journal.set(this, "value", value);
  }
}

/** What a loop needs to know to choose how to run over a stream. */
export interface Extent {
  /** How many items are left, where that is known without pulling them. */
  readonly remaining?: unknown;
  readonly subject?: unknown;
  /** The plainest source: an iterator cannot be rolled back, and a collection's items need not be alike. */
  readonly source: "iterator" | "collection" | "sequence";
}

export abstract class Stream implements IterableIterator<unknown> {
  abstract pull(step: Pull): unknown;
  abstract extent(): Extent;

  next(): IteratorResult<unknown, undefined> {
    return this.#next(undefined);
  }

  [Symbol.iterator](): IterableIterator<unknown> {
    if (!journal.isRecording) return this;
    const loop: IterableIterator<unknown> = { next: () => this.#next(loop), [Symbol.iterator]: () => loop };
    return journal.created(loop);
  }

  #next(by: object | undefined): IteratorResult<unknown, undefined> {
    let value: unknown;
    const item = (pulled: unknown): boolean => ((value = pulled), true);
    const found = this.pull({ item, end: () => false, by });
    const place = "an iterator's next(); the builtin next(iterator, default) can";
    return journal.created(
      plainTruth(found, place) ? { value, done: false } : { value: undefined, done: true },
    );
  }
}

overload(
  "iterate",
  Stream,
)((stream: Stream): Sequence | undefined => {
  if (!journal.isRecording) return undefined;
  const { remaining, subject, source } = stream.extent();
  if (source === "iterator" || (source === "collection" && typeof remaining === "number")) return undefined;
  if (remaining !== undefined) {
    const step = { item: (value: unknown) => value, end: () => undefined, isSure: true };
    return { length: remaining, subject, item: () => stream.pull(step) };
  }
  // Only pulling tells whether there is another item. A loop reads the length just where it would call `next`.
  const coming = new Cell(UNUSED);
  const step = { item: (value: unknown) => (coming.set(value), Infinity), end: () => 0 };
  return {
    subject,
    get length(): unknown {
      return stream.pull(step);
    },
    item: () => coming.get(),
  };
});

class SequenceStream extends Stream {
  readonly #sequence: Sequence;
  readonly #source: Extent["source"];
  readonly #position = new Cell(0);

  constructor(sequence: Sequence, source: Extent["source"]) {
    super();
    this.#sequence = sequence;
    this.#source = source;
  }

  pull(step: Pull): unknown {
    const position = this.#position.get(step.by);
    const take = (): unknown => {
      this.#position.set(binary("+", position, 1), step.by);
      return step.item(this.#sequence.item(position));
    };
    return step.isSure
      ? take()
      : branch(binary("<", position, this.#sequence.length), take, () => step.end());
  }

  extent(): Extent {
    const { length, subject } = this.#sequence;
    return { remaining: binary("-", length, this.#position.get()), subject, source: this.#source };
  }
}

class IteratorStream extends Stream {
  readonly #iterator: Iterator<unknown>;

  constructor(iterator: Iterator<unknown>) {
    super();
    this.#iterator = iterator;
  }

  pull(step: Pull): unknown {
    if (journal.isRecording && (!step.by || journal.isOutside(this.#iterator))) {
      changeIrreversibly("Advancing a plain iterator", this.#iterator, "Put its items in an array first.");
    }
    const result = this.#iterator.next();
    return truth(result.done) ? step.end() : step.item(result.value);
  }

  extent(): Extent {
    return { source: "iterator" };
  }
}

export function isIterator(value: unknown): value is Iterator<unknown> {
  return isObject(value) && typeof (value as Partial<Iterator<unknown>>).next === "function";
}

export function iteratorStream(iterator: Iterator<unknown>): Stream {
  return iterator instanceof Stream ? iterator : new IteratorStream(iterator);
}

/** Python's `iter`. */
export function streamOf(builtin: string, given: unknown): Stream {
  const value = settle(given);
  if (value instanceof Stream) return value;
  if (Array.isArray(value)) return new SequenceStream(itemsOf(value), "collection");
  const sequence = value instanceof List ? value : overloadFor("iterate", value)?.(value);
  if (sequence) return new SequenceStream(sequence, "sequence");
  const iterable = value as Iterable<unknown> | null | undefined;
  if (typeof iterable?.[Symbol.iterator] !== "function")
    throw wrongType(builtin, "something iterable", value);
  if (isIterator(value)) return new IteratorStream(value);
  // A position in a copy can be rolled back, which a native iterator cannot.
  const isFinite =
    typeof value === "string" || value instanceof Set || value instanceof Map || ArrayBuffer.isView(value);
  if (journal.isRecording && isFinite) return streamOf(builtin, collect(value));
  return new IteratorStream(journal.created(iterable[Symbol.iterator]()));
}

function itemsOf(array: unknown[]): Sequence {
  return {
    get length(): unknown {
      return journal.isRecording ? lengthOf(array) : array.length;
    },
    item: (position) => (journal.isRecording ? itemAt(array, position) : array[position as number]),
  };
}

/** Calls `visit` with each item until it gives something true, as a `for…of` with a `break` would. */
export function each(items: unknown, visit: (item: unknown) => unknown): void {
  if (journal.isRecording) forEach(items, visit);
  else for (const item of items as Iterable<unknown>) if (visit(item)) break;
}

/** The items in a new array, which is a run-time list if their number is symbolic. */
export function collect(items: unknown): unknown[] {
  if (!journal.isRecording) return [...(items as Iterable<unknown>)];
  const array = journal.created<unknown[]>([]);
  forEach(items, (item) => push(array, [item]));
  return array;
}
