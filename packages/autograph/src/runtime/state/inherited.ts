// `super.x`. Only JavaScript knows where the search for it starts, so the journal follows it along the receiver's
// own prototypes.
import { journal, propertySlot } from "@weft/core/internal";
import { journalingChanges } from "../calls/foreign.ts";
import { guardPrototypes, prototypesOf } from "./guard-all.ts";
import { plainKey, readProperty } from "./properties.ts";
import type { Access } from "./references.ts";

const MARK = Object.freeze({});

export function superAccess(receiver: unknown, key: unknown, native: Access): Access {
  if (Object(receiver) !== receiver) return native;
  const self = receiver as object;
  return {
    get: () => (journal.tracer ? read(self, plainKey(key), native) : native.get()),
    // Unless there is a setter, it is the receiver's own property that changes.
    set: (value) =>
      journal.isRecording ? journalingChanges([self], () => native.set(value)) : native.set(value),
  };
}

function read(receiver: object, key: PropertyKey, native: Access): unknown {
  const value = native.get();
  guardPrototypes(receiver);
  const prototypes = prototypesOf(receiver);
  const holder = prototypes.find((one) => isSource(one, key, value, native));
  for (const passed of prototypes.slice(0, holder && prototypes.indexOf(holder))) {
    if (!Object.hasOwn(passed, key)) journal.read(propertySlot(passed, key));
  }
  return holder ? readProperty(holder, key) : value;
}

/** Two prototypes may hold the same value, so this tries which one `super` sees. */
function isSource(holder: object, key: PropertyKey, value: unknown, native: Access): boolean {
  const property = Object.getOwnPropertyDescriptor(holder, key);
  if (!property || !("value" in property) || !Object.is(property.value, value)) return false;
  if (typeof value === "function" || !property.writable) return true;
  Reflect.set(holder, key, MARK);
  try {
    return native.get() === MARK;
  } finally {
    Reflect.set(holder, key, value);
  }
}
