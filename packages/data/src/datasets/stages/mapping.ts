// The stages that look at one example at a time.
import { FormatError } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { isOp } from "@weft/tensor/internal";
import { blame } from "../../blame.ts";
import { lenderOf } from "../lending.ts";
import { mix } from "../seeds.ts";
import { type Cursor, following, indexed, type Item, loaded, type Pass, type Stage } from "../stage.ts";
import { type Task, wait } from "../task.ts";

/** What a function of `map` or `filter` gets beside its example. */
export interface ExampleContext {
  /** A whole number that belongs to this example, in this epoch, at this stage. */
  readonly seed: number;
}

/** What `map` and `filter` take. */
export type ExampleFunction<Value, Result> = (example: Value, context: ExampleContext) => Result;

/** An op would refuse the context, or take it for its options, so `map(relu)` gives it the example alone. */
export function forExamples<Value, Result>(
  fn: ExampleFunction<Value, Result>,
): ExampleFunction<Value, Result> {
  return isOp(fn) ? (example) => (fn as (example: Value) => Result)(example) : fn;
}

/** Two stages must draw differently. Counting only those that draw keeps the seeds when a shard is added. */
function seedOfStage(upstream: Stage, seed: number): number {
  return mix(seed, upstream.description.split(/\.(?:map|filter)\(/).length);
}

/** Calls a user's function for an item, with the item's own seed. */
function* callFor<Result>(
  item: Item,
  stageSeed: number,
  call: (context: ExampleContext) => Result | PromiseLike<Result>,
): Task<Result> {
  try {
    return yield* wait(call({ seed: mix(stageSeed, item.key) }));
  } catch (error) {
    const { origin } = item;
    if (origin !== undefined && error instanceof Error && !error.message.includes(origin))
      blame(error, origin);
    throw error;
  }
}

export function mapped<Value, Result>(
  upstream: Stage<Value>,
  fn: ExampleFunction<Value, Result | PromiseLike<Result>>,
  seed?: number,
): Stage<Result> {
  const { index, length } = upstream;
  const { description } = following(upstream, `map(${seed ?? ""})`);
  const facts = { description, seeded: upstream.seeded ?? (seed === undefined ? "values" : undefined) };
  const lender = lenderOf(fn);
  function* load(item: Item<Value>, stageSeed: number, loans: Tensor[]): Task<Result> {
    const borrowed: Uint8Array[] = [];
    const value = yield* item.load(lender && borrowed);
    return yield* callFor(item, stageSeed, (context) =>
      lender ? lender(value, context, { borrowed, loans }) : fn(value, context),
    );
  }
  const changer = (pass: Pass): ((item: Item<Value>) => Item<Result>) => {
    const stageSeed = seedOfStage(upstream, seed ?? pass.seed);
    return (item) => {
      const loans: Tensor[] = [];
      return { key: item.key, origin: item.origin, loans, load: () => load(item, stageSeed, loans) };
    };
  };
  if (index) {
    return indexed(facts, length as number, (pass) => {
      const [itemAt, change] = [index(pass), changer(pass)];
      return (position) => change(itemAt(position));
    });
  }
  return {
    ...facts,
    length,
    open(pass, state): Cursor<Result> {
      const [cursor, change] = [upstream.open(pass, state), changer(pass)];
      return {
        *next() {
          const step = yield* cursor.next();
          return step && { item: change(step.item), after: step.after };
        },
        close: () => cursor.close(),
      };
    },
  };
}

const endlessOrUnknown = ({ length }: Stage): number | undefined =>
  length === Infinity ? length : undefined;

export function filtered<Value>(
  upstream: Stage<Value>,
  keeps: ExampleFunction<Value, boolean | PromiseLike<boolean>>,
): Stage<Value> {
  return {
    description: following(upstream, "filter()").description,
    seeded: upstream.seeded ?? "values",
    length: endlessOrUnknown(upstream),
    open(pass, state): Cursor<Value> {
      const [cursor, stageSeed] = [upstream.open(pass, state), seedOfStage(upstream, pass.seed)];
      return {
        *next() {
          for (let step; (step = yield* cursor.next());) {
            const value = yield* step.item.load();
            if (yield* callFor(step.item, stageSeed, (context) => keeps(value, context)))
              return { item: loaded(step.item, value), after: step.after };
          }
          return undefined;
        },
        close: () => cursor.close(),
      };
    },
  };
}

/** So many failures in a row are no accident, and would be an endless loop in an endless dataset. */
const MOST_SKIPPED_IN_A_ROW = 10_000;

/** Drops the examples that fail with a FormatError. Its state is their count, and the upstream's. */
export function withoutInvalid<Value>(
  upstream: Stage<Value>,
  report: (error: FormatError, count: number) => void,
): Stage<Value> {
  return {
    ...following(upstream, "skipInvalid()"),
    length: endlessOrUnknown(upstream),
    open(pass, state): Cursor<Value> {
      const [skipped = 0, from = null] = (state ?? []) as [number?, number?];
      const cursor = upstream.open(pass, from);
      let count = skipped;
      return {
        *next() {
          const before = count;
          for (let step; (step = yield* cursor.next());) {
            try {
              const item = { ...loaded(step.item, yield* step.item.load()), loans: step.item.loans };
              return { item, after: [count, step.after] };
            } catch (error) {
              if (!(error instanceof FormatError)) throw error;
              if (count - before === MOST_SKIPPED_IN_A_ROW) {
                const problem = `${MOST_SKIPPED_IN_A_ROW} examples in a row are invalid, and so is the next`;
                throw new FormatError(`${problem}: ${error.message}`, { site: null, cause: error });
              }
              report(error, ++count);
            }
          }
          return undefined;
        },
        close: () => cursor.close(),
      };
    },
  };
}
