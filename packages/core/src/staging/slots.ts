// Slots: the places that hold state. A place is the same Slot in every trace, so `jit` can remember it.
import { StagingError } from "../errors.ts";
import { List } from "./signatures.ts";
import { Unmergeable } from "./unsettled.ts";

/** What a slot holds when there is no such property or entry. Setting it deletes one. */
export const ABSENT: unique symbol = Symbol("absent");

export interface Slot {
  /** What the user calls it, for messages. */
  readonly name: string;
  /** The object that it is part of. */
  readonly owner?: object;
  /** For a variable of a staged body, the journal's clock when it was declared. */
  readonly born?: number;
  /** Set where only the plain value will do, as for a length: guard it, and never make it an input. */
  readonly exact?: boolean;
  /** The place itself, with no journal in between. These stay usable after the trace. */
  get(): unknown;
  set(value: unknown): void;
}

/** An own data property, or an element of an array. */
class PropertySlot implements Slot {
  readonly name: string;
  readonly owner: Record<PropertyKey, unknown>;
  readonly exact: boolean;
  readonly #key: PropertyKey;

  constructor(owner: object, key: string | symbol) {
    this.owner = owner as Record<PropertyKey, unknown>;
    this.#key = typeof key === "string" && /^(?:0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key;
    this.exact = key === "length" && Array.isArray(owner);
    this.name = typeof this.#key === "number" ? `[${this.#key}]` : `.${String(key)}`;
  }

  get(): unknown {
    return Object.hasOwn(this.owner, this.#key) ? this.owner[this.#key] : ABSENT;
  }

  set(value: unknown): void {
    if (value === ABSENT) Reflect.deleteProperty(this.owner, this.#key);
    else if (typeof value === "object" && value !== null && ArrayBuffer.isView(this.owner)) {
      throw new StagingError("A typed array cannot hold a value that is known only at run time.", {
        fix: "Use a plain array, or a variable.",
      });
    } else this.owner[this.#key] = value;
  }
}

const slots = new WeakMap<object, Map<unknown, Slot>>();

/** The one slot for a part of an object, made at its first use. */
export function slotOf(owner: object, part: unknown, make: () => Slot): Slot {
  let parts = slots.get(owner);
  if (!parts) slots.set(owner, (parts = new Map<unknown, Slot>()));
  let slot = parts.get(part);
  if (!slot) parts.set(part, (slot = make()));
  return slot;
}

export function propertySlot(owner: object, key: PropertyKey): Slot {
  const name = typeof key === "number" ? String(key) : key;
  return slotOf(owner, name, () => new PropertySlot(owner, name));
}

const lists = new WeakMap<object, List>();

/** The run-time list that an array has become, if it has. Whatever takes arrays in a trace should ask. */
export function listOf(array: unknown): List | undefined {
  return lists.get(array as object);
}

/** All the items of an array at once: a copy of them, a `List`, or an `Unmergeable`. */
export class ContentsSlot implements Slot {
  readonly name = "an array";
  readonly owner: unknown[];
  #conflict: Unmergeable | undefined;

  constructor(owner: unknown[]) {
    this.owner = owner;
  }

  get(): unknown[] | List | Unmergeable {
    return this.#conflict ?? lists.get(this.owner) ?? copyInto([], this.owner);
  }

  set(value: unknown): void {
    this.#conflict = value instanceof Unmergeable ? value : undefined;
    if (value instanceof List) lists.set(this.owner, value);
    else lists.delete(this.owner);
    // Code that reads the array itself must not take it for an empty one.
    copyInto(this.owner, Array.isArray(value) ? value : [this.#conflict ?? hiddenItems()]);
  }

  /** Throws if the array's paths could not be merged. */
  check(): void {
    this.#conflict?.settle();
  }
}

function hiddenItems(): Unmergeable {
  return new Unmergeable(
    "An array's length depends on a symbolic condition here, and code that is not converted reads its items.",
    "Pass it through stack() first.",
  );
}

function copyInto(target: unknown[], source: readonly unknown[]): unknown[] {
  target.length = 0;
  for (let at = 0; at < source.length; at++) if (at in source) target[at] = source[at];
  target.length = source.length;
  return target;
}

export function contentsSlot(array: unknown[]): ContentsSlot {
  return slotOf(array, ContentsSlot, () => new ContentsSlot(array)) as ContentsSlot;
}
