// Reads and writes of properties. On the way they go to an overload, to the array rules, or through the journal.
import {
  ABSENT,
  factsOf,
  isAllowed,
  journal,
  listOf,
  OneSided,
  propertySlot,
  requireNotStale,
  settle,
  type Slot,
  slotOf,
  Text,
  Unsettled,
} from "@weft/core/internal";
import { branch, PartlyDefined } from "../control/conditions.ts";
import { forEach } from "../control/for-each.ts";
import { isObject, isOverloaded, isSymbolic, overloadFor, plainIfKnown } from "../dispatch.ts";
import { binary, typeOf } from "../operators.ts";
import { changeIrreversibly, refusal } from "../refusals.ts";
import { beforeChanging, isStale } from "./aliases.ts";
import { changeArray, getFromArray, setInArray } from "./arrays.ts";
import { candidatesOf, choosePart, isChosen, onEachCandidate } from "./choices.ts";
import { guardKeys, isPlainData, requireKeysSettled } from "./exposure.ts";
import { guardPrototypes, prototypesOf } from "./guard-all.ts";

type Indexable = Record<PropertyKey, unknown>;

function isReference(value: unknown): value is object {
  return typeof value === "function" || isObject(value);
}

/** A key as JavaScript uses it. An object becomes a string once, and a symbolic key is refused. */
export function plainKey(given: unknown): PropertyKey {
  if (!isReference(given))
    return typeof given === "number" || typeof given === "symbol" ? given : String(given);
  const key = plainIfKnown(settle(given));
  if (isSymbolic(key)) {
    throw refusal(
      "A key that is known only at run time cannot name a property of this object.",
      "Keep the values in an array, or choose among them with `if`.",
    );
  }
  return isReference(key) ? Reflect.ownKeys({ [key as never]: true })[0] : plainKey(key);
}

export function getProperty(target: unknown, key: unknown): unknown {
  if (target === undefined || target === null) return (target as never)[key as never];
  if (!isReference(target)) return (target as Indexable)[plainKey(key)];
  if (Unsettled.is(target)) return getProperty(target.settle(), key);
  if (isChosen(target)) return getFromChosen(target, key);
  if (Array.isArray(target)) return getFromArray(target, key);
  const overload = overloadFor("get", target);
  if (overload || isOverloaded(target)) {
    const value = overload ? overload(target, settle(key)) : (target as Indexable)[plainKey(key)];
    // A shape, say: it is as fixed as the value that it describes, so it needs no guards.
    return Array.isArray(value) ? journal.created(value) : value;
  }
  requireNotStale(target);
  if (isSymbolic(key) && typeOf(key) === "string" && isPlainData(target)) {
    guardKeys(target, { isListing: true });
    const found = (name: unknown): unknown => getProperty(target, name);
    return forEach(Object.keys(target), (name) => binary("===", key, name), { found });
  }
  const value = whereSet(target, plainKey(key));
  return value === undefined && key === "length" ? overloadFor("len", target)?.(target) : value;
}

/** The copy serves until a candidate changes. An object in it is chosen too, so that changes to it get through. */
function getFromChosen(chosen: object, key: unknown): unknown {
  if (!isStale(chosen)) {
    const part = Array.isArray(chosen) ? getFromArray(chosen, key) : whereSet(chosen, plainKey(key));
    if (!isObject(part) || isOverloaded(part) || Unsettled.is(part)) return part;
  }
  const partOf = (item: unknown): unknown => getProperty(item, key);
  // A getter or an index may be valid only for the candidate that was chosen.
  const isData = (item: object): boolean =>
    !isObject(key) && !listOf(item) && "value" in (lookUp(item, plainKey(key))?.property ?? {});
  return candidatesOf(chosen).every(isData) ? choosePart(chosen, partOf) : onEachCandidate(chosen, partOf);
}

/** A property that was set on some paths only is the inherited one on the others, or else undefined. */
function whereSet(target: object, key: PropertyKey): unknown {
  const value = readProperty(target, key);
  if (!isSometimesSet(value)) return value;
  const parent = Object.getPrototypeOf(target) as object | null;
  if (!parent || !(key in parent))
    return new PartlyDefined(`.${String(key)}`, value.isPresent, value.value, undefined);
  return branch(
    value.isPresent,
    () => value.value,
    () => getProperty(parent, key),
  );
}

export function readProperty(target: object, key: PropertyKey): unknown {
  if (!journal.tracer) return (target as Indexable)[key];
  if (key === "message" && Text.messageOf(target)) return Text.messageOf(target);
  const found = lookUp(target, key);
  if (found?.holder !== target && !(found && isFixed(found.holder, key)))
    guardSearch(target, key, found?.holder);
  if (!found) {
    const value = (target as Indexable)[key];
    if (!journal.isOutside(target)) return value;
    // Only a proxy has a value and no property.
    const seen = journal.read(value === undefined ? propertySlot(target, key) : getterSlot(target, key));
    return seen === ABSENT ? undefined : seen;
  }
  const { holder, property } = found;
  if (!("value" in property)) {
    // A converted getter reports its own reads, and so do Weft's.
    const { get } = property;
    const reports = !get || factsOf(get).kind === "converted" || isAllowed(holder);
    const value = (target as Indexable)[key];
    if (reports || !journal.isOutside(target) || (isReference(value) && !isOverloaded(value))) return value;
    return journal.read(getterSlot(target, key));
  }
  const value: unknown = property.value;
  // Nobody swaps the language's methods or Weft's, and a guard for each would slow every call.
  const isMethod =
    typeof value === "function" &&
    !property.enumerable &&
    (factsOf(value).kind === "native" || isAllowed(holder));
  const isConstant = !property.writable && !property.configurable;
  if (isMethod || isConstant || !journal.isOutside(holder)) return (target as Indexable)[key];
  if (holder !== target && journal.isOutside(target)) journal.read(propertySlot(target, key));
  return journal.read(propertySlot(holder, key));
}

