// What one trace has read and written of the state that is older than it.
import { List } from "./signatures.ts";
import { ABSENT, contentsSlot, propertySlot, type Slot } from "./slots.ts";

/** A point in a recording to which it can go back. */
export interface Checkpoint {
  /** How many operations have been recorded since, in all regions. */
  emitted(): number;
  /** Forgets them, and any refusal since. The region that was open at the checkpoint is open again by then. */
  rewind(): void;
}

/** Numbers the objects that outlive a call, so that a merged copy can say which of them it is. */
export interface Identities {
  /** 0 for an object that the trace made. For a merged copy, it may be symbolic. */
  numberOf(object: object): unknown;
  noteCopy(copy: object, number: unknown): void;
}

/** Whoever runs a trace, such as `jit`. */
export interface Tracer {
  /**
   * Called once for each outside slot that is read before it is written, possibly inside a branch or a loop.
   * Either guard `value` and return it, or return an input of the whole trace that stands for `slot.get()`.
   */
  read(slot: Slot, value: unknown): unknown;
  /** With these two, a loop with a plain test can become a recorded loop. `subject` finds its overload. */
  readonly subject?: unknown;
  checkpoint?(): Checkpoint;
  /** Says that the trace depends on whether `object` is `other`, which matters if `object` is a stand-in. */
  identifies?(object: object, other: object | "anything"): void;
  readonly identities?: Identities;
  /** Says that the function does something that no later call could repeat without running it. */
  cannotRepeat?(reason: string): void;
  /**
   * For a tracer whose operations can fail at run time, as a pipeline's tasks do. It then runs `finally` blocks
   * itself, also after a staged throw.
   */
  enterTry?(kind: "catch" | "finally"): TryRegion;
  /** Whether its lists can hold any data, so that items need not be alike. Those come as they are, not as leaves. */
  readonly listsHoldAnything?: boolean;
  /** Whether it is an error for unconverted code to take a symbolic value and give plain data, or a TypeError. */
  readonly refusesBlindResults?: boolean;
  /** Whether its objects are JSON, so that a key whose value may be undefined may not be there at all. */
  readonly dropsUndefinedKeys?: boolean;
  /** Whether an unconverted function takes a value that may be missing as it is, and not settled. */
  takesOneSided?(callee: object): boolean;
  /** May refuse a call whose parameters take a symbolic value apart, and have defaults for its parts. */
  beforeDefaults?(callee: object, args: readonly unknown[]): void;
}

/** A `try` statement that is being recorded. */
export interface TryRegion {
  /** The `try` block is over, whichever way. */
  endBlock(): void;
  /** The `finally` block has reached its end. */
  endFinally(): void;
}

/**
 * A change to outside state: repeat it with `slot.set(value)`. `value` may be symbolic or `Unsettled`, and may
 * be a fresh array or object with such values in it, which each call needs its own copy of.
 */
export interface Write {
  readonly slot: Slot;
  readonly value: unknown;
}

export interface Entry {
  readonly original: unknown;
  /** What the tracer gave for it, once it has been read. */
  standIn?: { readonly value: unknown };
  /** Whether the path that is being traced has written it. */
  isWritten: boolean;
  /** Whether it was deleted and set again, which moves it to the end of its object or Map. */
  isMoved?: boolean;
}

export class Outside {
  readonly tracer: Tracer;
  /** The journal's clock when the trace began. */
  readonly start: number;
  readonly entries = new Map<Slot, Entry>();
  /** The items pushed to outside arrays, which need not be read for that. */
  readonly tails = new Map<unknown[], unknown[]>();
  /** The outside arrays that are changed in place, with their own items and those that stood in for them. */
  readonly edited = new Map<unknown[], { original: unknown; standIns: readonly unknown[] }>();

  constructor(tracer: Tracer, start: number) {
    this.tracer = tracer;
    this.start = start;
  }

  entryFor(slot: Slot): Entry {
    let entry = this.entries.get(slot);
    if (!entry) this.entries.set(slot, (entry = { original: slot.get(), isWritten: false }));
    return entry;
  }

  /** Notes that a slot that the trace has emptied is being filled again. */
  move(slot: Slot): void {
    const entry = this.entryFor(slot);
    entry.isMoved = true;
    this.entries.delete(slot);
    this.entries.set(slot, entry);
  }

  read(slot: Slot): unknown {
    const entry = this.entryFor(slot);
    const now = slot.get();
    // A value that is not the original was put there by this trace, or by code that is not converted.
    if (entry.isWritten || !Object.is(now, entry.original)) return now;
    entry.standIn ??= { value: this.tracer.read(slot, now) };
    return entry.standIn.value;
  }

  /** Guards all of an array, which from then on is read and changed directly. */
  edit(array: unknown[]): void {
    if (this.edited.has(array)) return;
    this.read(propertySlot(array, "length"));
    const original = array.map((_, at) => this.entryFor(propertySlot(array, at)).original);
    const standIns = array.map((_, at) => this.read(propertySlot(array, at)));
    this.edited.set(array, { original, standIns });
    contentsSlot(array).set(standIns);
  }

  writes(): Write[] {
    const writes: Write[] = [];
    for (const [slot, { isWritten, isMoved }] of this.entries) {
      if (isWritten && isMoved) writes.push({ slot, value: ABSENT });
      if (isWritten) writes.push({ slot, value: slot.get() });
    }
    for (const [array, { standIns }] of this.edited) {
      const slot = contentsSlot(array);
      const items = slot.get();
      if (items instanceof List) writes.push({ slot, value: items });
      else if (!Array.isArray(items)) items.settle();
      else if (items.length !== standIns.length) writes.push({ slot, value: items });
      else {
        items.forEach((value, at) => {
          if (!Object.is(value, standIns[at])) writes.push({ slot: propertySlot(array, at), value });
        });
      }
    }
    for (const [array, tail] of this.tails) {
      contentsSlot(tail).check();
      const set = (items: unknown): void => (items as unknown[]).forEach((item) => array.push(item));
      if (tail.length > 0)
        writes.push({ slot: { name: "an array", owner: array, get: () => [], set }, value: tail });
    }
    return writes;
  }

  restore(): void {
    for (const [array, { original }] of this.edited) contentsSlot(array).set(original);
    for (const [slot, { original, standIn, isWritten }] of this.entries) {
      const isShown = standIn && !Object.is(standIn.value, original) && Object.is(slot.get(), standIn.value);
      if (isWritten || isShown) slot.set(original);
    }
  }
}
