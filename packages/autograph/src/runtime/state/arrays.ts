// Arrays in staged code. One keeps its identity throughout. While its length is plain it holds its own items, and
// after that the journal keeps a run-time list for it.
import {
  contentsSlot,
  IndexError,
  journal,
  type List,
  listOf,
  OneSided,
  requireNotStale,
  settle,
} from "@weft/core/internal";
import { branch, failUnless, logical } from "../control/conditions.ts";
import { forEach } from "../control/for-each.ts";
import { itemsOfSequence, Positions } from "../control/iteration.ts";
import { recording } from "../control/loops.ts";
import { isObject, isSymbolic, plainIfKnown, requiredOverload } from "../dispatch.ts";
import { binary } from "../operators.ts";
import { refusal, requireFeature } from "../refusals.ts";
import { beforeChanging } from "./aliases.ts";
import { choose } from "./choices.ts";
import { exposeShallowly } from "./exposure.ts";
import { isLeaf } from "./layout.ts";
import { plainKey, readProperty, writeProperty } from "./properties.ts";

/** Up to this length, an array that is written at a symbolic index keeps its items apart. */
const MAX_SEPARATE_ITEMS = 8;
/** The longest array of objects, or of mixed things, from which a symbolic index can choose. */
const MAX_CHOICES = 128;

function isIndex(key: unknown): boolean {
  return typeof key === "number" || (typeof key === "string" && /^(?:0|[1-9]\d*)$/.test(key));
}

/** A key for an array: a plain one if it is known, or else the symbolic position. */
function keyOf(given: unknown): unknown {
  if (!isObject(given) && typeof given !== "function") return given;
  const key = plainIfKnown(settle(given));
  return isSymbolic(key) ? key : plainKey(key);
}

export function getFromArray(array: unknown[], given: unknown): unknown {
  const key = keyOf(given);
  if (key === "length") return lengthOf(array);
  if (isIndex(key) || isObject(key)) return itemAt(array, typeof key === "string" ? Number(key) : key);
  return readProperty(array, plainKey(key));
}

function listIn(array: unknown[]): List | undefined {
  requireNotStale(array);
  if (journal.isRecording) {
    journal.watchesElements(array);
    contentsSlot(array).check();
  }
  return listOf(array);
}

function readPlain(array: unknown[], key: number | "length"): unknown {
  return journal.watchesElements(array) ? readProperty(array, key) : array[key];
}

export function lengthOf(array: unknown[]): unknown {
  return listIn(array)?.length ?? readPlain(array, "length");
}

export function itemAt(array: unknown[], position: unknown): unknown {
  const list = listIn(array);
  if (list) return list.item(position);
  if (!isObject(position)) return readPlain(array, position as number);
  const items = Array.from(itemsOf(array));
  if (items.length > 0 && items.every(isGatherable)) {
    return requiredOverload("list", position)(position, items).item(position);
  }
  requireChoosable(items, position);
  return choose(position, items);
}

/** A loop that could as well unroll does not stack tensors only to pick one at a time. */
function isGatherable(item: unknown): boolean {
  return isLeaf(item) && typeof item !== "string" && !(recording.isOptional && isObject(item));
}

function requireChoosable(items: readonly unknown[], position: unknown): void {
  if (
    items.length > MAX_CHOICES ||
    recording.isOptional ||
    items.some((item) => typeof item === "function")
  ) {
    throw refusal(
      "An index that is known only at run time cannot choose from this array.",
      "Make the index a plain number, or keep only numbers in the array.",
    );
  }
  let isValid = binary("===", binary("%", position, 1), 0);
  isValid = logical("&&", isValid, () => binary(">=", position, 0));
  isValid = logical("&&", isValid, () => binary("<", position, items.length));
  failUnless(
    isValid,
    () =>
      new IndexError(`An index is out of range for an array of ${items.length} items.`, {
        fix: "Test it first.",
      }),
  );
}

/** All the items, for code that needs to know how many there are. */
export function itemsOf(array: unknown[]): unknown[] {
  const list = listIn(array);
  if (list) return itemsOfSequence(list);
  if (journal.isRecording) exposeShallowly(array);
  return array;
}

/** Makes an array ready to be changed in place, by something that needs its length to be plain. */
export function changeArray(array: unknown[], what: string): void {
  beforeChanging(array);
  if (journal.isRecording) journal.edit(array);
  const list = listIn(array);
  if (!list) return;
  if (isSymbolic(plainIfKnown(list.length))) {
    throw refusal(
      `\`${what}\` cannot change an array whose length is known only at run time.`,
      "Use push, pop, shift, unshift or an index, or make a new array with slice, filter or map.",
    );
  }
  contentsSlot(array).set(itemsOfSequence(list));
}

