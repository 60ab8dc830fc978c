// The state journal. Staged code reads and writes state through it, and writes go straight to their place, so
// unconverted code sees them too. A layer remembers what a branch or a loop body overwrote, to roll it back.
// A trace remembers what it read and wrote of older state, which gives `jit` its guards and its writes.
//
// Objects are told apart by age. One that the journal did not see being made counts as older than everything.
import { StagingError } from "../errors.ts";
import { cursor } from "../site.ts";
import { Outside, type Tracer, type Write } from "./outside.ts";
import { List } from "./signatures.ts";
import { ABSENT, ContentsSlot, contentsSlot, propertySlot, type Slot } from "./slots.ts";
import { withStaging } from "./switch.ts";

/** The writes since some point, to state that existed then. */
export interface Layer {
  readonly start: number;
  /** Whether it records a branch or a loop, which may not run. */
  readonly isConditional: boolean;
  readonly overwritten: Map<Slot, { readonly value: unknown; readonly wasWritten: boolean }>;
  /** Set by a change that cannot be rolled back, such as advancing an iterator. */
  isIrreversible: boolean;
  /** Set by a call of code that may have state which the journal cannot see. */
  callsUnseenCode?: boolean;
}

export class Journal {
  /** The first refusal of the current trace, which fails with it whoever catches it on the way. */
  refusal: Error | undefined;
  #clock = 1;
  #layers: Layer[] = [];
  #outside: Outside | undefined;
  readonly #births = new WeakMap<object, number>();

  /** Whether anything is being remembered. If not, staged code need not report to the journal. */
  get isRecording(): boolean {
    return this.#outside !== undefined || this.#layers.length > 0;
  }

  get tracer(): Tracer | undefined {
    return this.#outside?.tracer;
  }

  get layers(): readonly Layer[] {
    return this.#layers;
  }

  get now(): number {
    return this.#clock;
  }

