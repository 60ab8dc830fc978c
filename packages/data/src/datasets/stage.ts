// A pipeline is a chain of stages, and what passes between them are items: examples that are not computed yet.
// So a shuffle or a shard moves or drops an example without decoding it, and prefetching is just computing items
// early. Each item carries the state from which the next one follows, so the position after the last item that
// was handed out is exact however far a stage has read ahead.
import type { Tensor } from "@weft/tensor";
import { mix } from "./seeds.ts";
import { type Awaitable, ignore, type Task, wait } from "./task.ts";

/** Where a cursor stands, as JSON. `null` is the start. */
export type State = null | number | readonly State[];

export interface Item<Value = unknown> {
  /** Tells this example, in this epoch, from all others. Its seeds come from it. */
  readonly key: number;
  /** Its file or row, for a message. */
  readonly origin?: string;
  /** Once it is computed: those of its tensors that nothing else has seen. A stage that shows it drops these. */
  readonly loans?: readonly Tensor[];
  /**
   * Computes it, at most once. A caller that will show it to no one may give a list, to which a source adds any
   * bytes in it that are borrowed. A generator function made for each item would be slow here.
   */
  load(borrowed?: Uint8Array[]): Task<Value>;
}

export interface Step<Value = unknown> {
  readonly item: Item<Value>;
  readonly after: State;
}

export interface Cursor<Value = unknown> {
  /** It is not called again until the task has ended, and never after a failure or the last step. */
  next(): Task<Step<Value> | undefined>;
  close(): void;
}

/** What differs between two runs over a stage. */
export interface Pass {
  /** The iterator's, for the stages that have no seed of their own. */
  readonly seed: number;
  /** A hash of the epoch of each `repeat` further on. */
  readonly epoch: number;
}

export interface Stage<Value = unknown> {
  /** The stages up to here, with all that a position depends on. */
  readonly description: string;
  /** Infinity if it never ends, and undefined if only reading it would tell. */
  readonly length: number | undefined;
  /** Whether a stage up to here uses the iterator's seed, and whether the order of the examples depends on it. */
  readonly seeded?: "values" | "order";
  open(pass: Pass, state: State): Cursor<Value>;
  /** Random access, where the stage has it. Its length is then finite. */
  readonly index?: (pass: Pass) => (position: number) => Item<Value>;
}

type Facts = Pick<Stage, "description" | "seeded">;

/** The facts of a stage that follows another. */
export function following(upstream: Stage, name: string): Facts {
  return { description: `${upstream.description}.${name}`, seeded: upstream.seeded };
}

/** A stage with random access. Its state is the next position. */
export function indexed<Value>(
  facts: Facts,
  length: number,
  index: NonNullable<Stage<Value>["index"]>,
): Stage<Value> {
  const open = (pass: Pass, state: State): Cursor<Value> => {
    const itemAt = index(pass);
    let position = (state ?? 0) as number;
    const next = (): Task<Step<Value> | undefined> =>
      wait(position < length ? { item: itemAt(position++), after: position } : undefined);
    return { next, close: ignore };
  };
  return { ...facts, length, index, open };
}

/** An item whose value has been computed. */
export function loaded<Value>({ key, origin }: Item, value: Value): Item<Value> {
  return { key, origin, load: () => wait(value) };
}

export function* loadAll<Value>(items: readonly Item<Value>[]): Task<Value[]> {
  const values: Value[] = [];
  for (const item of items) values.push(yield* item.load());
  return values;
}

/** What a source knows of an example. */
export interface Entry<Value> {
  readonly origin?: string;
  read(borrowed?: Uint8Array[]): Value | PromiseLike<Value>;
}

function itemOf<Value>(entry: Entry<Value>, pass: Pass, position: number): Item<Value> {
  return {
    key: mix(pass.epoch, position),
    origin: entry.origin,
    load: (borrowed) => wait(entry.read(borrowed)),
  };
}

export function indexedSource<Value>(
  description: string,
  length: number,
  entryAt: (position: number) => Entry<Value>,
): Stage<Value> {
  return indexed({ description }, length, (pass) => (position) => itemOf(entryAt(position), pass, position));
}

/** Entries in groups, such as the lines of one block of a file, so that there is one wait for each group. */
export interface EntryGroups<Value> {
  next(): Awaitable<IteratorResult<readonly Entry<Value>[]>>;
  return?(value?: undefined): unknown;
}

/** A source that can only be read from its start. It resumes by passing over entries, without computing them. */
export function streamedSource<Value>(
  description: string,
  start: () => EntryGroups<Value>,
  length?: number,
): Stage<Value> {
  const open = (pass: Pass, state: State): Cursor<Value> => {
    const groups = start();
    let group: readonly Entry<Value>[] = [];
    let groupStart = 0;
    let position = (state ?? 0) as number;
    return {
      *next() {
        while (position >= groupStart + group.length) {
          const result = yield* wait<IteratorResult<readonly Entry<Value>[]>>(groups.next());
          if (result.done) return undefined;
          groupStart += group.length;
          group = result.value;
        }
        return { item: itemOf(group[position - groupStart], pass, position), after: ++position };
      },
      close: () => void Promise.resolve(groups.return?.()).catch(ignore),
    };
  };
  return { description, length, open };
}
