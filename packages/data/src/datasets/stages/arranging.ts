// The stages that choose, repeat and pair examples without computing them.
import { ArgumentError } from "@weft/core";
import { digest, mix } from "../seeds.ts";
import {
  type Cursor,
  following,
  indexed,
  type Item,
  loadAll,
  type Stage,
  type State,
  type Step,
} from "../stage.ts";
import { wait } from "../task.ts";

export interface Slice {
  readonly start?: number;
  readonly stop?: number;
  readonly step?: number;
}

/** Serves `take`, `skip` and `shard`. Its state is how many examples it has seen, and the upstream's. */
export function sliced<Value>(
  upstream: Stage<Value>,
  name: string,
  { start = 0, stop = Infinity, step = 1 }: Slice,
): Stage<Value> {
  const facts = following(upstream, name);
  const length =
    upstream.length === undefined
      ? undefined
      : Math.max(0, Math.ceil((Math.min(upstream.length, stop) - start) / step));
  const { index } = upstream;
  if (index) {
    return indexed(facts, length as number, (pass) => {
      const itemAt = index(pass);
      return (position) => itemAt(start + position * step);
    });
  }
  return {
    ...facts,
    length,
    open(pass, state): Cursor<Value> {
      const [resumed = 0, from = null] = (state ?? []) as [number?, State?];
      const cursor = upstream.open(pass, from);
      let seen = resumed;
      return {
        *next() {
          for (let next; seen < stop && (next = yield* cursor.next());) {
            const offset = seen++ - start;
            if (offset >= 0 && offset % step === 0) return { item: next.item, after: [seen, next.after] };
          }
          return undefined;
        },
        close: () => cursor.close(),
      };
    },
  };
}

export function selected<Value>(upstream: Stage<Value>, positions: readonly number[]): Stage<Value> {
  const { index, length = 0 } = upstream;
  if (!index) {
    throw new ArgumentError("select: this dataset can only be read in order.", {
      fix: "Select straight after a source that has random access, or use filter.",
    });
  }
  const stray = positions.findIndex((at) => !Number.isInteger(at) || at < 0 || at >= length);
  if (stray >= 0) {
    throw new ArgumentError(`select: ${positions[stray]} is not a position among ${length} examples.`);
  }
  const facts = following(upstream, `select(${positions.length}, ${digest(positions)})`);
  return indexed(facts, positions.length, (pass) => {
    const itemAt = index(pass);
    return (at) => {
      // An example that is selected twice, as in oversampling, gets two seeds from here on.
      const item = itemAt(positions[at]);
      return { ...item, key: mix(item.key, at) };
    };
  });
}

/** Its state is the epoch, and the upstream's. */
export function repeated<Value>(upstream: Stage<Value>, count: number): Stage<Value> {
  const { length } = upstream;
  const known = length === undefined ? (count === Infinity ? count : undefined) : length && length * count;
  return {
    // The count is left out, so that a finished run can be resumed for more epochs.
    ...following(upstream, "repeat()"),
    length: count === 0 ? 0 : known,
    open(pass, state): Cursor<Value> {
      let [epoch = 0, from = null] = (state ?? []) as [number?, State?];
      let cursor: Cursor<Value> | undefined;
      return {
        *next() {
          for (; epoch < count; epoch++) {
            cursor ??= upstream.open({ ...pass, epoch: mix(pass.epoch, epoch) }, from);
            const step = yield* cursor.next();
            if (step) return { item: step.item, after: [epoch, (from = step.after)] };
            if (from === null && count === Infinity) {
              throw new ArgumentError(`repeat: there are no examples in ${upstream.description}.`, {
                fix: "Check the source and the filters, and that there are enough examples for one batch.",
              });
            }
            cursor.close();
            [cursor, from] = [undefined, null];
          }
          return undefined;
        },
        close: () => cursor?.close(),
      };
    },
  };
}

function together(items: readonly Item[]): Item<unknown[]> {
  return {
    key: items.reduce((key, item) => mix(key, item.key), 0),
    origin: items.find(({ origin }) => origin !== undefined)?.origin,
    load: () => loadAll(items),
  };
}

/** Its state is each upstream's. */
export function zipped(upstreams: readonly Stage[], strict: boolean): Stage<unknown[]> {
  const uneven = (detail: string): Error =>
    new ArgumentError(`zip: the datasets differ in length: ${detail}.`, {
      fix: "Make them alike, or pass { strict: false } to stop with the shortest.",
    });
  const known = upstreams.flatMap(({ length }) => length ?? []);
  if (strict && new Set(known).size > 1) throw uneven(known.join(", "));
  const length = known.length === upstreams.length ? Math.min(...known) : undefined;
  const facts = {
    description: `zip(${upstreams.map(({ description }) => description).join(", ")})`,
    seeded: (["order", "values"] as const).find((kind) => upstreams.some(({ seeded }) => seeded === kind)),
  };
  const indexes = upstreams.flatMap(({ index }) => index ?? []);
  if (indexes.length === upstreams.length) {
    return indexed(facts, length as number, (pass) => {
      const readers = indexes.map((index) => index(pass));
      return (position) => together(readers.map((itemAt) => itemAt(position)));
    });
  }
  return {
    ...facts,
    length,
    open(pass, state): Cursor<unknown[]> {
      const cursors = upstreams.map((stage, at) => stage.open(pass, (state as State[] | null)?.[at] ?? null));
      return {
        *next() {
          const steps: (Step | undefined)[] = [];
          for (const cursor of cursors) {
            steps.push(yield* cursor.next());
            if (!strict && !steps.at(-1)) return undefined;
          }
          const found = steps.filter((step) => step !== undefined);
          if (found.length === 0) return undefined;
          if (found.length < steps.length) throw uneven(`number ${steps.indexOf(undefined) + 1} ends first`);
          return { item: together(found.map(({ item }) => item)), after: found.map(({ after }) => after) };
        },
        close: () => cursors.forEach((cursor) => cursor.close()),
      };
    },
  };
}

export function enumerated<Value>(upstream: Stage<Value>, start: number): Stage<[number, Value]> {
  const length = upstream.index ? (upstream.length as number) : Infinity;
  const counts = indexed({ description: `count(${start})` }, length, () => (position) => ({
    key: 0,
    load: () => wait(start + position),
  }));
  const pairs = zipped([upstream.index ? counts : { ...counts, index: undefined }, upstream], false);
  return pairs as Stage<[number, Value]>;
}
