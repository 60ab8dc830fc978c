// Where a variable holds one object or another, depending on the path, the runtime goes on with a merged copy.
// That is exact until one of them is changed, or they are compared: then nobody knows which are the same.
import {
  cursor,
  journal,
  listItems as readOnly,
  requireNotStale,
  staleObjects as stale,
} from "@weft/core/internal";
import { isObject } from "../dispatch.ts";
import { refusal } from "../refusals.ts";

/** For a merged copy, the real objects that it may be. */
const origins = new WeakMap<object, ReadonlySet<object>>();
const copies = new WeakMap<object, WeakRef<object>[]>();
/** What became stale in the speculative loops that are being traced. */
const attempts: object[][] = [];

const FIX = "Build a new object in place of changing this one, or keep its parts in separate variables.";

function originsOf(object: object): ReadonlySet<object> {
  return origins.get(object) ?? new Set([object]);
}

/** Which of the objects that outlive the call this is, by number. It is 0 for any other. */
export function identityOf(object: object): unknown {
  return journal.tracer?.identities?.numberOf(object) ?? 0;
}

export function noteCopy(copy: object, sources: Iterable<object>, identity: unknown): void {
  journal.tracer?.identities?.noteCopy(copy, identity);
  const all = new Set([...sources].flatMap((source) => [...originsOf(source)]));
  origins.set(copy, all);
  for (const origin of all) {
    if (readOnly.has(origin)) readOnly.add(copy);
    const known = copies.get(origin) ?? [];
    known.push(new WeakRef(copy));
    copies.set(origin, known);
  }
}

/** For an object whose parts were copied into a run-time list, or out of one. */
export function noteListItem(object: object): void {
  readOnly.add(object);
}

export function isStale(object: object): boolean {
  return stale.has(object);
}

/** Whether it is a merged copy of objects of which some are frozen, sealed or not extensible. */
export function mayBeLocked(object: object): boolean {
  return [...(origins.get(object) ?? [])].some((origin) => !Object.isExtensible(origin));
}

export function beforeChanging(object: object): void {
  requireNotStale(object);
  if (readOnly.has(object)) throw refusal("An object in a run-time list cannot be changed in place.", FIX);
  if (!origins.has(object) && !copies.has(object)) return;
  if (mayBeLocked(object))
    throw refusal("A symbolic condition chose this object, and it may be frozen or sealed.", FIX);
  for (const origin of originsOf(object)) {
    if (origin !== object && journal.isOutside(origin)) {
      throw refusal("Which object this changes depends on a symbolic condition.", FIX);
    }
    for (const other of [origin, ...(copies.get(origin) ?? []).map((copy) => copy.deref())]) {
      if (!other || other === object || stale.has(other)) continue;
      stale.set(other, cursor.site);
      attempts.at(-1)?.push(other);
    }
  }
}

export function requireDistinguishable(a: unknown, b: unknown): void {
  if (isObject(a) && isObject(b) && a !== b) {
    journal.tracer?.identifies?.(a, b);
    journal.tracer?.identifies?.(b, a);
  }
  if (a !== b && journal.isRecording && readOnly.has(a as object) && readOnly.has(b as object)) {
    throw refusal(
      "A run-time list holds its objects by value, so it cannot tell whether two of them are the same one.",
      "Compare a field of theirs, or their positions.",
    );
  }
  if (a === b || (!origins.has(a as object) && !origins.has(b as object))) return;
  const others = originsOf(b as object);
  if ([...originsOf(a as object)].some((origin) => others.has(origin))) {
    throw refusal(
      "Whether these are the same object depends on a symbolic condition.",
      "Keep a number or a flag that says which one it is, and compare that.",
    );
  }
}

/** Follows what becomes stale from now on. Its result ends that, and on failure takes it all back. */
export function watchStaleness(): { count(): number; end(succeeded: boolean): void } {
  const made: object[] = [];
  attempts.push(made);
  return {
    count: () => made.length,
    end(succeeded) {
      attempts.length = attempts.indexOf(made);
      if (succeeded) attempts.at(-1)?.push(...made);
      else for (const object of made) stale.delete(object);
    },
  };
}
