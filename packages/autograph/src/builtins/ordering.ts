// Python's `<`, and the builtins that rest on it: `min`, `max` and `sorted`.
import { describe, journal, listOf, settle, UNUSED } from "@weft/core/internal";
import { itemAt } from "../runtime/state/arrays.ts";
import { branch, logical, plainTruth, truth } from "../runtime/control/conditions.ts";
import { isOverloaded, isSymbolic, overloadFor, requiredOverload } from "../runtime/dispatch.ts";
import { binary } from "../runtime/operators.ts";
import { failure, isRecord, operand, readFunction, readOptions, wrongType } from "./arguments.ts";
import { map } from "./iterators.ts";
import { Cell, collect, each, streamOf } from "./stream.ts";

type Key<Item> = ((item: Item) => unknown) | null;

function isNumeric(value: unknown): boolean {
  return typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
}

function isLess(left: unknown, right: unknown): unknown {
  const [a, b] = [settle(left), settle(right)];
  if (isNumeric(a) && isNumeric(b)) return (a as number) < (b as number);
  if (typeof a === "string" && typeof b === "string") return isLessText(a, b);
  if (Array.isArray(a) && Array.isArray(b) && !listOf(a) && !listOf(b))
    return isLessFrom(collect(a), collect(b), 0);
  if (a instanceof Date && b instanceof Date) return a < b;
  if ([a, b].every((value) => isNumeric(value) || isOverloaded(value))) return truth(binary("<", a, b));
  throw failure(
    TypeError,
    `There is no order between ${describe(a)} and ${describe(b)}.`,
    "Give a key that maps each item to a number, a string or an array of them.",
  );
}

/** By code points. JavaScript's `<` goes by UTF-16 units, which puts an emoji before "\uffff". */
function isLessText(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) < (b.codePointAt(at) ?? -1);
}

/** The first items that differ decide. Equal ones need have no order. */
function isLessFrom(a: readonly unknown[], b: readonly unknown[], from: number): unknown {
  let at = from;
  while (at < a.length && at < b.length && a[at] === b[at]) at++;
  if (at === a.length || at === b.length) return a.length < b.length;
  return logical("||", isLess(a[at], b[at]), () =>
    branch(
      isLess(b[at], a[at]),
      () => false,
      () => isLessFrom(a, b, at + 1),
    ),
  );
}

function readKey(builtin: string, key: unknown): ((item: unknown) => unknown) | undefined {
  return key === undefined || key === null ? undefined : readFunction(builtin, key);
}

function extreme(builtin: "min" | "max", args: unknown[]): unknown {
  const given = args.length > 1 && isRecord(args.at(-1)) ? args.pop() : undefined;
  const options = readOptions(builtin, given, ["key", "default"]);
  const key = readKey(builtin, options.key);
  if (args.length === 0) throw wrongType(builtin, "an iterable, or several values", undefined);
  if (args.length > 1 && "default" in options) {
    throw failure(TypeError, `${builtin}() takes a default only with one iterable.`, "Leave it out.");
  }
  const iterable = args.length === 1 ? args[0] : journal.created(args);
  const value = operand(iterable);
  const overloaded = overloadFor(builtin, value)?.(value, { ...options, key });
  if (overloaded !== undefined) return overloaded;

  const stream = streamOf(builtin, iterable);
  const search = (first: unknown): unknown => {
    const [best, bestKey] = [new Cell(first), new Cell(key ? key(first) : UNUSED)];
    each(stream, (item) => {
      const [held, rival] = key ? [bestKey.get(), key(item)] : [best.get(), item];
      const replace = (): void => {
        best.set(item);
        if (key) bestKey.set(rival);
      };
      branch(builtin === "min" ? isLess(rival, held) : isLess(held, rival), replace, () => undefined);
    });
    return best.get();
  };
  const end = (): unknown => {
    if ("default" in options) return options.default;
    throw failure(RangeError, `${builtin}() got no items.`, "Give it { default } for that case.");
  };
  return stream.pull({ item: search, end });
}

export interface Extreme {
  <Item, Default = never>(
    iterable: Iterable<Item>,
    options?: { readonly key?: Key<Item>; readonly default?: Default },
  ): Item | Default;
  (first: number, second: number, ...others: number[]): number;
  <Item>(...args: [Item, Item, ...Item[], { readonly key?: Key<Item> }]): Item;
  <Item>(first: Item, second: Item, ...others: Item[]): Item;
}

/** The first of the least items of one iterable, or of several values. */
export const min = function min(...args: unknown[]): unknown {
  return extreme("min", args);
} as Extreme;

/** The first of the greatest items of one iterable, or of several values. */
export const max = function max(...args: unknown[]): unknown {
  return extreme("max", args);
} as Extreme;

/** The items in order: a tensor for a tensor, else a new array. Equal items keep their order, also in reverse. */
export function sorted<Items extends number & Iterable<unknown>>(
  iterable: Items,
  options?: { readonly key?: Key<Items>; readonly reverse?: boolean },
): Items;
export function sorted<Item>(
  iterable: Iterable<Item>,
  options?: { readonly key?: Key<Item>; readonly reverse?: boolean },
): Item[];
export function sorted(iterable: unknown, given?: unknown): unknown {
  const read = readOptions("sorted", given, ["key", "reverse"]);
  const key = readKey("sorted", read.key);
  const inOrder = (reverse: boolean) => (): unknown => sort(iterable, { key, reverse });
  return branch(read.reverse, inOrder(true), inOrder(false));
}

function sort(iterable: unknown, { key, reverse }: { key?: Key<unknown>; reverse: boolean }): unknown {
  let items: unknown[] = [];
  const positions = (): unknown => {
    items = collect(streamOf("sorted", iterable));
    return orderOf(key ? collect(map(key, items)) : items, reverse);
  };
  const value = operand(iterable);
  const overloaded = overloadFor("sorted", value)?.(value, { key: key ?? undefined, reverse, positions });
  if (overloaded !== undefined) return overloaded;
  const order = positions() as Iterable<number>;
  return collect(map((at) => (journal.isRecording ? itemAt(items, at) : items[at]), order));
}

function orderOf(keys: unknown[], reverse: boolean): unknown {
  const subject = listOf(keys)?.subject ?? keys.flat(Infinity).map(settle).find(isSymbolic);
  if (subject !== undefined) return requiredOverload("order", subject)(listOf(keys) ?? keys, reverse);
  const isBefore = (a: number, b: number): boolean =>
    plainTruth(reverse ? precedes(keys[b], keys[a]) : precedes(keys[a], keys[b]));
  return journal.created([...keys.keys()].sort((a, b) => (isBefore(a, b) ? -1 : Number(isBefore(b, a)))));
}

/** Python leaves NaN wherever its sort happens to. Here it is the greatest, as it is for tensors. */
function precedes(a: unknown, b: unknown): unknown {
  return isLess(a, b) || (plainTruth(binary("!==", b, b)) && binary("===", a, a));
}
