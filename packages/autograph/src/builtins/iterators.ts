// `enumerate`, `zip`, `map`, `filter` and `next`.
import { journal, UNUSED } from "@weft/core/internal";
import { branch } from "../runtime/control/conditions.ts";
import { overloadFor } from "../runtime/dispatch.ts";
import { binary } from "../runtime/operators.ts";
import {
  failure,
  isRecord,
  operand,
  readFunction,
  readInteger,
  readOptions,
  readParameter,
  wrongType,
} from "./arguments.ts";
import { callJavaScript } from "./globals.ts";
import {
  Cell,
  each,
  type Extent,
  isIterator,
  iteratorStream,
  type Pull,
  Stream,
  streamOf,
} from "./stream.ts";
import { isTruthy } from "./truth.ts";

type Iterables<Items extends readonly unknown[]> = { [At in keyof Items]: Iterable<Items[At]> };

class Mapped extends Stream {
  readonly #source: Stream;
  readonly #change: (item: unknown, by: Pull["by"]) => unknown;

  constructor(source: Stream, change: (item: unknown, by: Pull["by"]) => unknown) {
    super();
    this.#source = source;
    this.#change = change;
  }

  pull(step: Pull): unknown {
    return this.#source.pull({ ...step, item: (item) => step.item(this.#change(item, step.by)) });
  }

  extent(): Extent {
    return this.#source.extent();
  }
}

class Zipped extends Stream {
  readonly #sources: readonly Stream[];
  readonly #isStrict: boolean;
  /** Whether a source is a stream of the caller's, who can tell how far it was pulled. */
  readonly #isShared: boolean;

  constructor(builtin: string, iterables: readonly unknown[], isStrict: boolean) {
    super();
    this.#sources = iterables.map((iterable) => streamOf(builtin, iterable));
    this.#isStrict = isStrict;
    this.#isShared = iterables.length > 1 && iterables.some((iterable) => iterable instanceof Stream);
  }

