// How staged code walks over a value: by position, as a `Sequence`, or else with its own iterator.
import { contentsSlot, journal, List, listOf, type Sequence, settle, Unsettled } from "@weft/core/internal";
import { isObject, isSymbolic, overloadFor, plainIfKnown } from "../dispatch.ts";
import { binary } from "../operators.ts";
import { changeIrreversibly, refusal } from "../refusals.ts";
import { itemAt, itemsOf, lengthOf, push, unshift } from "../state/arrays.ts";
import { guardEntries } from "../state/collections.ts";
import { exposeShallowly } from "../state/exposure.ts";
import { plainTruth } from "./conditions.ts";
import type { Flow } from "./flow.ts";
import { forEach } from "./for-each.ts";

const ITERATOR = Object.getPrototypeOf(Object.getPrototypeOf([].values())) as object;
const FIX = "Put its items in an array first, and index that.";

/** Iterators that ran on past a symbolic exit, so that their position means nothing. */
const overrun = new WeakSet<object>();

export function isNativeIterator(value: unknown): value is object {
  return isObject(value) && Object.prototype.isPrototypeOf.call(ITERATOR, value);
}

export function beforeAdvancing(iterator: object): void {
  if (overrun.has(iterator))
    throw refusal("How far this iterator has come depends on a symbolic condition.", FIX);
  changeIrreversibly("Advancing an iterator or a generator", iterator, FIX);
}

/** The numbers from 0 up to a length. */
export class Positions implements Sequence {
  readonly length: unknown;
  readonly subject: unknown;

  constructor(length: unknown, subject: unknown) {
    this.length = length;
    this.subject = subject;
  }

  item(position: unknown): unknown {
    return position;
  }
}

export function sequenceOf(given: unknown): Sequence | undefined {
  const value = settle(given);
  if (value instanceof Positions || value instanceof Remainder || value instanceof List) return value;
  const list = listOf(value);
  if (!list) return overloadFor("iterate", value)?.(value);
  const array = value as unknown[];
  return {
    get length() {
      return lengthOf(array);
    },
    item: (position) => itemAt(array, position),
    subject: list.subject,
  };
}

/** The value, made ready for JavaScript's own iteration: by `for…of` in `flow`, a spread or a pattern. */
export function iterableOf(given: unknown, flow?: Flow): Iterable<unknown> {
  const value = (Unsettled.is(given) ? given.settle() : given) as Iterable<unknown>;
  if (!isObject(value)) return value;
  if (listOf(value)) return itemsOf(value as unknown[]);
  if (!journal.isRecording) return value;
  const sequence = overloadFor("iterate", value)?.(value);
  if (sequence) return itemsOfSequence(sequence);
  if (Array.isArray(value)) {
    exposeShallowly(value);
    return flow && value[Symbol.iterator] === Array.prototype.values ? whileFixed(value) : value;
  }
  if (ArrayBuffer.isView(value)) exposeShallowly(value);
  else if (value instanceof Map || value instanceof Set) return guardEntries(value);
  else if (!isNativeIterator(value)) return checked(value);
  else {
    beforeAdvancing(value);
    if (flow) return watched(value, flow);
  }
  return value;
}

/** The items from some position on, for a sequence whose length has just been read there. */
class Remainder implements Sequence {
  readonly #sequence: Sequence;
  readonly #from: number;
  #read: unknown;

  constructor(sequence: Sequence, from: number, length: unknown) {
    this.#sequence = sequence;
    this.#from = from;
    this.#read = length;
  }

  get subject(): unknown {
    return this.#sequence.subject;
  }

