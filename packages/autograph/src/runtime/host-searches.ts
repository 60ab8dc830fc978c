// Native searches in host code. `filter` would take any tensor for true, and `includes` would find no number in
// one, so the guards pass their arguments through here.
import { staging, Unsettled } from "@weft/core/internal";
import { plainTruth } from "./control/conditions.ts";
import { isOverloaded, overloadFor, plainIfKnown } from "./dispatch.ts";
const { mayBeOverloaded } = staging;

/** As they were before any converted file could replace them. */
export const SEARCHES = { includes: Array.prototype.includes, indexOf: Array.prototype.indexOf };

/** A value that a native function is going to test: as it is, unless its class has a truth of its own. */
export function asCondition(value: unknown): unknown {
  if (!mayBeOverloaded(value)) return value;
  return Unsettled.is(value) || overloadFor("truth", value) ? plainTruth(value) : value;
}

/** Whether `test` needs no more than to have its results go through `asCondition`. */
export function isOrdinaryTest(collection: unknown, test: unknown): boolean {
  return typeof test === "function" && test !== Boolean && isIndexed(collection);
}

function isIndexed(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

/** The callback for `filter` and its like. Other classes' methods of those names get it as it is. */
export function withPlainTruth(collection: unknown, test: unknown): unknown {
  if (typeof test !== "function" || !isIndexed(collection)) return test;
  if (test === Boolean) return (item: unknown) => plainTruth(item);
  return function (this: unknown, item: unknown, at: number, all: unknown): unknown {
    return asCondition(Reflect.apply(test, this, [item, at, all]));
  };
}

/**
 * What a search by identity must look for to find `wanted` as `===` would, where a number meets a scalar. Among
 * themselves tensors keep their identity, since a list of variables is searched for one of them.
 */
export function findable(collection: unknown, wanted: unknown, method: string): unknown {
  if (typeof wanted === "number") {
    if (!Array.isArray(collection)) return wanted;
    return firstEqual(collection, wanted, method === "lastIndexOf");
  }
  if (!mayBeOverloaded(wanted) || !isOverloaded(wanted)) return wanted;
  const isKeyed = collection instanceof Map || collection instanceof Set;
  if (!isKeyed && !isIndexed(collection)) return wanted;
  if (isKeyed && collection.has(wanted)) return wanted;
  const keys = isKeyed ? [...collection.keys()] : Array.from(collection);
  return keys.includes(wanted) || !keys.some((key) => typeof key === "number")
    ? wanted
    : plainIfKnown(wanted);
}

function firstEqual(items: readonly unknown[], wanted: number, backwards: boolean): unknown {
  for (let count = 0; count < items.length; count++) {
    const item = items[backwards ? items.length - 1 - count : count];
    if (item === wanted || (mayBeOverloaded(item) && plainIfKnown(item) === wanted)) return item;
  }
  return wanted;
}
