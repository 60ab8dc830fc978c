// Maps and Sets. Their entries are state like any other, except that they cannot change under a condition.
import { ABSENT, describe, journal, type Slot, slotOf, Unsettled } from "@weft/core/internal";
import { isAnonymous, isObject, isSymbolic, plainIfKnown } from "../dispatch.ts";
import { typeOf } from "../operators.ts";
import { refusal, requireUnconditional } from "../refusals.ts";
import { guardAll } from "./guard-all.ts";

type AnyMap = Map<unknown, unknown>;
type AnySet = Set<unknown>;

/** The natives of one kind of collection. A subclass may override them, and call them through `super`. */
export interface Kind {
  readonly name: string;
  readonly natives: AnyMap | AnySet;
}

function apply(kind: Kind, method: string, owner: object, ...args: unknown[]): unknown {
  return Reflect.apply(Reflect.get(kind.natives, method) as () => unknown, owner, args);
}

/** A traced number stands for its value, so it cannot be a key by its identity, as a tensor can. */
function keyFor(given: unknown): unknown {
  if (typeOf(given) === "object") return given;
  const key = plainIfKnown(given);
  if (!isSymbolic(key)) return key;
  throw unknownKey();
}

function unknownKey(): Error {
  return refusal(
    "A number that is known only at run time cannot be a key of a Map or a Set.",
    "Use an array, with includes or indexOf.",
  );
}

/** For a collection that a constructor has filled. */
export function requireKnownKeys(collection: AnyMap | AnySet): void {
  const { keys } = collection instanceof Map ? Map.prototype : Set.prototype;
  for (const key of Reflect.apply(keys, collection, []) as Iterable<unknown>) {
    if (isAnonymous(key) || Unsettled.is(key)) throw unknownKey();
  }
}

function entrySlot(kind: Kind, owner: object, given: unknown): Slot {
  const key = keyFor(given);
  if (isObject(key)) journal.tracer?.identifies?.(key, journal.isOutside(owner) ? "anything" : key);
  const isMap = "get" in kind.natives;
  return slotOf(
    slotOf(owner, Map, () => ({ name: "entries", get() {}, set() {} })),
    key,
    () => ({
      name: `the entry for ${describe(key)} of a ${kind.name}`,
      owner,
      get: () => (!apply(kind, "has", owner, key) ? ABSENT : isMap ? apply(kind, "get", owner, key) : true),
      set: (value) =>
        void apply(kind, value === ABSENT ? "delete" : isMap ? "set" : "add", owner, key, value),
    }),
  );
}

export function readEntry(kind: Kind, owner: object, key: unknown): unknown {
  return journal.read(entrySlot(kind, owner, key));
}

export function writeEntry(kind: Kind, owner: object, key: unknown, value: unknown): void {
  requireUnconditional(
    `Changing a ${kind.name}`,
    owner,
    "Keep the values in a plain object or an array, or change it after the branch or loop.",
  );
  if (typeOf(key) === "object" ? isAnonymous(key) : Unsettled.is(key)) throw unknownKey();
  // Putting an entry back would not put it back in its place.
  if (value === ABSENT) for (const layer of journal.layers) layer.isIrreversible = true;
  journal.write(entrySlot(kind, owner, key), value);
}

export const MAP: Kind = { name: "Map", natives: Map.prototype };

/** Guards all of a collection before it is iterated, and puts in place what stands for its values. */
export function guardEntries<Collection extends AnyMap | AnySet>(collection: Collection): Collection {
  if (!journal.isOutside(collection)) return collection;
  const { keys } = collection instanceof Map ? Map.prototype : Set.prototype;
  const allKeys = (): unknown[] => [...(Reflect.apply(keys, collection, []) as Iterable<unknown>)];
  guardAll(collection, "the keys of a Map or a Set", allKeys);
  if (collection instanceof Map) {
    for (const key of allKeys()) entrySlot(MAP, collection, key).set(readEntry(MAP, collection, key));
  }
  return collection;
}
