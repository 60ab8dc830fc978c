// An object that a symbolic index chose from an array is a merged copy. Here it remembers the choice, so that a
// change to it, as in `table[i][j] = x`, goes to the object that it stands for.
import { branch } from "../control/conditions.ts";
import { isObject, isOverloaded } from "../dispatch.ts";
import { binary } from "../operators.ts";

interface Choice {
  /** It has been checked to be in range. */
  readonly position: unknown;
  readonly items: readonly unknown[];
}

const choices = new WeakMap<object, Choice>();

function onChosen({ position, items }: Choice, use: (item: unknown) => unknown): unknown {
  const among = (from: number, to: number): unknown => {
    if (to - from <= 1) return use(items[from]);
    const middle = (from + to) >> 1;
    return branch(
      binary("<", position, middle),
      () => among(from, middle),
      () => among(middle, to),
    );
  };
  return among(0, items.length);
}

/** `items[position]` */
export function choose(position: unknown, items: readonly unknown[]): unknown {
  const chosen = onChosen({ position, items }, (item) => item);
  const isRecord = (value: unknown): value is object => isObject(value) && !isOverloaded(value);
  if (isRecord(chosen) && items.every(isRecord) && !items.includes(chosen))
    choices.set(chosen, { position, items });
  return chosen;
}

export function isChosen(object: unknown): boolean {
  return choices.has(object as object);
}

export function candidatesOf(chosen: object): readonly object[] {
  return (choices.get(chosen) as Choice).items as object[];
}

/** Uses the real object on each path, and merges the results. */
export function onEachCandidate(chosen: object, use: (item: unknown) => unknown): unknown {
  return onChosen(choices.get(chosen) as Choice, use);
}

/** The same choice among one part of each candidate. */
export function choosePart(chosen: object, partOf: (item: unknown) => unknown): unknown {
  const { position, items } = choices.get(chosen) as Choice;
  return choose(position, items.map(partOf));
}
