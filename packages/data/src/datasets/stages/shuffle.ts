// With random access, a shuffle is a permutation of positions. Without, examples pass through a buffer.
import { ArgumentError } from "@weft/core";
import { mix } from "../seeds.ts";
import { type Cursor, following, indexed, type Item, type Pass, type Stage, type State } from "../stage.ts";

/** The options of a dataset's `shuffle`. */
export interface ShuffleOptions {
  /** How many examples to choose among at a time. Left out, it is all of them, which needs random access. */
  readonly buffer?: number;
  /** Makes the order the same for every iterator. It still changes with each epoch of a later `repeat`. */
  readonly seed?: number;
}

export function shuffled<Value>(upstream: Stage<Value>, { buffer, seed }: ShuffleOptions): Stage<Value> {
  const { index, length } = upstream;
  const { description, seeded } = following(upstream, `shuffle(${buffer ?? "all"}, ${seed ?? "any"})`);
  const facts = { description, seeded: seed === undefined ? ("order" as const) : seeded };
  const earlier = upstream.description.split(".shuffle(").length;
  const seedOf = (pass: Pass): number => mix(mix(seed ?? pass.seed, -earlier), pass.epoch);
  if (index && length !== undefined && length <= (buffer ?? Infinity)) {
    return indexed(facts, length, (pass) => {
      const [itemAt, order] = [index(pass), permutation(length, seedOf(pass))];
      return (position) => itemAt(order[position]);
    });
  }
  if (buffer === undefined || (buffer === Infinity && length === Infinity)) {
    throw new ArgumentError("shuffle: this dataset can only be read in order, so it needs a buffer.", {
      fix: "Pass one, such as { buffer: 10000 }, or shuffle before any filter, repeat or parallel stage.",
    });
  }
  return { ...facts, length, open: (pass, state) => buffered(upstream, buffer, seedOf(pass), pass, state) };
}

function permutation(length: number, seed: number): Uint32Array {
  const order = new Uint32Array(length);
  for (let at = 0; at < length; at++) {
    const other = mix(seed, at) % (at + 1);
    order[at] = order[other];
    order[other] = at;
  }
  return order;
}

/**
 * The state holds no examples, only the count of draws and the place of the oldest example in the buffer. To
 * resume, it reads on from there and makes the same draws again. Older examples have all left by the time that it
 * has caught up, so gaps can stand in for them.
 */
function buffered<Value>(
  upstream: Stage<Value>,
  capacity: number,
  seed: number,
  pass: Pass,
  state: State,
): Cursor<Value> {
  const [resumeAt = 0, oldest = 0, from = null] = (state ?? []) as [number?, number?, State?];
  const cursor = upstream.open(pass, from);
  const slots = new Array<{ item: Item<Value>; ordinal: number } | undefined>(Math.min(oldest, capacity - 1));
  /** The upstream's state before each example in the buffer, oldest first. */
  const marks = new Map<number, State>();
  let [pulled, latest, drawn, hasEnded] = [oldest, from, oldest - slots.length, false];
  return {
    *next() {
      for (;;) {
        while (!hasEnded && slots.length < capacity) {
          const step = yield* cursor.next();
          hasEnded = !step;
          if (!step) break;
          marks.set(pulled, latest);
          slots.push({ item: step.item, ordinal: pulled++ });
          latest = step.after;
        }
        if (marks.size === 0) return undefined;
        const at = mix(seed, drawn++) % slots.length;
        const chosen = slots[at];
        slots[at] = slots[slots.length - 1];
        slots.pop();
        if (!chosen) continue;
        marks.delete(chosen.ordinal);
        if (drawn <= resumeAt) continue;
        const [mark = [pulled, latest]] = marks;
        return { item: chosen.item, after: [drawn, ...mark] };
      }
    },
    close: () => cursor.close(),
  };
}
