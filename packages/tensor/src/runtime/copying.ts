// How a template makes, at each call, a new object like one that the trace made.
import { ABSENT, journal, Text } from "@weft/core/internal";
import { type Container, containerOf, entriesOf } from "./tree.ts";

/** Gives a new object the parts of `original`, each as its template makes it. */
export function fillerFor<Filling>(
  original: object,
  templateOf: (part: unknown) => (filling: Filling) => unknown,
): (made: object, filling: Filling) => void {
  const properties = unusualProperties(original);
  if (!properties) {
    const kind = containerOf(original);
    const entries = [
      ...(kind ? entriesOf(original, kind) : partsOf(original)),
      ...symbolEntries(original, kind),
    ].map(([key, item]) => [key, templateOf(item)] as const);
    return (made, filling) => {
      for (const [key, item] of entries) place(made, key, item(filling));
    };
  }
  const parts = properties.map(([key, property]) => {
    if ("value" in property) return { key, property, item: templateOf(journal.get(original, key as never)) };
    // An accessor is a closure that leaves the trace, as a method is.
    Object.values(property).forEach((part) => templateOf(part));
    return { key, property, item: undefined };
  });
  return (made, filling) => {
    for (const { key, property, item } of parts) {
      const value = item?.(filling);
      if (value !== ABSENT) Object.defineProperty(made, key, item ? { ...property, value } : property);
    }
  };
}

/** All the properties of an ordinary object, if assigning would not do for some: an accessor, say. */
function unusualProperties(object: object): [PropertyKey, PropertyDescriptor][] | undefined {
  if (Object.prototype.toString.call(object) !== "[object Object]") return undefined;
  const properties = Reflect.ownKeys(object).map((key): [PropertyKey, PropertyDescriptor] => [
    key,
    Object.getOwnPropertyDescriptor(object, key) ?? {},
  ]);
  const areUsual = properties.every(([, one]) => one.writable && one.enumerable && one.configurable);
  return areUsual ? undefined : properties;
}

/** What makes a new object as frozen or sealed as this one. */
export function lockOf(original: object): ((made: object) => unknown) | undefined {
  if (Object.isExtensible(original)) return undefined;
  if (Object.isFrozen(original)) return Object.freeze;
  return Object.isSealed(original) ? Object.seal : Object.preventExtensions;
}

function symbolEntries(object: object, kind: Container | undefined): [unknown, unknown][] {
  if (kind !== "object") return [];
  return Object.getOwnPropertySymbols(object).map((key) => [key, Reflect.get(object, key) as unknown]);
}

/** The parts of an object that is no plain container. */
function partsOf(object: object): [unknown, unknown][] {
  if (object instanceof Set) return [...object.entries()];
  if (ArrayBuffer.isView(object)) return [];
  const parts: [unknown, unknown][] = Object.entries(object);
  if (object instanceof Error) {
    parts.push(["message", Text.messageOf(object) ?? object.message]);
    if ("cause" in object) parts.push(["cause", object.cause]);
  }
  return parts;
}

/** Makes an empty object like this one, unless it has parts that cannot be seen from outside. */
export function makerFor(original: object): (() => object) | undefined {
  const prototype = Object.getPrototypeOf(original) as object | null;
  if (prototype === Array.prototype) return () => [];
  if (prototype === Object.prototype) return () => ({});
  if (prototype === Map.prototype) return () => new Map();
  if (prototype === Set.prototype) return () => new Set();
  if (prototype === Date.prototype) {
    const time = (original as Date).getTime();
    return () => new Date(time);
  }
  if (ArrayBuffer.isView(original) && !(original instanceof DataView)) {
    const copy = Uint8Array.prototype.slice.call(original) as Uint8Array;
    return () => copy.slice();
  }
  for (let at = prototype; at; at = Object.getPrototypeOf(at) as object | null) {
    if (/\.#\w/.test(Function.prototype.toString.call(at.constructor ?? Object))) return undefined;
  }
  if (original instanceof Error) return () => Object.setPrototypeOf(new Error(""), prototype) as object;
  const isOrdinary = Object.prototype.toString.call(original) === "[object Object]";
  return isOrdinary ? () => Object.create(prototype) as object : undefined;
}

/** Puts a part in an object. `ABSENT` takes it out. */
export function place(target: object, key: unknown, value: unknown): void {
  if (target instanceof Set) target.add(value);
  else if (target instanceof Map) {
    if (value === ABSENT) target.delete(key);
    else target.set(key, value);
  } else if (value === ABSENT) Reflect.deleteProperty(target, key as PropertyKey);
  else if (key === "__proto__") {
    Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
  } else (target as Record<PropertyKey, unknown>)[key as PropertyKey] = value;
}
