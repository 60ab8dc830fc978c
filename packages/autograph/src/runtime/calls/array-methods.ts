// Array methods in staged code. While nothing is symbolic they are the native ones. Those that test what a
// callback gives, and all of them on a run-time list, are written here again as staged loops.
import { ifNamed, journal, listOf, OneSided, settle, Text, Unsettled } from "@weft/core/internal";
import { branch, logical, onEachSide, plainTruth, truth } from "../control/conditions.ts";
import { forEach } from "../control/for-each.ts";
import { arrayFrom, Positions } from "../control/iteration.ts";
import { isAnonymous, isObject, isSymbolic, overloadFor, plainIfKnown } from "../dispatch.ts";
import { binary, typeOf, unary } from "../operators.ts";
import { refusal } from "../refusals.ts";
import { requireDistinguishable } from "../state/aliases.ts";
import { changeArray, itemAt, itemsOf, lengthOf, push, remove, unshift } from "../state/arrays.ts";
import { Box } from "../state/changes.ts";
import { expose } from "../state/exposure.ts";
import { concatenate } from "../text.ts";
import { call } from "./calls.ts";
import { concat, sortList } from "./list-methods.ts";
import type { StagedVersion } from "./natives.ts";

type Method = StagedVersion<unknown[]>;

/** The longest array that is sorted by symbolic comparisons. It takes a branch for each pair of items. */
const MAX_SORTED = 64;

/** What `push` gives. Only if it is used does a compiled function depend on an outside array's length. */
class NewLength extends Unsettled {
  readonly #array: unknown[];
  readonly #before: number;
  readonly #tailLength: unknown;

  constructor(array: unknown[], tail: unknown[]) {
    super();
    this.#array = array;
    this.#tailLength = lengthOf(tail);
    this.#before = array.length;
  }