/** Changes an array as a list if it is one, or else with `plainly`. */
function change<Result>(array: unknown[], asList: (list: List) => Result, plainly: () => Result): Result {
  beforeChanging(array);
  if (journal.isRecording) journal.edit(array);
  const list = listIn(array);
  return list ? asList(list) : plainly();
}

/** A list that can hold anything must know that an item may be missing. */
function asItem(value: unknown): unknown {
  return journal.tracer?.listsHoldAnything && value instanceof OneSided ? value : settle(value);
}

function setList(array: unknown[], list: List): void {
  journal.write(contentsSlot(array), list);
}

export function setInArray(array: unknown[], given: unknown, value: unknown): void {
  const key = keyOf(given);
  if (key === "length") {
    if (value === 0 && listOf(array)) journal.write(contentsSlot(array), []);
    const length = plainIfKnown(settle(value));
    if (isSymbolic(length) || isSymbolic(plainIfKnown(listOf(array)?.length))) return shorten(array, length);
    changeArray(array, "length =");
    array.length = length as number;
  } else if (!isIndex(key) && !isObject(key)) writeProperty(array, plainKey(key), value);
  else {
    const position = typeof key === "string" ? Number(key) : key;
    change(
      array,
      (list) => setInList(array, list, position, asItem(value)),
      () =>
        isObject(position) ? setAtSymbolic(array, position, value) : void (array[position as number] = value),
    );
  }
}

/** `array.length = length`, where either length is known only at run time. */
function shorten(array: unknown[], length: unknown): void {
  const isValid = logical("&&", binary(">=", length, 0), () => binary("===", binary("%", length, 1), 0));
  branch(
    isValid,
    () => undefined,
    () => {
      throw new RangeError("Invalid array length");
    },
  );
  const surplus = binary("-", lengthOf(array), length);
  failUnless(
    binary(">=", surplus, 0),
    () =>
      new IndexError(
        "A length that is known only at run time can shorten an array, but not add holes to it.",
        {
          fix: "Push the items that it should have.",
        },
      ),
  );
  forEach(new Positions(surplus, surplus), () => void remove(array, "last"));
}

function setInList(array: unknown[], list: List, position: unknown, value: unknown): void {
  const replace = (): void => setList(array, list.with(position, value));
  if (!isSymbolic(list.length) && isObject(position)) replace();
  else branch(binary("===", position, list.length), () => setList(array, list.append(value)), replace);
}

function setAtSymbolic(array: unknown[], position: object, value: unknown): void {
  const items = Array.from(array);
  if (items.length === 0) {
    failUnless(
      binary("===", position, 0),
      () => new IndexError("An index is out of range for an empty array."),
    );
    array.push(value);
  } else if (items.length > MAX_SEPARATE_ITEMS && items.every(isGatherable) && !recording.isOptional) {
    requireFeature("lists", "Writing to an array at a symbolic index");
    setList(array, requiredOverload("list", position)(position, items).with(position, asItem(value)));
  } else {
    requireChoosable(items, position);
    items.forEach((item, at) => {
      array[at] = branch(
        binary("===", position, at),
        () => value,
        () => item,
      );
    });
  }
}

/** `array.push(...items)`, without its result: for an outside array, that would have to be guarded. */
export function push(array: unknown[], items: readonly unknown[]): void {
  beforeChanging(array);
  const target = journal.tailOf(array);
  change(
    target,
    (list) =>
      setList(
        target,
        items.reduce<List>((longer, item) => longer.append(asItem(item)), list),
      ),
    () => void Reflect.apply(Array.prototype.push, target, items),
  );
}

export function unshift(array: unknown[], items: readonly unknown[]): void {
  change(
    array,
    (list) =>
      setList(
        array,
        items.reduceRight<List>((longer, item) => longer.prepend(asItem(item)), list),
      ),
    () => void Reflect.apply(Array.prototype.unshift, array, items),
  );
}

export function remove(array: unknown[], end: "first" | "last"): unknown {
  const take = (list: List): unknown => {
    const item = list.item(end === "first" ? 0 : binary("-", list.length, 1));
    setList(array, end === "first" ? list.dropFirst() : list.dropLast());
    return item;
  };
  return change(
    array,
    (list) =>
      branch(
        binary(">", list.length, 0),
        () => take(list),
        () => undefined,
      ),
    () => (end === "first" ? Array.prototype.shift : Array.prototype.pop).call(array) as unknown,
  );
}