  pull(step: Pull): unknown {
    const sources = this.#sources;
    const gather = (items: readonly unknown[]): unknown => {
      if (items.length === sources.length) return step.item(journal.created([...items]));
      const end = (): unknown => (this.#isStrict ? this.#endStrictly(items.length, step) : step.end());
      return sources[items.length].pull({ ...step, item: (item) => gather([...items, item]), end });
    };
    return sources.length === 0 ? step.end() : gather([]);
  }

  #endStrictly(ended: number, step: Pull): unknown {
    const differ = (at: number, how: string): never => {
      throw failure(
        RangeError,
        `zip() argument ${at + 1} is ${how} than argument 1.`,
        "Leave out `strict`, or make them alike.",
      );
    };
    if (ended > 0) differ(ended, "shorter");
    this.#sources.forEach((source, at) => {
      if (at > 0) source.pull({ by: step.by, item: () => differ(at, "longer"), end: () => undefined });
    });
    return step.end();
  }

  extent(): Extent {
    const extents = this.#sources.map((source) => source.extent());
    const counts = extents.map(({ remaining }) => remaining);
    const source =
      (["iterator", "collection"] as const).find((kind) =>
        extents.some((extent) => extent.source === kind),
      ) ?? (extents.length === 0 ? "collection" : "sequence");
    // The step that finds the end pulls the earlier sources once more. Counting skips it, so none may notice.
    const isEven =
      counts.every((count) => count === counts[0]) && new Set(this.#sources).size === counts.length;
    const isCounted = !counts.includes(undefined) && (isEven || !(this.#isStrict || this.#isShared));
    return {
      source,
      subject: extents.find(({ subject }) => subject !== undefined)?.subject,
      remaining: isCounted ? callJavaScript("Math.min", counts.length === 0 ? [0] : counts) : undefined,
    };
  }
}

class Filtered extends Stream {
  readonly #source: Stream;
  readonly #keeps: (item: unknown) => unknown;

  constructor(source: Stream, keeps: (item: unknown) => unknown) {
    super();
    this.#source = source;
    this.#keeps = keeps;
  }

  pull(step: Pull): unknown {
    const [isFound, found] = [new Cell(false), new Cell(UNUSED)];
    const keep = (item: unknown): boolean => {
      isFound.set(true);
      found.set(item);
      return true;
    };
    each(this.#source, (item) =>
      branch(
        isTruthy(this.#keeps(item)),
        () => keep(item),
        () => false,
      ),
    );
    return branch(
      isFound.get(),
      () => step.item(found.get()),
      () => step.end(),
    );
  }

  extent(): Extent {
    return { ...this.#source.extent(), remaining: undefined };
  }
}

/** The overload that all the iterables have, if they agree on one. */
function agreedOverload<Name extends "zip" | "map">(
  name: Name,
  iterables: readonly unknown[],
): ReturnType<typeof overloadFor<Name>> {
  const [first, ...others] = iterables.map((iterable) => overloadFor(name, iterable));
  return others.every((other) => other === first) ? first : undefined;
}

/** Pairs each item with its position, which counts from `start`. */
export function enumerate<Item>(
  iterable: Iterable<Item>,
  start?: number | { readonly start?: number },
): IterableIterator<[number, Item]>;
export function enumerate(iterable: unknown, start?: unknown): unknown {
  const first = readInteger("enumerate", readParameter("enumerate", start, "start") ?? 0);
  const value = operand(iterable);
  const overloaded = overloadFor("enumerate", value)?.(value, first);
  if (overloaded !== undefined) return overloaded;
  const count = new Cell(first);
  return new Mapped(streamOf("enumerate", iterable), (item, by) => {
    const position = count.get(by);
    count.set(binary("+", position, 1), by);
    return journal.created([position, item]);
  });
}

/** Takes an item of each iterable at a time, until one ends. With `strict`, all must end together. */
export function zip<Items extends unknown[]>(...iterables: Iterables<Items>): IterableIterator<Items>;
export function zip<Items extends unknown[]>(
  ...args: [...Iterables<Items>, { readonly strict?: boolean }]
): IterableIterator<Items>;
export function zip(...args: unknown[]): unknown {
  const options = args.length > 1 && isRecord(args.at(-1)) ? args.pop() : undefined;
  const strict = Boolean(readOptions("zip", options, ["strict"]).strict);
  const values = args.map(operand);
  return agreedOverload("zip", values)?.(values, { strict }) ?? new Zipped("zip", args, strict);
}

/** Calls a function with an item of each iterable at a time, when its result is asked for. */
export function map<Items extends unknown[], Result>(
  fn: (...items: Items) => Result,
  ...iterables: Iterables<Items>
): IterableIterator<Result>;
export function map(fn: unknown, ...iterables: unknown[]): unknown {
  const call = readFunction("map", fn);
  if (iterables.length === 0) throw wrongType("map", "at least one iterable after the function", undefined);
  const values = iterables.map(operand);
  return (
    agreedOverload("map", values)?.(fn, values) ??
    new Mapped(new Zipped("map", iterables, false), (items) => call(...(items as unknown[])))
  );
}

/** The items for which the predicate is true, or with `null` for one, those that are true themselves. */
export function filter<Item>(
  predicate: ((item: Item) => unknown) | null | undefined,
  iterable: Iterable<Item>,
): IterableIterator<Item>;
export function filter(predicate: unknown, iterable: unknown): unknown {
  const keeps = predicate === null || predicate === undefined ? undefined : readFunction("filter", predicate);
  const value = operand(iterable);
  return (
    overloadFor("filter", value)?.(keeps, value) ??
    new Filtered(streamOf("filter", iterable), keeps ?? ((item) => item))
  );
}

/** An iterator's next item. At its end, that is the default, or without one an error. */
export function next<Item>(iterator: Iterator<Item>): Item;
export function next<Item, Default>(iterator: Iterator<Item>, fallback: Default): Item | Default;
export function next(given: unknown, ...fallback: unknown[]): unknown {
  const iterator = operand(given);
  const overload = overloadFor("next", iterator);
  if (overload) return overload(iterator, ...(fallback.slice(0, 1) as never[]));
  if (!isIterator(iterator)) throw wrongType("next", "an iterator, as map() or a generator gives", given);
  const end = (): unknown => {
    if (fallback.length > 0) return fallback[0];
    throw failure(
      RangeError,
      "StopIteration: next() got an iterator that has ended.",
      "Give it a default as well.",
    );
  };
  return iteratorStream(iterator).pull({ item: (item) => item, end });
}