  get length(): unknown {
    const length = this.#read ?? this.#sequence.length;
    this.#read = undefined;
    return binary("-", length, this.#from);
  }

  item(position: unknown): unknown {
    return this.#sequence.item(binary("+", position, this.#from));
  }
}

/** A new array of the items. It is a run-time list if their number is not known now. */
function collect(sequence: Sequence): unknown[] {
  const items = journal.created<unknown[]>([]);
  for (;;) {
    const length = plainIfKnown(sequence.length);
    if (typeof length !== "number") {
      forEach(new Remainder(sequence, items.length, length), (item) => push(items, [item]));
      return items;
    }
    if (items.length >= length) return items;
    items.push(sequence.item(items.length));
  }
}

export function itemsOfSequence(sequence: Sequence): unknown[] {
  const isUnknown = sequence instanceof List && isSymbolic(plainIfKnown(sequence.length));
  const items = isUnknown ? undefined : collect(sequence);
  if (items && !listOf(items)) return items;
  throw refusal(
    "This needs to know how many items there are, and that is known only at run time.",
    "Loop over them with for…of, or index them. Tensors can be stacked; in a pipeline, pass the list to a component.",
  );
}

/** `Array.from(value)`, if the value has its items by position. */
export function arrayFrom(value: unknown): unknown[] | undefined {
  const sequence = journal.isRecording || listOf(value) ? sequenceOf(value) : undefined;
  const list = listOf(value);
  if (!list) return sequence && collect(sequence);
  const copy = journal.created([]);
  contentsSlot(copy).set(list);
  return copy;
}

/** Stands in an array literal for a spread whose length is known only at run time. */
class Run extends Unsettled {
  readonly items: unknown[];

  constructor(items: unknown[]) {
    super();
    this.items = items;
  }

  settle(): unknown {
    return this.items;
  }
}

export function spreadInArray(value: unknown): Iterable<unknown> {
  const items = arrayFrom(settle(value));
  if (!items) return iterableOf(value);
  return listOf(items) ? [new Run(items)] : items;
}

/** Finishes an array literal that has a spread in it. */
export function arrayOfSpreads(parts: unknown[]): unknown[] {
  let first = 0;
  while (first < parts.length && !(Unsettled.is(parts[first]) && parts[first] instanceof Run)) first++;
  if (first === parts.length) return journal.created(parts);
  const { items } = parts[first] as Run;
  unshift(items, parts.slice(0, first));
  for (const part of parts.slice(first + 1)) {
    if (part instanceof Run) forEach(part.items, (item) => push(items, [item]));
    else push(items, [part]);
  }
  return items;
}

/** An array's items, for a loop whose body may change it. */
function* whileFixed(array: unknown[]): Generator<unknown, void, void> {
  for (let at = 0; ; at++) {
    const length = lengthOf(array);
    if (isSymbolic(length)) {
      throw refusal(
        "The array that this loop runs over changes its length under a symbolic condition.",
        "Write `for (let i = 0; i < array.length; i++)`, or `while (array.length > 0)`.",
      );
    }
    if (at >= (length as number)) return;
    yield itemAt(array, at);
  }
}

function* watched(iterator: Iterable<unknown> & object, flow: Flow): Generator<unknown, void, void> {
  const depth = flow.depth;
  const isGenerator = "return" in iterator;
  for (const item of iterator) {
    yield item;
    if (flow.depth > depth && !isGenerator) overrun.add(iterator);
  }
}

/** An iterable of the user's own, whose `done` JavaScript would take for true if it were symbolic. */
function checked(iterable: Iterable<unknown>): Iterable<unknown> {
  return {
    [Symbol.iterator]() {
      const iterator = iterable[Symbol.iterator]();
      if (!isObject(iterator) || isNativeIterator(iterator as unknown)) return iterator;
      const { next } = iterator;
      return {
        next() {
          const result = Reflect.apply(next, iterator, []) as IteratorResult<unknown>;
          if (!isObject(result)) return result;
          return {
            done: plainTruth(result.done, "an iterator's `done`"),
            get value(): unknown {
              return result.value as unknown;
            },
          } as IteratorResult<unknown>;
        },
        get return() {
          const close = iterator.return;
          return typeof close === "function"
            ? () => Reflect.apply(close, iterator, []) as IteratorResult<unknown>
            : close;
        },
      };
    },
  };
}
