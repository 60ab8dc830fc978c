// Computes several examples at once, ahead of their use, and hands them out in order. It has no state of its own,
// so the amount of parallelism changes neither the examples nor a position.
import type { Cursor, Stage, Step } from "../stage.ts";
import { ignore, run, wait } from "../task.ts";

interface Started<Value> {
  readonly step: Step<Value>;
  readonly value: Promise<Value>;
  readonly settled: Promise<unknown>;
}

export function prefetched<Value>(upstream: Stage<Value>, count: number): Stage<Value> {
  const { description, seeded, length } = upstream;
  return { description, seeded, length, open: (pass, state) => readAhead(upstream.open(pass, state), count) };
}

function readAhead<Value>(cursor: Cursor<Value>, count: number): Cursor<Value> {
  const queue: Promise<Started<Value> | undefined>[] = [];
  let last: Promise<unknown> = Promise.resolve();
  let hasEnded = false;

  const start = async (): Promise<Started<Value> | undefined> => {
    const step = hasEnded ? undefined : await run(cursor.next());
    if (!step) hasEnded = true;
    if (!step || hasEnded) return undefined;
    // A failure waits for its example's turn.
    const value = new Promise<Value>((resolve) => resolve(run(step.item.load())));
    return { step, value, settled: value.catch(ignore) };
  };
  const fill = (): void => {
    while (queue.length < count && !hasEnded) {
      const started = last.then(start);
      last = started.catch(() => (hasEnded = true));
      queue.push(started);
    }
  };
  return {
    *next() {
      fill();
      const started = yield* wait(queue.at(0));
      if (!started) return undefined;
      yield started.settled;
      void queue.shift();
      fill();
      const { step, value } = started;
      return { item: { ...step.item, load: () => wait(value) }, after: step.after };
    },
    close() {
      hasEnded = true;
      void last.then(() => cursor.close());
    },
  };
}
