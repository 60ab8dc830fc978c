// Array methods that make or rearrange a run-time list. Each is a staged loop over its positions.
import { contentsSlot, ifNamed, journal, listOf, settle } from "@weft/core/internal";
import { branch, logical } from "../control/conditions.ts";
import { forEach } from "../control/for-each.ts";
import { arrayOfSpreads, Positions, spreadInArray } from "../control/iteration.ts";
import { binary, unary } from "../operators.ts";
import { beforeChanging } from "../state/aliases.ts";
import { itemAt, lengthOf, push, setInArray } from "../state/arrays.ts";
import { call } from "./calls.ts";

/** Counts up to `count`, or until `stop` gives something true. `source` is the list or value that it comes from. */
function repeat(source: unknown, count: unknown, stop: (at: unknown) => unknown): void {
  forEach(new Positions(count, listOf(source)?.subject ?? source), stop);
}

export function generate(source: unknown, count: unknown, item: (at: unknown) => unknown): unknown[] {
  const made = journal.created([]);
  repeat(source, count, (at) => push(made, [item(at)]));
  return made;
}

/** A bound as `slice` reads it: whole, from the end if negative, and within the list. */
function boundOf(given: unknown, length: unknown): unknown {
  const whole = logical("||", call(Math.trunc, undefined, [binary("*", given, 1)]), () => 0);
  return branch(
    binary("<", whole, 0),
    () => call(Math.max, undefined, [binary("+", whole, length), 0]),
    () => call(Math.min, undefined, [whole, length]),
  );
}

function toReversed(list: unknown[]): unknown[] {
  const length = lengthOf(list);
  return generate(list, length, (at) => itemAt(list, binary("-", binary("-", length, 1), at)));
}

/** `array.concat(...others)`, where any of them may be a list. */
export function concat(array: unknown[], others: readonly unknown[]): unknown[] {
  return arrayOfSpreads(
    [array, ...others].flatMap((part) => (Array.isArray(part) ? [...spreadInArray(part)] : [part])),
  );
}

/** Insertion by neighbours, which is stable. */
export function sortList(list: unknown[], compare: unknown): unknown[] {
  repeat(list, lengthOf(list), (end) =>
    repeat(list, end, (back) => {
      const at = binary("-", end, back);
      const before = binary("-", at, 1);
      const [a, b] = [itemAt(list, before), itemAt(list, at)];
      const swaps = binary(">", settle(call(compare, undefined, [a, b])), 0);
      const swap = (): void => {
        setInArray(list, before, b);
        setInArray(list, at, a);
      };
      branch(swaps, swap, () => undefined);
      return unary("!", swaps);
    }),
  );
  return list;
}

/** In place of an iterator, `keys` and `entries` give a list, which a loop or a spread can take as well. */
export const LIST_METHODS = ifNamed<Record<string, (list: unknown[], args: unknown[]) => unknown>>({
  slice(list, [start = 0, end = Infinity]) {
    const length = lengthOf(list);
    const from = boundOf(start, length);
    const count = binary("-", boundOf(end, length), from);
    return generate(list, count, (at) => itemAt(list, binary("+", from, at)));
  },
  toReversed,
  reverse(list) {
    const reversed = contentsSlot(toReversed(list)).get();
    beforeChanging(list);
    journal.write(contentsSlot(list), reversed);
    return list;
  },
  keys: (list) => generate(list, lengthOf(list), (at) => at),
  entries: (list) => generate(list, lengthOf(list), (at) => journal.created([at, itemAt(list, at)])),
});