  /**
   * Runs `body` with staging on, and then puts all older state back as it was, also if it throws. The caller
   * repeats the writes. In a nested trace, `tracer.read` may call `read` on the outer one after this returns.
   */
  trace<Result>(tracer: Tracer, body: () => Result): { result: Result; writes: Write[] } {
    const outside = new Outside(tracer, ++this.#clock);
    return this.#within(outside, () => {
      try {
        const result = withStaging(true, body);
        if (this.refusal) throw this.refusal;
        return { result, writes: outside.writes() };
      } catch (error) {
        throw this.refusal ?? error;
      } finally {
        outside.restore();
      }
    });
  }

  /** What the trace has written to older state so far. */
  writes(): Write[] {
    return this.#outside?.writes() ?? [];
  }

  /** Runs `body` as if there were no trace: what it writes stays, and what it makes is outside state. */
  suspend<Result>(body: () => Result): Result {
    return this.#within(undefined, () => withStaging(false, body));
  }

  /** Notes that an object has just been made. `jit` calls this for the arguments that it rebuilds. */
  created<Made extends object>(object: Made): Made {
    if (this.isRecording && !this.#births.has(object)) this.#births.set(object, this.#clock);
    return object;
  }

  /** Whether an object's age is known, and not just assumed. */
  hasSeen(object: object): boolean {
    return this.#births.has(object);
  }

  birthOf(object: object): number {
    return this.#births.get(object) ?? 0;
  }

  /** Whether an object is older than the current trace. */
  isOutside(object: object): boolean {
    return this.#outside !== undefined && this.birthOf(object) < this.#outside.start;
  }

  read(slot: Slot): unknown {
    if (!this.#outside || !this.#isOutside(slot)) return slot.get();
    const value = this.#outside.read(slot);
    const isOld = typeof value === "object" && value !== null && !this.#outside.entries.get(slot)?.isWritten;
    // A constructor that returns this object must not make it count as new.
    if (isOld && !this.#births.has(value) && typeof (slot.owner ?? Object) === "function") {
      this.#births.set(value, 0);
    }
    return value;
  }

  write(slot: Slot, value: unknown): void {
    const entry = this.#outside && this.#isOutside(slot) ? this.#outside.entryFor(slot) : undefined;
    this.#remember(slot, entry?.isWritten ?? false);
    if (entry?.isWritten && slot.get() === ABSENT && this.#layers.every((layer) => !layer.isConditional)) {
      this.#outside?.move(slot);
    }
    slot.set(value);
    if (entry) entry.isWritten = true;
  }

  /** `object[key]`, for a data property, in code that is not converted. Outside a trace it is just that. */
  get<Owner extends object, Key extends keyof Owner>(object: Owner, key: Key): Owner[Key] {
    const value = this.isOutside(object) ? this.read(propertySlot(object, key)) : ABSENT;
    return value === ABSENT ? object[key] : (value as Owner[Key]);
  }

  set<Owner extends object, Key extends keyof Owner>(object: Owner, key: Key, value: Owner[Key]): void {
    if (this.isRecording) this.write(propertySlot(object, key), value);
    else object[key] = value;
  }

  /** Whether an array's elements must be read through their slots. If not, the array itself is up to date. */
  watchesElements(array: unknown[]): boolean {
    const outside = this.#outside;
    if (!outside || !this.isOutside(array)) return false;
    if (outside.tails.get(array)?.length) this.edit(array);
    return !outside.edited.has(array);
  }

  /** Call this before changing an array in place. */
  edit(array: unknown[]): void {
    const outside = this.isOutside(array) ? this.#outside : undefined;
    outside?.edit(array);
    const slot = contentsSlot(array);
    this.#remember(slot, false);
    const tail = outside?.tails.get(array);
    if (!tail?.length) return;
    slot.set(concatenate(slot.get(), contentsSlot(tail).get()));
    this.write(contentsSlot(tail), []);
  }

  /** The array to push to in this one's place. What is pushed there is appended to it at each call. */
  tailOf(array: unknown[]): unknown[] {
    const outside = this.#outside;
    if (!outside || !this.isOutside(array)) return array;
    let tail = outside.tails.get(array);
    if (!tail && outside.edited.has(array)) return array;
    if (!tail) {
      outside.tails.set(array, (tail = []));
      this.#births.set(tail, outside.start);
    }
    return tail;
  }

  open({ isConditional }: { isConditional: boolean }): Layer {
    const layer = { start: ++this.#clock, isConditional, overwritten: new Map(), isIrreversible: false };
    this.#layers.push(layer);
    return layer;
  }

  /** Closes the innermost layer, rolls it back, and gives the values that it had left in its slots. */
  undo(layer: Layer): Map<Slot, unknown> {
    this.#layers.length = this.#layers.lastIndexOf(layer);
    const left = new Map<Slot, unknown>();
    for (const [slot, { value, wasWritten }] of layer.overwritten) {
      left.set(slot, slot.get());
      slot.set(value);
      const entry = this.#outside?.entries.get(slot);
      if (entry) entry.isWritten = wasWritten;
    }
    return left;
  }

  /** Closes a layer, which need not be the innermost, and leaves its writes to the one around it. */
  keep(layer: Layer): void {
    const at = this.#layers.lastIndexOf(layer);
    this.#layers.splice(at, 1);
    if (at === 0) return;
    const outer = this.#layers[at - 1];
    outer.isIrreversible ||= layer.isIrreversible;
    for (const [slot, saved] of layer.overwritten) {
      if (this.#birth(slot) < outer.start && !outer.overwritten.has(slot)) outer.overwritten.set(slot, saved);
    }
  }

  #remember(slot: Slot, wasWritten: boolean): void {
    const layer = this.#layers.at(-1);
    if (layer && this.#birth(slot) < layer.start && !layer.overwritten.has(slot)) {
      layer.overwritten.set(slot, { value: slot.get(), wasWritten });
    }
  }

  #birth(slot: Slot): number {
    return slot.born ?? (slot.owner ? this.birthOf(slot.owner) : 0);
  }

  #isOutside(slot: Slot): boolean {
    return this.#birth(slot) < (this.#outside?.start ?? 0) && !(slot instanceof ContentsSlot);
  }

  #within<Result>(outside: Outside | undefined, body: () => Result): Result {
    const before = { outside: this.#outside, layers: this.#layers, refusal: this.refusal, ...cursor };
    this.#outside = outside;
    this.#layers = [];
    this.refusal = undefined;
    try {
      return body();
    } finally {
      this.#outside = before.outside;
      this.#layers = before.layers;
      this.refusal = before.refusal;
      cursor.site = before.site;
      cursor.scope = before.scope;
    }
  }
}

type Contents = ReturnType<ContentsSlot["get"]>;

function concatenate(head: Contents, tail: Contents): Contents {
  if (!(head instanceof List) && !Array.isArray(head)) return head;
  if (!(tail instanceof List) && !Array.isArray(tail)) return tail;
  if (Array.isArray(tail)) {
    return head instanceof List
      ? tail.reduce<List>((list, item) => list.append(item), head)
      : head.concat(tail);
  }
  if (Array.isArray(head)) return head.reduceRight<List>((list, item) => list.prepend(item), tail);
  throw new StagingError("An outside array is read after two separate symbolic changes of its length.", {
    fix: "Collect the items in a local array, and push them to the outside one at the end.",
  });
}

export const journal = new Journal();
