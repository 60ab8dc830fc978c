// A slot's value as a layout sees it: there, the contents of an array are an array like any other.
import { ContentsSlot, contentsSlot, journal, type Slot, UNUSED } from "@weft/core/internal";
import type { View } from "./layout.ts";

/** The state as a path left it, given what it changed. */
export function viewAfter(changes: ReadonlyMap<Slot, unknown>, start: number): View {
  return { read: (slot) => (changes.has(slot) ? changes.get(slot) : journal.read(slot)), start };
}

export function valueIn(view: View, slot: Slot): unknown {
  const value = view.read(slot);
  if (!(slot instanceof ContentsSlot)) return value;
  const array = journal.created([]);
  contentsSlot(array).set(value);
  return array;
}

export function store(slot: Slot, value: unknown): void {
  if (value === UNUSED) return;
  journal.write(
    slot,
    slot instanceof ContentsSlot && Array.isArray(value) ? contentsSlot(value).get() : value,
  );
}

/** A slot that is nothing but its value, for the runtime's own state. */
export class Box implements Slot {
  readonly name: string;
  readonly born = journal.now;
  #value: unknown;

  constructor(name: string, value: unknown) {
    this.name = name;
    this.#value = value;
  }

  get(): unknown {
    return this.#value;
  }

  set(value: unknown): void {
    this.#value = value;
  }
}
