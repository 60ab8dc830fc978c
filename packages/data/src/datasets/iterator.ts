// One run over a dataset, and its position.
/// <reference lib="esnext.disposable" preserve="true" />
import { ArgumentError, FormatError, refuseNewer, type Resumable, RESUME } from "@weft/core/internal";
import { randomBits } from "@weft/tensor";
import { isTracing, read, refuse, type TensorObject } from "@weft/tensor/internal";
import { digest, mix } from "./seeds.ts";
import type { Cursor, Stage, State } from "./stage.ts";
import { type Awaitable, ignore, run, type Task, wait } from "./task.ts";

const VERSION = 1;

/** Where an iterator stands, as JSON. It is small, and holds no examples. */
export interface DatasetPosition {
  readonly version: number;
  readonly pipeline: string;
  readonly seed: number;
  readonly state: unknown;
  readonly checksum: string;
}

/** The key of a step that waits only if it must. */
export const ADVANCE = Symbol("weft.advance");

type Result<Example> = IteratorResult<Example, undefined>;

function refuseTracing(): void {
  if (!isTracing()) return;
  throw refuse(
    "A dataset cannot be read inside a compiled function, which would keep the examples that it saw first.",
    "Loop over the dataset outside, and pass each batch in as an argument.",
  );
}

function* drawnSeed(): Task<number> {
  const { data } = yield* wait(read(randomBits([2]) as unknown as TensorObject));
  return mix(data[0], data[1]);
}

function checksumOf(seed: unknown, state: unknown): string {
  return digest([JSON.stringify([seed, state])]);
}

/**
 * A run over a dataset, which a checkpoint can save. Leaving a loop over it keeps its place, so the next loop goes on
 * from there. After an error it stands before the example that failed.
 */
export interface DatasetIterator<Example> extends AsyncIterable<Example>, Disposable {
  /** The next example of a synchronous dataset. */
  next(): IteratorResult<Example, undefined>;
  /** The next example of any dataset. */
  nextAsync(): Promise<IteratorResult<Example, undefined>>;
  /** The position after the last example that was handed out. */
  getState(): DatasetPosition;
  /** Goes on from where `getState` was called, on an iterator of the same pipeline. */
  setState(position: DatasetPosition): void;
  /** Stops reading ahead and lets go of the source. The position stays, so reading may go on later. */
  close(): void;
  [Symbol.iterator](): this;
}

export class StageIterator<Example> implements DatasetIterator<Example>, Resumable {
  readonly #stage: Stage<Example>;
  /** A promise while it is on its way from an asynchronous backend. */
  #seed: Awaitable<number>;
  #state: State = null;
  #cursor: Cursor<Example> | undefined;
  #hasEnded = false;
  /** The latest step that has to wait, until it is over. Steps take turns. */
  #pending: Promise<unknown> | undefined;

  constructor(stage: Stage<Example>, seed?: number) {
    refuseTracing();
    this.#stage = stage;
    this.#seed = seed ?? (stage.seeded ? run(drawnSeed()) : mix(0, 0));
    if (this.#seed instanceof Promise) this.#seed.catch(ignore);
  }

  next(): Result<Example> {
    refuseTracing();
    this.#refuseBusy("next");
    const task = this.#step();
    const first = task.next();
    if (first.done) return first.value;
    first.value.then(ignore, ignore);
    this.close();
    throw new ArgumentError(
      "This dataset is asynchronous: it reads a file, prefetches, awaits in a map, or waits for its backend.",
      {
        fix: "Loop over it with `for await`, or call nextAsync().",
      },
    );
  }

  async nextAsync(): Promise<Result<Example>> {
    return this[ADVANCE]();
  }

  [ADVANCE](): Awaitable<Result<Example>> {
    refuseTracing();
    const result = this.#pending?.then(() => run(this.#step())) ?? run(this.#step());
    if (!(result instanceof Promise)) return result;
    const leave = (): void => {
      if (this.#pending === turn) this.#pending = undefined;
    };
    const turn: Promise<unknown> = (this.#pending = result.then(leave, leave));
    return result;
  }

  [Symbol.iterator](): this {
    return this;
  }

  [Symbol.asyncIterator](): AsyncIterator<Example, undefined> {
    return { next: () => this.nextAsync() };
  }

  getState(): DatasetPosition {
    const [pipeline, seed, state] = [this.#stage.description, this.#seed, structuredClone(this.#state)];
    if (seed instanceof Promise) {
      throw new ArgumentError("getState: the iterator's seed has not come from the backend yet.", {
        fix: "Read an example first, or give a seed, as in dataset.iterator({ seed: 0 }).",
      });
    }
    return { version: VERSION, pipeline, seed, state, checksum: checksumOf(seed, state) };
  }

  setState(position: DatasetPosition): void {
    this[RESUME](position)();
  }

  [RESUME](position: unknown): () => void {
    this.#refuseBusy("setState");
    const { version, pipeline, seed, state, checksum } = (position ?? {}) as Partial<DatasetPosition>;
    refuseNewer("The dataset position", version, VERSION);
    if (version !== VERSION || typeof seed !== "number" || checksum !== checksumOf(seed, state)) {
      throw new FormatError("The dataset position is damaged.", { fix: "Give what getState() returned." });
    }
    if (pipeline !== this.#stage.description) {
      throw new FormatError(
        `The position is one in ${String(pipeline)}, but this dataset is ${this.#stage.description}.`,
        { fix: "Build the pipeline as it was, on the same data, or start the dataset afresh." },
      );
    }
    const copy = structuredClone(state) as State;
    return () => {
      this.close();
      [this.#seed, this.#state, this.#hasEnded] = [seed, copy, false];
    };
  }

  close(): void {
    const cursor = this.#cursor;
    this.#cursor = undefined;
    if (this.#pending) void this.#pending.then(() => cursor?.close());
    else cursor?.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  *#step(): Task<Result<Example>> {
    if (this.#hasEnded) return { done: true, value: undefined };
    try {
      const seed = (this.#seed = yield* wait(this.#seed));
      const cursor = (this.#cursor ??= this.#stage.open({ seed, epoch: 0 }, this.#state));
      const step = yield* cursor.next();
      if (step) {
        const value = yield* step.item.load();
        this.#state = step.after;
        return { done: false, value };
      }
    } catch (error) {
      this.close();
      throw error;
    }
    this.#hasEnded = true;
    this.close();
    return { done: true, value: undefined };
  }

  #refuseBusy(method: string): void {
    if (!this.#pending) return;
    throw new ArgumentError(`${method}: the iterator is still waiting for an example.`, {
      fix: "Await that example first.",
    });
  }
}