  settle(): unknown {
    lengthOf(this.#array);
    return binary("+", this.#before, this.#tailLength);
  }
}

/** Visits the items that an array has now, as its methods do, until `stop` gives something true. */
function search(
  array: unknown[],
  stop: (item: unknown, position: unknown) => unknown,
  options: {
    backwards?: boolean;
    skipsHoles?: boolean;
    found?: (position: unknown) => unknown;
    otherwise?: unknown;
  },
): unknown {
  const list = listOf(array);
  const length = lengthOf(array);
  const positionOf = (count: unknown): unknown =>
    options.backwards ? binary("-", binary("-", length, 1), count) : count;
  const counts = list
    ? new Positions(length, list.subject)
    : Array.from({ length: length as number }, (_, at) => at);
  const visit = (count: unknown): unknown => {
    const position = positionOf(count);
    const isHole = options.skipsHoles && !list && !((position as number) in array);
    return !isHole && stop(itemAt(array, position), position);
  };
  const { found, otherwise } = options;
  return forEach(counts, visit, { found: (count) => found?.(positionOf(count)), otherwise });
}

/** A method with a callback. Outside a trace it is the native one, which is given the callback's truth. */
function withCallback(
  isTest: boolean,
  staged: (array: unknown[], visit: (item: unknown, position: unknown) => unknown) => unknown,
): Method {
  return (array, [callback, self], native) => {
    if (typeof callback !== "function") return native();
    const visit = (item: unknown, position: unknown): unknown =>
      call(callback, self, [item, position, array]);
    if (listOf(array) || (isTest && journal.isRecording && array.constructor === Array))
      return staged(array, visit);
    return native([
      isTest ? (item: unknown, at: number) => plainTruth(visit(item, at), "this method") : visit,
    ]);
  };
}

function finding(backwards: boolean, gives: "item" | "position"): Method {
  return withCallback(true, (array, test) => {
    const found = (position: unknown): unknown => (gives === "item" ? itemAt(array, position) : position);
    return search(array, test, { backwards, found, otherwise: gives === "item" ? undefined : -1 });
  });
}

function collecting(
  isTest: boolean,
  collect: (into: unknown[], item: unknown, result: unknown) => unknown,
): Method {
  return withCallback(isTest, (array, visit) => {
    const into = journal.created([]);
    search(array, (item, position) => void collect(into, item, visit(item, position)), { skipsHoles: true });
    return into;
  });
}

function reducing(backwards: boolean): Method {
  return (array, args, native) => {
    const [callback] = args;
    if (typeof callback !== "function") return native();
    const combine = (total: unknown, item: unknown, at: unknown): unknown =>
      call(callback, undefined, [total, item, at, array]);
    if (!listOf(array)) return native([combine, ...args.slice(1)]);
    const first = backwards ? binary("-", lengthOf(array), 1) : 0;
    const total = new Box("the total", args.length > 1 ? args[1] : itemAt(array, first));
    const add = (item: unknown, at: unknown): void => journal.write(total, combine(total.get(), item, at));
    const visit = (item: unknown, at: unknown): void =>
      void branch(
        args.length > 1 || binary("!==", at, first),
        () => add(item, at),
        () => undefined,
      );
    search(array, visit, { backwards });
    return total.get();
  };
}

/** `includes` and `indexOf` compare as `===` does, which for tensors is by value. */
function looking(backwards: boolean, gives: "truth" | "position"): Method {
  return (array, args, native) => {
    const [wanted] = args;
    const items = listOf(array) || !journal.isRecording ? array : itemsOf(array);
    // A tensor that is in the array itself is being looked for by identity.
    const isByValue =
      listOf(array) ||
      Unsettled.is(wanted) ||
      items.some((item) => Unsettled.is(item)) ||
      (isSymbolic(wanted)
        ? isAnonymous(wanted) || !isAmong(items, wanted)
        : !isObject(wanted) && items.some(isSymbolic));
    if (!isByValue) {
      if (isObject(wanted) && journal.isRecording)
        items.forEach((item) => requireDistinguishable(wanted, item));
      return native();
    }
    if (args.length > 1)
      throw refusal("A search for a symbolic value cannot start part-way.", "Slice the array first.");
    const isNaN = (value: unknown): unknown => binary("!==", value, value);
    const bothNaN = (item: unknown): unknown =>
      gives === "truth" && logical("&&", isNaN(wanted), () => isNaN(item));
    const matches = (item: unknown): unknown =>
      logical("||", binary("===", item, wanted), () => bothNaN(item));
    const found = (position: unknown): unknown => gives === "truth" || position;
    return search(array, matches, { backwards, found, otherwise: gives === "truth" ? false : -1 });
  };
}

function isAmong(array: unknown[], wanted: unknown): boolean {
  return typeOf(wanted) === "object" && array.includes(wanted);
}

const NOT_PLAIN = new Error("A comparison is symbolic.");

function sort(array: unknown[], compare: unknown): unknown[] {
  if (listOf(array) && typeof compare === "function") return sortList(array, compare);
  const isUnknown = isSymbolic(plainIfKnown(listOf(array)?.length));
  if (!isUnknown) changeArray(array, "sort");
  if (isUnknown || (compare === undefined && array.some((item) => isSymbolic(item) || Unsettled.is(item)))) {
    throw refusal(
      "Without a comparison, sort() compares strings.",
      "Pass a comparison, such as (a, b) => a - b.",
    );
  }
  if (typeof compare !== "function") return array.sort(compare as undefined);
  const order = (a: unknown, b: unknown): unknown => settle(call(compare, undefined, [a, b]));
  try {
    return array.sort((a, b) => {
      const result = order(a, b);
      if (isSymbolic(result)) throw NOT_PLAIN;
      return result as number;
    });
  } catch (error) {
    if (error !== NOT_PLAIN) throw error;
  }
  if (array.length > MAX_SORTED) {
    throw refusal(
      `At most ${MAX_SORTED} items can be sorted by a symbolic comparison.`,
      "Sort them as one tensor, or in a pipeline, in a component.",
    );
  }
  // Insertion by neighbours is stable, and makes the same comparisons whatever they give.
  for (let end = 1; end < array.length; end++) {
    for (let at = end; at > 0; at--) {
      const [a, b] = [array[at - 1], array[at]];
      const swaps = truth(binary(">", order(a, b), 0));
      array[at - 1] = branch(
        swaps,
        () => b,
        () => a,
      );
      array[at] = branch(
        swaps,
        () => a,
        () => b,
      );
    }
  }
  return array;
}

function changing(name: keyof unknown[] & string): Method {
  return (array, args) => {
    changeArray(array, name);
    const result: unknown = Reflect.apply(Array.prototype[name] as () => unknown, array, args.map(settle));
    return result === array ? array : journal.created(result as object);
  };
}

/** A method that only reads. On a list whose length is plain, it runs on a copy of the items. */
function reading(name: keyof unknown[] & string): Method {
  return (array, args, native) => {
    if (listOf(array)) return call(Array.prototype[name], journal.created(itemsOf(array)), args);
    if (name === "flat" && journal.isRecording) expose(array, { settles: false });
    return native();
  };
}

/** What `join` makes of an item: nothing, on the paths where it is missing. */
function joinedText(item: unknown): unknown {
  if (item instanceof OneSided && isStringTraced()) return onEachSide(item, joinedText);
  return (item instanceof Text ? item : settle(item)) ?? "";
}

function isStringTraced(): boolean {
  return overloadFor("template", journal.tracer?.subject) !== undefined;
}

function isArrayOnSomePaths(value: unknown): boolean {
  if (Unsettled.is(value))
    return value instanceof OneSided && (Array.isArray(value.value) || isArrayOnSomePaths(value.value));
  return isSymbolic(value) && isSymbolic(call(Array.isArray, undefined, [value]));
}

/** Adds the items of an array, and anything else as it is. */
function pushFlat(into: unknown[], value: unknown): unknown {
  if (Array.isArray(value)) return search(value, (item) => push(into, [item]), { skipsHoles: true });
  if (!isArrayOnSomePaths(value)) return push(into, [value]);
  if (value instanceof OneSided) return onEachSide(value, (side) => pushFlat(into, side));
  return branch(
    call(Array.isArray, undefined, [value]),
    () => forEach(value, (item) => push(into, [item])),
    () => push(into, [value]),
  );
}

function flatten(array: unknown[]): unknown[] {
  const into = journal.created([]);
  search(array, (item) => void pushFlat(into, item), { skipsHoles: true });
  return into;
}

export const ARRAY_METHODS = ifNamed<Record<string, Method>>({
  push(array, items, _, { isStatement }) {
    push(array, items);
    if (isStatement) return undefined;
    const tail = journal.tailOf(array);
    return tail === array ? lengthOf(array) : new NewLength(array, tail);
  },
  unshift(array, items) {
    unshift(array, items);
    return lengthOf(array);
  },
  pop: (array) => remove(array, "last"),
  shift: (array) => remove(array, "first"),
  at(array, [given]) {
    const known = plainIfKnown(settle(given));
    const position = isSymbolic(known)
      ? binary("-", known, binary("%", known, 1))
      : Math.trunc(+(known as number)) || 0;
    const length = lengthOf(array);
    const from = branch(
      binary("<", position, 0),
      () => binary("+", position, length),
      () => position,
    );
    const isInside = logical("&&", binary(">=", from, 0), () => binary("<", from, length));
    return branch(
      isInside,
      () => itemAt(array, from),
      () => undefined,
    );
  },
  forEach: withCallback(false, (array, visit) => search(array, (item, at) => void visit(item, at), {})),
  map: collecting(false, (into, _, result) => push(into, [result])),
  filter: collecting(true, (into, item, keeps) =>
    branch(
      keeps,
      () => push(into, [item]),
      () => undefined,
    ),
  ),
  some: withCallback(true, (array, test) =>
    search(array, test, { skipsHoles: true, found: () => true, otherwise: false }),
  ),
  every: withCallback(true, (array, test) => {
    const fails = (item: unknown, at: unknown): unknown => unary("!", truth(test(item, at)));
    return search(array, fails, { skipsHoles: true, found: () => false, otherwise: true });
  }),
  find: finding(false, "item"),
  findIndex: finding(false, "position"),
  findLast: finding(true, "item"),
  findLastIndex: finding(true, "position"),
  reduce: reducing(false),
  reduceRight: reducing(true),
  includes: looking(false, "truth"),
  indexOf: looking(false, "position"),
  lastIndexOf: looking(true, "position"),
  sort: (array, [compare]) => sort(array, compare),
  toSorted: (array, [compare]) =>
    sort(
      listOf(array) ? (arrayFrom(array) as unknown[]) : journal.created(Array.from(itemsOf(array))),
      compare,
    ),
  join(array, [separator = ","], native) {
    const joined = overloadFor("math", listOf(array)?.subject)?.(".join", [array, separator]);
    if (joined !== undefined) return joined;
    const items = itemsOf(array);
    const holdsSymbolic = journal.isRecording && expose(items, { settles: false });
    if (!holdsSymbolic && !items.some((item) => isSymbolic(item) || Unsettled.is(item))) return native();
    return concatenate(items.flatMap((item, at) => [at === 0 ? "" : separator, joinedText(item)]));
  },
  toString: (array: unknown[], _: unknown[], native: () => unknown) =>
    journal.isRecording && array.join === Array.prototype.join ? call(array.join, array, []) : native(),
  concat(array, args, native) {
    if (args.some(isArrayOnSomePaths)) return flatten(journal.created([array, ...args]));
    return [array, ...args].some(listOf) ? concat(array, args) : native();
  },
  flat(array, args, ...rest) {
    const [depth = 1] = args;
    const isOpen = (item: unknown): boolean => listOf(item) !== undefined || isArrayOnSomePaths(item);
    const isStaged = journal.isRecording && depth === 1 && (listOf(array) || itemsOf(array).some(isOpen));
    return isStaged ? flatten(array) : reading("flat")(array, args, ...rest);
  },
  flatMap(array, args, native) {
    if (!journal.isRecording || array.constructor !== Array) return native();
    return collecting(true, (into, _, result) => pushFlat(into, result))(array, args, native, {});
  },
  slice: (array, args, ...rest) =>
    listOf(array) && args.length === 0 ? arrayFrom(array) : reading("slice")(array, args, ...rest),
  copyWithin: changing("copyWithin"),
  fill: changing("fill"),
  reverse: changing("reverse"),
  splice: changing("splice"),
  entries: reading("entries"),
  keys: reading("keys"),
  toReversed: reading("toReversed"),
  toSpliced: reading("toSpliced"),
  values: reading("values"),
  with: reading("with"),
});
