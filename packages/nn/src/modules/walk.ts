// Finds things by name in a tree of modules, arrays, plain objects, Maps and Sets.
import { read } from "../tracked.ts";

/** Marks the classes whose fields are searched. */
export const SEARCHABLE = Symbol("weft.searchable");

/** A value that is outside every module, and is neither wanted nor a container. */
export type StrayHandler = (name: string, value: unknown) => void;

/**
 * Everything wanted in a tree, in the order of the fields, with each dotted name that leads to it.
 *
 * During a trace, the way to each find is reported, so that replacing a layer retraces. Other fields are not:
 * a counter or a growing history that a module keeps must not retrace anything.
 */
export function findAll<Found>(
  root: unknown,
  isWanted: (value: unknown) => value is Found,
  onStray?: StrayHandler,
): Map<Found, string[]> {
  const found = new Map<Found, string[]>();
  const ancestors = new Set<unknown>();

  function visit(value: unknown, name: string, inModule: boolean): boolean {
    if (ancestors.has(value)) return false;
    const wanted = isWanted(value);
    if (wanted) found.set(value, [...(found.get(value) ?? []), name]);
    const children = childrenOf(value);
    if (!children) {
      if (!wanted && !inModule && value !== undefined && value !== null) onStray?.(name, value);
      return wanted;
    }
    const container = value as Record<string, unknown>;
    const childrenInModule = inModule || SEARCHABLE in container;
    let leadsToAny = false;
    ancestors.add(value);
    for (const [key, child] of children) {
      if (childrenInModule && typeof child !== "object") continue;
      if (!visit(child, joinName(name, String(key)), childrenInModule)) continue;
      leadsToAny = true;
      if (!(value instanceof Map || value instanceof Set)) read(container, String(key));
    }
    ancestors.delete(value);
    if (leadsToAny && Array.isArray(value)) read(value, "length");
    return wanted || leadsToAny;
  }

  visit(root, "", false);
  return found;
}

export function joinName(parent: string, child: string): string {
  return parent === "" ? child : `${parent}.${child}`;
}

function childrenOf(value: unknown): Iterable<[unknown, unknown]> | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (Array.isArray(value)) return value.entries();
  // A key that is an object has no name, so its position stands in.
  if (value instanceof Map)
    return [...value].map(([key, child], at) => [key === Object(key) ? at : key, child]);
  if (value instanceof Set) return [...value].entries();
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === null;
  return isPlain || SEARCHABLE in value ? Object.entries(value) : undefined;
}
