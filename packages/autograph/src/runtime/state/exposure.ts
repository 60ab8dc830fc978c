// Code that is not converted reads objects behind the journal's back. So before it gets one, the journal reads
// all of it: that gives `jit` its guards, and puts in place the inputs that stand for what is there.
import {
  ABSENT,
  contentsSlot,
  journal,
  listOf,
  OneSided,
  propertySlot,
  requireNotStale,
  Unsettled,
} from "@weft/core/internal";
import { mayBeUndefined } from "../calls/defaults.ts";
import { isObject, isOverloaded, isSymbolic, overloadFor } from "../dispatch.ts";
import { refusal } from "../refusals.ts";
import { guardEntries } from "./collections.ts";
import { guardAll } from "./guard-all.ts";
import { setProperty } from "./properties.ts";

/** Longer arrays of primitives get one guard for all their items. */
const MAX_SEPARATE_GUARDS = 64;

export function guardKeys(object: object, { isListing = false } = {}): void {
  requireNotStale(object);
  if (Array.isArray(object)) {
    if (listOf(object)) throw unknownKeys();
    if (journal.watchesElements(object)) journal.read(propertySlot(object, "length"));
    return;
  }
  guardAll(object, "the keys of an object", () => Reflect.ownKeys(object));
  if (!isListing) return;
  for (const { value } of Object.values(Object.getOwnPropertyDescriptors(object))) {
    if (value instanceof OneSided && value.otherwise === ABSENT) throw unknownKeys();
  }
}

/** For what tells a missing key from an undefined value: `in`, `Object.keys`, a spread over other properties. */
export function requireKeysSettled(object: unknown, only?: PropertyKey): void {
  if (!journal.tracer?.dropsUndefinedKeys || !isPlainData(object) || Array.isArray(object)) return;
  for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(object))) {
    const mayBeMissing = mayBeUndefined(value) && value.otherwise !== ABSENT;
    if (!mayBeMissing || key !== String(only ?? key)) continue;
    throw refusal(
      `Whether this object has the key "${key}" is known only at run time.`,
      "Read the property, with ?? or a test for undefined, or give its schema a .default().",
    );
  }
}

function unknownKeys(): Error {
  return refusal(
    "Which keys this object has depends on a symbolic condition.",
    "Give it the same keys on every path.",
  );
}

export function isPlainData(value: unknown): value is object {
  if (!isObject(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return Array.isArray(value) || prototype === Object.prototype || prototype === null;
}

/** Whether it is one of the language's containers, whose methods read it directly. */
export function isBuiltInData(value: object): boolean {
  return (
    Array.isArray(value) ||
    ArrayBuffer.isView(value) ||
    value instanceof Map ||
    value instanceof Set ||
    value instanceof Date ||
    value instanceof ArrayBuffer
  );
}

/** Makes an object's own data fit to be read directly, and gives the values in it. */
export function exposeShallowly(object: object): unknown[] {
  if (isOverloaded(object) || Unsettled.is(object) || listOf(object)) return [];
  if (object instanceof Date) guardAll(object, "a Date", () => [Date.prototype.getTime.call(object)]);
  if (ArrayBuffer.isView(object) || object instanceof ArrayBuffer) {
    // Whole words compare four times as fast as bytes.
    const { buffer, byteOffset, byteLength } = ArrayBuffer.isView(object) ? object : new Uint8Array(object);
    const inWords = byteOffset % 4 === 0 && byteLength % 4 === 0;
    const view = inWords
      ? new Int32Array(buffer, byteOffset, byteLength / 4)
      : new Uint8Array(buffer, byteOffset, byteLength);
    guardAll(object, "a typed array", () => view);
    return [];
  }
  if (object instanceof Map || object instanceof Set) return [...guardEntries(object)];
  guardKeys(object, { isListing: true });
  let keys: PropertyKey[];
  if (Array.isArray(object)) {
    contentsSlot(object).check();
    if (!journal.watchesElements(object)) return object;
    if (object.length > MAX_SEPARATE_GUARDS && !object.some(isOverloaded)) {
      guardAll(object, "the items of an array", () => object as unknown[]);
      return object;
    }
    keys = [...object.keys()];
  } else keys = Reflect.ownKeys(object);
  return keys.map((key) => {
    const property = Object.getOwnPropertyDescriptor(object, key);
    if (!property?.writable || !journal.isOutside(object)) return property?.value as unknown;
    const slot = propertySlot(object, key);
    const value = journal.read(slot);
    if (!Object.is(value, property.value)) slot.set(value);
    return value;
  });
}

/** As `exposeShallowly`, and on into arrays, maps and plain objects. It says whether it met a symbolic value. */
export function expose(
  value: unknown,
  options: { settles: boolean; entersInstances?: boolean },
  seen = new Set<object>(),
): boolean {
  const { settles, entersInstances } = options;
  if (!isObject(value) || seen.has(value)) return false;
  if (isOverloaded(value)) return isSymbolic(value) && !overloadFor("foreign", value)?.(value);
  if (Unsettled.is(value) || listOf(value)) return true;
  if (seen.size > 0 && !entersInstances && !isBuiltInData(value) && !isPlainData(value)) return false;
  seen.add(value);
  let hasSymbolic = false;
  const values = exposeShallowly(value);
  for (let at = 0; at < values.length; at++) {
    const inner = values[at];
    if (settles && inner instanceof OneSided && Array.isArray(value)) setProperty(value, at, inner.settle());
    hasSymbolic = expose(inner, options, seen) || hasSymbolic;
  }
  return hasSymbolic;
}
