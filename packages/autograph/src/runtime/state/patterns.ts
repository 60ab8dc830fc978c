// Destructuring stays JavaScript's own. What it takes apart is a view, whose reads are those of staged code.
import { journal, listOf, settle, Unsettled } from "@weft/core/internal";
import { mayBeUndefined } from "../calls/defaults.ts";
import { branch, onEachSide } from "../control/conditions.ts";
import { iterableOf, sequenceOf } from "../control/iteration.ts";
import { isObject, isOverloaded, isSymbolic } from "../dispatch.ts";
import { binary } from "../operators.ts";
import { guardKeys } from "./exposure.ts";
import { getProperty } from "./properties.ts";

/** The shape of a pattern: the patterns nested in it, by position or by key. */
export type Pattern =
  | { readonly items: readonly (Pattern | undefined)[]; readonly hasRest?: boolean }
  | {
      readonly keys: Readonly<Record<string, Pattern>>;
      readonly hasRest?: boolean;
      readonly hasHiddenDefault?: boolean;
    }
  /** A target with a default, which JavaScript would not use for a value that is undefined only on some paths. */
  | { readonly byDefault: (() => unknown) | null };

function withDefault(value: unknown, byDefault: (() => unknown) | null): unknown {
  if (!mayBeUndefined(value)) return value;
  if (!byDefault) return value.settle();
  return onEachSide(value, (side) => (side === undefined ? byDefault() : withDefault(side, byDefault)));
}

export function viewFor(given: unknown, pattern: Pattern | undefined): unknown {
  if (!pattern) return given;
  if ("byDefault" in pattern) return withDefault(given, pattern.byDefault);
  const value = Unsettled.is(given) ? settle(given) : given;
  if (!isObject(value) || (!journal.isRecording && !isOverloaded(value) && !listOf(value))) return value;
  if ("items" in pattern) return itemsFor(value, pattern.items, pattern.hasRest ?? false);
  if (pattern.hasRest) guardKeys(value, { isListing: true });
  return new Proxy(
    {},
    {
      get: (_, key) => {
        const isNested = typeof key === "string" && Object.hasOwn(pattern.keys, key);
        const otherwise = pattern.hasHiddenDefault ? { byDefault: null } : undefined;
        return viewFor(getProperty(value, key), isNested ? pattern.keys[key] : otherwise);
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
    if (!isSymbolic(length)) {
      return viewEach(
        nested.slice(0, length as number).map((_, at) => sequence.item(at)),
        nested,
      );
    }
    const itemAt = (at: number): unknown =>
      branch(
        binary("<", at, length),
        () => sequence.item(at),
        () => undefined,
      );
    return viewEach(
      nested.map((_, at) => itemAt(at)),
      nested,
    );
  }
  const items = iterableOf(value);
  return nested.some(Boolean) ? viewEach(items, nested) : items;
}

function* viewEach(items: Iterable<unknown>, nested: readonly (Pattern | undefined)[]): Generator<unknown> {
  let at = 0;
  for (const item of items) yield viewFor(item, nested[at++]);
}
