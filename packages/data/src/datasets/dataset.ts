// A dataset is a recipe: each method checks its arguments and adds a stage, and nothing is read until a loop asks.
import {
  ArgumentError,
  checkChoice,
  checkFlag,
  checkFunction,
  checkInteger,
  checkOptions,
  container,
  describe,
  DTYPES,
  type FormatError,
  isRecord,
  Logger,
  ShapeError,
  wrongValue,
} from "@weft/core/internal";
import { isTensor } from "@weft/tensor";
import { read, type TensorObject } from "@weft/tensor/internal";
import { checkOptionalInteger } from "./arguments.ts";
import { type DatasetIterator, StageIterator } from "./iterator.ts";
import { generatedSource, type DatasetRow, type DatasetRows, rowsSource } from "./in-memory.ts";
import type { Stage } from "./stage.ts";
import { enumerated, repeated, selected, sliced, zipped } from "./stages/arranging.ts";
import { type Batch, batched, type BatchOptions } from "./stages/batch.ts";
import { cached } from "./stages/cache.ts";
import { type ExampleFunction, filtered, forExamples, mapped, withoutInvalid } from "./stages/mapping.ts";
import { prefetched } from "./stages/prefetch.ts";
import { shuffled, type ShuffleOptions } from "./stages/shuffle.ts";
import { run, type Task, wait } from "./task.ts";

/** The options of a dataset's `map`. */
export interface MapOptions {
  /** How many examples to work on at once. The order and the seeds stay as they are. */
  readonly parallel?: number;
  /** Makes each example's seed the same for every iterator. */
  readonly seed?: number;
}

const MOST_PREFETCHED = 65_536;

/** A condition's truth. A tensor is an object, which JavaScript alone would always find true. */
export function* truthOf(given: unknown, ofPlain: (value: unknown) => boolean = Boolean): Task<boolean> {
  const value = yield* wait(given);
  if (!isTensor(value)) return ofPlain(value);
  if (value.shape.every((size) => size === 1))
    return ofPlain((yield* wait(read(value as unknown as TensorObject))).data[0]);
  throw new ShapeError(`A condition must be a scalar, but it is ${describe(value)}.`, {
    fix: "Reduce it with any() or all().",
  });
}

/** For the sources, which alone have stages to make a dataset of. */
export let datasetOf: <Example>(stage: Stage<Example>) => Dataset<Example>;

/** A lazy recipe for examples. Loop over it with `for await`, or with `for` if it never has to wait. */
export class Dataset<Example> implements Iterable<Example>, AsyncIterable<Example> {
  readonly #stage: Stage<Example>;

  static {
    datasetOf = (stage) => new Dataset(stage);
  }

  /** Use `Dataset.from`, or a source such as `csvRows`. */
  private constructor(stage: Stage<Example>) {
    if (typeof (stage as Partial<Stage> | undefined)?.open !== "function") {
      throw new ArgumentError("A Dataset is not made with new.", { fix: "Write Dataset.from(examples)." });
    }
    this.#stage = stage;
  }

  /** The examples of a function, which is called for each epoch and must give the same ones to be resumed. */
  static from<Example>(start: () => Iterable<Example> | AsyncIterable<Example>): Dataset<Example>;
  /** The elements of an array, the rows of a tensor, or the rows of an object of those, side by side. */
  static from<Given extends DatasetRows>(rows: Given): Dataset<DatasetRow<Given>>;
  static from(given: unknown): Dataset<unknown> {
    return new Dataset(
      typeof given === "function" ? generatedSource(given as () => unknown) : rowsSource(given),
    );
  }

