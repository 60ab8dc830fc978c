// Keeps each example in memory once it has been computed. The stages before it always run with the same seed and
// epoch, so a resumed run, which starts with nothing kept, computes the same examples.
import { mix } from "../seeds.ts";
import { type Cursor, following, indexed, type Item, type Pass, type Stage, type State } from "../stage.ts";
import { type Task, wait } from "../task.ts";

const ONLY_PASS: Pass = { seed: 0, epoch: 0 };

interface Kept<Value> {
  readonly origin?: string;
  readonly value: Value;
}

export function cached<Value>(upstream: Stage<Value>): Stage<Value> {
  const { description } = following(upstream, "cache()");
  const { index, length } = upstream;
  const kept: Kept<Value>[] = [];
  const keptItem = (pass: Pass, position: number): Item<Value> => {
    const { origin, value } = kept[position];
    return { key: mix(pass.epoch, position), origin, load: () => wait(value) };
  };

  function* keep(item: Item<Value>, position: number): Task<Value> {
    kept[position] ??= { origin: item.origin, value: yield* item.load() };
    return kept[position].value;
  }

  if (index) {
    let itemAt: ((position: number) => Item<Value>) | undefined;
    return indexed({ description }, length as number, (pass) => (position) => {
      if (position in kept) return keptItem(pass, position);
      const item = (itemAt ??= index(ONLY_PASS))(position);
      return { key: mix(pass.epoch, position), origin: item.origin, load: () => keep(item, position) };
    });
  }

  let keptUntil: State = null;
  let isComplete = false;
  const open = (pass: Pass, state: State): Cursor<Value> => {
    let position = (state ?? 0) as number;
    // Each reader fills the cache through a cursor of its own, so that none waits for another or closes another's.
    let filler: { cursor: Cursor<Value>; position: number } | undefined;
    function* keepOneMore(): Task<void> {
      if (filler?.position !== kept.length) {
        filler?.cursor.close();
        filler = { cursor: upstream.open(ONLY_PASS, keptUntil), position: kept.length };
      }
      const step = yield* filler.cursor.next();
      if (!step) return void (isComplete = true);
      const value = yield* step.item.load();
      if (filler.position++ !== kept.length) return;
      kept.push({ origin: step.item.origin, value });
      keptUntil = step.after;
    }
    return {
      *next() {
        while (position >= kept.length && !isComplete) yield* keepOneMore();
        return position < kept.length ? { item: keptItem(pass, position), after: ++position } : undefined;
      },
      close: () => filler?.cursor.close(),
    };
  };
  return { description, length, open };
}