/** Whether it is one of the language's prototypes or of Weft's, which nobody swaps. */
function isFixed(holder: object, key: PropertyKey): boolean {
  const type: unknown = Object.getOwnPropertyDescriptor(holder, "constructor")?.value;
  return (
    key !== "__proto__" &&
    (isAllowed(holder) || (typeof type === "function" && factsOf(type).kind === "native"))
  );
}

/** Guards the way to an inherited property, or to none: the prototypes, and that those passed have no such key. */
function guardSearch(target: object, key: PropertyKey, holder: object | undefined): void {
  if (Array.isArray(target) || ArrayBuffer.isView(target)) return;
  guardPrototypes(target);
  for (const passed of prototypesOf(target)) {
    if (passed === holder || isFixed(passed, key)) return;
    journal.read(propertySlot(passed, key));
  }
}

function lookUp(
  target: object,
  key: PropertyKey,
): { holder: object; property: PropertyDescriptor } | undefined {
  for (let holder: object | null = target; holder; holder = Object.getPrototypeOf(holder) as object | null) {
    const property = Object.getOwnPropertyDescriptor(holder, key);
    if (property) return { holder, property };
  }
  return undefined;
}

function getterSlot(owner: object, key: PropertyKey): Slot {
  return slotOf(owner, `get ${String(key)}`, () => ({
    name: `.${String(key)}`,
    owner,
    exact: key === "length" || key === "size",
    get: () => (owner as Indexable)[key],
    set() {},
  }));
}

export function setProperty<Value>(target: unknown, key: unknown, value: Value): Value {
  if (!isReference(target)) (target as Indexable)[key as PropertyKey] = value;
  else if (Unsettled.is(target)) setProperty(target.settle(), key, value);
  else if (isChosen(target)) onEachCandidate(target, (item) => void setProperty(item, key, value));
  else if (Array.isArray(target)) setInArray(target, key, value);
  else {
    const overload = overloadFor("set", target);
    if (overload) overload(target, settle(key), settle(value));
    else writeProperty(target, plainKey(key), value);
  }
  return value;
}

export function writeProperty(target: object, key: PropertyKey, value: unknown): void {
  beforeChanging(target);
  const found = journal.isRecording ? lookUp(target, key) : undefined;
  if (journal.isRecording && (!found || found.property.writable)) {
    journal.write(propertySlot(target, key), value);
    return;
  }
  const setter = found?.property.set;
  if (setter && factsOf(setter).kind !== "converted" && !isAllowed(found.holder)) {
    changeIrreversibly(
      `Setting .${String(key)}, whose setter is not converted,`,
      target,
      "Return the value, and set it outside the compiled function.",
    );
  }
  (target as Indexable)[key] = value;
}

export function deleteProperty(given: unknown, rawKey: unknown): boolean {
  const target = settle(given);
  const key = target === undefined || target === null ? (rawKey as PropertyKey) : plainKey(rawKey);
  if (isReference(target) && journal.isRecording) {
    if (Array.isArray(target)) changeArray(target, "delete");
    else if (Object.getOwnPropertyDescriptor(target, key)?.configurable) {
      beforeChanging(target);
      journal.write(propertySlot(target, key), ABSENT);
      return true;
    }
  }
  // eslint-disable-next-line @typescript-eslint/no-dynamic-delete -- This is the user's own `delete`.
  return delete (target as Indexable)[key];
}

/** `key in target` */
export function hasProperty(rawKey: unknown, given: unknown): unknown {
  const target = settle(given);
  if (!isReference(target)) return (rawKey as PropertyKey) in (target as object);
  const key = plainKey(rawKey);
  if (!journal.isRecording) return key in target;
  guardKeys(target);
  requireKeysSettled(target, key);
  if (!Object.hasOwn(target, key)) guardSearch(target, key, lookUp(target, key)?.holder);
  const own: unknown = Object.getOwnPropertyDescriptor(target, key)?.value;
  if (!isSometimesSet(own)) return key in target;
  return key in ((Object.getPrototypeOf(target) ?? Object.create(null)) as object) || own.isPresent;
}

/** `Object.hasOwn(target, key)`, in a trace. */
export function hasOwnProperty(target: object, rawKey: unknown): unknown {
  const key = plainKey(rawKey);
  guardKeys(target);
  requireKeysSettled(target, key);
  const property = Object.getOwnPropertyDescriptor(target, key);
  const own: unknown = property?.value;
  return isSometimesSet(own) ? own.isPresent : property !== undefined;
}

function isSometimesSet(value: unknown): value is OneSided {
  return Unsettled.is(value) && value instanceof OneSided && value.otherwise === ABSENT;
}

/** What `for…in` visits. */
export function* keysOf(given: unknown): Generator<string, void, void> {
  const object = settle(given);
  if (isObject(object) && journal.isRecording) {
    if (isOverloaded(object)) {
      throw refusal(
        "`for…in` cannot run over a tensor or a pipeline value.",
        "Use for…of, or count up to its length.",
      );
    }
    guardKeys(object, { isListing: true });
    requireKeysSettled(object);
  }
  for (const key in object as object) yield key;
}
