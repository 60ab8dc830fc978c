// Destructuring stays JavaScript's own. What it takes apart is a view, whose reads are those of staged code.
import { journal, listOf, settle, Unsettled } from "@weft/core";
import { iterableOf, sequenceOf } from "../control/iteration.ts";
import { isObject, isOverloaded, isSymbolic } from "../dispatch.ts";
import { guardKeys } from "./exposure.ts";
import { getProperty } from "./properties.ts";

/** The shape of a pattern: the patterns nested in it, by position or by key. */
export type Pattern =
  | { readonly items: readonly (Pattern | undefined)[]; readonly hasRest?: boolean }
  | { readonly keys: Readonly<Record<string, Pattern>>; readonly hasRest?: boolean };

export function viewFor(given: unknown, pattern: Pattern | undefined): unknown {
  if (!pattern) return given;
  const value = Unsettled.is(given) ? settle(given) : given;
  if (!isObject(value) || (!journal.isRecording && !isOverloaded(value) && !listOf(value))) return value;
  if ("items" in pattern) return itemsFor(value, pattern.items, pattern.hasRest ?? false);
  if (pattern.hasRest) guardKeys(value, { isListing: true });
  return new Proxy(
    {},
    {
      get: (_, key) => {
        const isNested = typeof key === "string" && Object.hasOwn(pattern.keys, key);
        return viewFor(getProperty(value, key), isNested ? pattern.keys[key] : undefined);
      },
      ownKeys: () => Reflect.ownKeys(value),
      getOwnPropertyDescriptor: (_, key) => {
        const property = Reflect.getOwnPropertyDescriptor(value, key);
        return property && { enumerable: property.enumerable, configurable: true };
      },
    },
  );
}

function itemsFor(
  value: object,
  nested: readonly (Pattern | undefined)[],
  hasRest: boolean,
): Iterable<unknown> {
  const sequence = hasRest ? undefined : sequenceOf(value);
  if (sequence) {
    const { length } = sequence;
    const wanted = isSymbolic(length) ? nested : nested.slice(0, length as number);
    return wanted.map((pattern, at) => viewFor(sequence.item(at), pattern));
  }
  const items = iterableOf(value);
  return nested.some(Boolean) ? viewEach(items, nested) : items;
}

function* viewEach(items: Iterable<unknown>, nested: readonly (Pattern | undefined)[]): Generator<unknown> {
  let at = 0;
  for (const item of items) yield viewFor(item, nested[at++]);
}
