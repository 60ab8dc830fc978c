// What the builtins of @weft/autograph mean for a dataset. Those that are lazy give a dataset, and those that
// must read an asynchronous one give a promise.
import { ArgumentError, isRecord, overload } from "@weft/core/internal";
import { Dataset, truthOf } from "./dataset.ts";
import { ADVANCE, StageIterator } from "./iterator.ts";
import { run, type Task, wait } from "./task.ts";

type Any = Dataset<unknown>;

/** The builtins follow Python, where NaN is true and an empty collection is false. */
function isTrueInPython(value: unknown): boolean {
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return (value as ArrayLike<unknown>).length > 0;
  if (value instanceof Map || value instanceof Set) return value.size > 0;
  return isRecord(value) ? Object.keys(value).length > 0 : Number.isNaN(value) || Boolean(value);
}

/** `decisive` if some example's truth is that, without reading further, and else its opposite. */
function* decide(dataset: Any, decisive: boolean): Task<boolean> {
  const iterator = dataset.iterator() as StageIterator<unknown>;
  try {
    for (let next; !(next = yield* wait(iterator[ADVANCE]())).done;) {
      if ((yield* truthOf(next.value, isTrueInPython)) === decisive) return decisive;
    }
    return !decisive;
  } finally {
    iterator.close();
  }
}

function* nextOf(iterator: StageIterator<unknown>, fallback: readonly unknown[]): Task<unknown> {
  const { done, value } = yield* wait(iterator[ADVANCE]());
  if (!done || fallback.length > 0) return done ? fallback[0] : value;
  throw new RangeError(
    "StopIteration: next() got a dataset iterator that has ended.\nGive it a default as well.",
  );
}

function lengthOf({ length }: Any): number {
  if (length !== undefined && length !== Infinity) return length;
  throw new ArgumentError(`len: this dataset ${length ? "never ends" : "has no length until it is read"}.`, {
    fix: "Ask before a filter or a repeat, or count the examples in a loop.",
  });
}

function mapAll(fn: (...examples: unknown[]) => unknown, datasets: Any[]): Any {
  if (datasets.length === 1) return datasets[0].map((example) => fn(example));
  return Dataset.zip(datasets, { strict: false }).map((examples) => fn(...examples));
}

function filterAll(keeps: ((example: unknown) => unknown) | undefined, dataset: Any): Any {
  return dataset.filter((example) => run(truthOf(keeps ? keeps(example) : example, isTrueInPython)));
}

overload("len", Dataset)(lengthOf);
overload("enumerate", Dataset)((dataset: Any, start: number) => dataset.enumerate(start));
overload("zip", Dataset)((datasets: Any[], { strict }) => Dataset.zip(datasets, { strict }));
overload("map", Dataset)(mapAll);
overload("filter", Dataset)(filterAll);
overload("any", Dataset)((dataset: Any) => run(decide(dataset, true)));
overload("all", Dataset)((dataset: Any) => run(decide(dataset, false)));
overload(
  "next",
  Dataset,
)(() => {
  throw new ArgumentError("next: a dataset keeps no place, so it has no next example.", {
    fix: "Make an iterator with dataset.iterator(), and pass that.",
  });
});
overload(
  "next",
  StageIterator,
)((iterator: StageIterator<unknown>, ...fallback: unknown[]) => run(nextOf(iterator, fallback)));