  /** An example of each dataset at a time. They must end together, unless `strict` is false. */
  static zip<const Examples extends readonly unknown[]>(
    datasets: { readonly [At in keyof Examples]: Dataset<Examples[At]> },
    options?: { readonly strict?: boolean },
  ): Dataset<Examples> {
    const { strict = true } = checkOptions("zip", options, ["strict"]);
    const given: unknown = datasets;
    if (!Array.isArray(given) || given.length === 0 || !given.every((part) => part instanceof Dataset)) {
      throw new ArgumentError(`zip: expected an array of datasets, but got ${describe(given)}.`);
    }
    const stages = given.map((part) => part.#stage);
    const isStrict = checkFlag("zip", "strict", strict);
    return new Dataset(zipped(stages, isStrict) as Stage as Stage<Examples>);
  }

  /** How many examples it has: Infinity if it never ends, and undefined if only reading it would tell. */
  get length(): number | undefined {
    return this.#stage.length;
  }

  /** Changes each example. The function may be asynchronous, and gets a seed for any random choices. */
  map<Result>(fn: ExampleFunction<Example, Result>, options?: MapOptions): Dataset<Awaited<Result>> {
    checkFunction("map", fn);
    const { parallel, seed } = checkOptions("map", options, ["parallel", "seed"]);
    const stage = mapped(
      this.#stage,
      forExamples(fn),
      checkOptionalInteger("map", "the seed", seed),
    ) as Stage<Awaited<Result>>;
    return new Dataset(parallel === undefined ? stage : prefetched(stage, aheadCount("map", parallel)));
  }

  /** Keeps the examples for which a function gives something true, or a scalar tensor that is. */
  filter(keeps: ExampleFunction<Example, unknown>): Dataset<Example> {
    checkFunction("filter", keeps);
    const test = forExamples(keeps);
    return new Dataset(filtered(this.#stage, (example, context) => run(truthOf(test(example, context)))));
  }

  /** Passes over the examples that fail with a FormatError. Each is reported with the count so far. */
  skipInvalid(report: (error: FormatError, count: number) => void = warnOfSkip): Dataset<Example> {
    checkFunction("skipInvalid", report);
    return new Dataset(withoutInvalid(this.#stage, report));
  }

  /** A new order for each epoch. Without random access, it needs a `buffer`. */
  shuffle(options?: ShuffleOptions): Dataset<Example> {
    const given = checkOptions("shuffle", options, ["buffer", "seed"]);
    const buffer =
      given.buffer === Infinity ? Infinity : checkOptionalInteger("shuffle", "the buffer", given.buffer, 1);
    return new Dataset(
      shuffled(this.#stage, { buffer, seed: checkOptionalInteger("shuffle", "the seed", given.seed) }),
    );
  }

  /** Stacks examples, field by field. Numbers and tensors become tensors, and strings become arrays. */
  batch(size: number, options?: BatchOptions): Dataset<Batch<Example>> {
    const { dropRemainder = false, dtypes = {} } = checkOptions("batch", options, [
      "dropRemainder",
      "dtypes",
    ]);
    checkFlag("batch", "dropRemainder", dropRemainder);
    if (!isRecord(dtypes))
      throw wrongValue("batch", "dtypes", dtypes, 'dtypes by field, as in { label: "int32" }');
    for (const [field, dtype] of Object.entries(dtypes))
      checkChoice("batch", `the dtype of "${field}"`, dtype, DTYPES);
    const stage = batched(this.#stage, checkInteger("batch", "the size", size, 1), { dropRemainder, dtypes });
    return new Dataset(stage as Stage<Batch<Example>>);
  }

  /** Runs through it so many times, or for ever. Each epoch has new shuffles and new seeds. */
  repeat(epochs = Infinity): Dataset<Example> {
    return new Dataset(repeated(this.#stage, countOf("repeat", epochs)));
  }

  /** Every `count`th example, from the one at `index`: the share of one of `count` workers. */
  shard(count: number, index: number): Dataset<Example> {
    const [step, start] = [
      checkInteger("shard", "the count", count, 1),
      checkInteger("shard", "the index", index, 0),
    ];
    if (start >= step)
      throw new ArgumentError(`shard: ${step} shards are numbered 0 to ${step - 1}, not ${start}.`);
    if (this.#stage.seeded === "order") {
      throw new ArgumentError(
        "shard: each worker would shuffle in its own way, so their shards would overlap.",
        {
          fix: "Shard before the shuffle, or give the shuffle a seed.",
        },
      );
    }
    return new Dataset(sliced(this.#stage, `shard(${step}, ${start})`, { start, step }));
  }

  /** The first examples. */
  take(count: number): Dataset<Example> {
    const stop = countOf("take", count);
    return new Dataset(sliced(this.#stage, `take(${stop})`, { stop }));
  }

  /** All but the first examples. */
  skip(count: number): Dataset<Example> {
    const start = checkInteger("skip", "the count", count, 0);
    return new Dataset(sliced(this.#stage, `skip(${start})`, { start }));
  }

  /** The examples at these positions, of a dataset with random access. */
  select(positions: Iterable<number>): Dataset<Example> {
    return new Dataset(
      selected(
        this.#stage,
        Array.from(positions, (at) => checkInteger("select", "a position", at)),
      ),
    );
  }

  /** Pairs each example with its position. */
  enumerate(start = 0): Dataset<[number, Example]> {
    return new Dataset(enumerated(this.#stage, checkInteger("enumerate", "the start", start)));
  }

  /** Keeps each example in memory once it is computed. Shuffle and augment after it, not before. */
  cache(): Dataset<Example> {
    if (this.length === Infinity) {
      throw new ArgumentError("cache: this dataset never ends.", { fix: "Cache it before the repeat." });
    }
    return new Dataset(cached(this.#stage));
  }

  /** Works on so many examples at once, ahead of their use. The order stays. */
  prefetch(count: number): Dataset<Example> {
    return new Dataset(prefetched(this.#stage, aheadCount("prefetch", count)));
  }

  /** A run over it, whose position can be saved. Left out, the seed is drawn from the default random stream. */
  iterator(options?: { readonly seed?: number }): DatasetIterator<Example> {
    const { seed } = checkOptions("iterator", options, ["seed"]);
    return new StageIterator(this.#stage, checkOptionalInteger("iterator", "the seed", seed));
  }

  /** All its examples. */
  async toArray(): Promise<Example[]> {
    if (this.length === Infinity) {
      throw new ArgumentError("toArray: this dataset never ends.", { fix: "Take some of it first." });
    }
    const examples: Example[] = [];
    for await (const example of this) examples.push(example);
    return examples;
  }

  *[Symbol.iterator](): Generator<Example, void> {
    const iterator = this.iterator();
    try {
      yield* iterator;
    } finally {
      iterator.close();
    }
  }

  [Symbol.asyncIterator](): AsyncIterator<Example, undefined> {
    const iterator = this.iterator();
    return {
      next: () => iterator.nextAsync(),
      return: () => (iterator.close(), Promise.resolve({ done: true, value: undefined })),
    };
  }
}

function countOf(caller: string, given: number): number {
  return given === Infinity ? given : checkInteger(caller, "the count", given, 0);
}

function aheadCount(caller: string, given: number): number {
  const count = checkInteger(caller, "the number of examples at once", given, 1);
  if (count <= MOST_PREFETCHED) return count;
  throw new ArgumentError(
    `${caller}: at most ${MOST_PREFETCHED} examples can be in hand at once, not ${count}.`,
  );
}

function warnOfSkip(error: FormatError, count: number): void {
  container
    .resolve(Logger)
    .write(`weft: skipped an example (${count} so far): ${error.message.split("\n")[0]}`);
}
