// What statements and operators mean for a class of values. The converter's runtime looks these up by a
// value's class, and knows nothing else about it.
//
// The runtime owns everything that is JavaScript: it runs and rolls back branches, turns jumps into
// conditions, finds the state that differs, and takes arrays and objects apart. An overload sees only the
// leaves, and owns their types: it records regions, unifies the two sides of a branch and widens loop state.
import type { BuiltinSignatures } from "./builtins.ts";
import type { Text } from "./unsettled.ts";

/** The operators that a `unary` overload is asked about. */
export type UnaryOperator = "-" | "+" | "~" | "!";

/** The operators that a `binary` overload is asked about. */
export type BinaryOperator =
  | ("+" | "-" | "*" | "/" | "%" | "**")
  | ("&" | "|" | "^" | "<<" | ">>" | ">>>")
  | ("<" | "<=" | ">" | ">=" | "==" | "!=" | "===" | "!==");

/** Stands for a value that nothing reads, as on a path that has thrown. Anything of the right type will do. */
export const UNUSED: unique symbol = Symbol("unused");

/**
 * What crosses the edge of a region. It is one of: a number, boolean or string; an instance of a class with a
 * `binary` overload; a `List`; a plain array of the former, which stands for a list with those items and must
 * come back as a `List`; `UNUSED`. In a loop it may also be an `Unmergeable` that the overload gave earlier.
 */
export type Leaf = unknown;

/** A value that depends on which side of a branch ran. Each side may have been made in its own region. */
export interface Join {
  /** What the user calls it, for messages. */
  readonly name: string;
  readonly consequent: Leaf;
  readonly alternate: Leaf;
}

/**
 * A branch that is being recorded. It starts with its consequent open. Regions close in the reverse order of
 * their opening, but not always in the JavaScript call that opened them: after `if (c) return`, the rest of
 * the function is recorded as the alternate.
 */
export interface Fork {
  /** Closes the consequent and opens the alternate. */
  otherwise(): void;
  /**
   * Closes the alternate, records the branch, and gives one value for each join. Where two sides do not fit,
   * that value is an `Unmergeable`, which is an error only if the program goes on to use it.
   */
  join(joins: readonly Join[]): unknown[];
  /** Closes whichever side is open, and records nothing. */
  abandon(): void;
}

/** A value that one iteration hands to the next. */
export interface Carried {
  readonly name: string;
  readonly initial: Leaf;
  /**
   * What it was after an abandoned pass, or `UNUSED`. Only its type means anything. Starting from the wider
   * of the two types saves a pass, and it is the only type there is when `initial` is `UNUSED`.
   */
  readonly sample: Leaf;
}

/** What the runtime knows of a loop when it asks a `loop` overload to record it. */
export interface LoopPlan {
  /** Whether the first iteration runs: `true`, or a result of `truth`. The body then ends with the next test. */
  readonly go: unknown;
  readonly carried: readonly Carried[];
  /** What a `for…of` runs over. */
  readonly over?: unknown;
}

/**
 * A loop that is being recorded. The runtime makes passes over the body, each `begin` and then `end` or
 * `abandon`. When a pass finds more state, it abandons it and calls the overload again with a longer plan.
 */
export interface Loop {
  /**
   * Opens a fresh body. `iteration` counts from 0, and `values` stand for the carried ones. One that cannot
   * be carried, because it changes shape for instance, is an `Unmergeable` here and in the final values.
   */
  begin(): { readonly iteration: unknown; readonly values: readonly unknown[] };
  /**
   * Closes the body. If every type is stable, it records the loop and gives the final values. If not, it
   * widens them, drops the body and gives `undefined`, and the runtime makes another pass. `go` is a boolean
   * or a result of `truth`. `trips` is set, to 1 or more, when the body runs exactly that often.
   */
  end(outcome: {
    readonly go: unknown;
    readonly next: readonly Leaf[];
    readonly trips?: number;
  }): unknown[] | undefined;
  /** Closes the open body, and records nothing. */
  abandon(): void;
}

/** Items by position, for `for…of`. Positions and the length are numbers, plain or symbolic. */
export interface Sequence {
  /** Read again at each iteration. */
  readonly length: unknown;
  item(position: unknown): unknown;
  /** A value whose `loop` overload records the loop. Without one it is a counted loop, unrolled if short. */
  readonly subject?: unknown;
}

/**
 * The contents of an array whose length is known only at run time. It is immutable: the user's array keeps
 * its identity, and the journal says which list it holds now. A position that is out of range is an error at
 * run time. A foreign function that is passed the array gets the list instead.
 */
export abstract class List implements Sequence {
  abstract readonly length: unknown;
  abstract readonly subject: unknown;
  abstract item(position: unknown): unknown;
  abstract with(position: unknown, item: unknown): List;
  abstract append(item: unknown): List;
  abstract prepend(item: unknown): List;
  /** Without its first or last item. The runtime has tested that there is one. */
  abstract dropFirst(): List;
  abstract dropLast(): List;
}

/** A list of objects or arrays that are all alike, kept as one list for each of their leaves. */
export abstract class ColumnList extends List {
  abstract readonly columns: readonly List[];
  abstract withColumns(columns: readonly List[]): List;
  /** The item that has these leaves, one from each column. It stays usable after the trace. */
  abstract assemble(leaves: unknown[]): unknown;
}

/** What each overload takes and returns, by name. A package adds its own by declaration merging. */
export interface OverloadSignatures extends BuiltinSignatures {
  /** Whether the value stands for one that is known only later. An eager tensor does not. */
  symbolic: (value: never) => boolean;
  /** Whether it is another library's value, which code that is not converted never takes for a condition. */
  foreign: (value: never) => boolean;
  /** Whether it stands for one number or boolean, so that its identity means nothing, as a key for instance. */
  anonymous: (value: never) => boolean;
  /**
   * Found by the left operand, or else the right. The runtime keeps comparisons with `null` and `undefined`
   * plain, and sends `+` with a string to `template`. Host code calls this too.
   */
  binary: (operator: BinaryOperator, left: never, right: never) => unknown;
  unary: (operator: UnaryOperator, value: never) => unknown;
  /** The value as a condition: a boolean if that is known now, or else a symbolic boolean. */
  truth: (value: never) => unknown;
  /** The plain value, where one would serve better, such as an array's index. `undefined` if there is none. */
  plain: (value: never) => number | boolean | string | undefined;
  /** `typeof`, for a value that stands for a primitive. It is a symbolic string if only the run can tell. */
  typeof: (value: never) => unknown;
  /** For a number that stands for a boolean on some paths: a symbolic condition that says on which. */
  isBoolean: (value: never) => unknown;
  /** Runs a call that staged code makes of one of the value's methods. `call` makes it as usual. */
  method: (self: never, args: readonly unknown[], call: () => unknown) => unknown;
  /**
   * `target[key]`, for every key, `length` and the names of methods included. Without this overload, an
   * instance of a class with a `binary` overload is read directly, and never through the journal.
   */
  get: (target: never, key: never) => unknown;
  set: (target: never, key: never, value: never) => void;
  /** A string with symbolic values in it. Without this overload, it stays a `Text`. */
  template: (text: Text) => unknown;
  /** `undefined` leaves the value to its own iterator, as outside a trace. */
  iterate: (value: never) => Sequence | undefined;
  /** Found by the condition, a symbolic result of `truth`. */
  if: (condition: never) => Fork;
  /** Found by `subject`: the symbolic test, a condition that an exit depends on, or `Sequence.subject`. */
  loop: (subject: never, plan: LoopPlan) => Loop;
  /**
   * Records, in the open region, that `error` is thrown when it runs. Found by the region's condition or
   * subject. If the error's message has symbolic values in it, `Text.messageOf(error)` has them.
   */
  throw: (subject: never, error: unknown) => void;
  /** A list with these items, for an array that the symbolic `subject` is about to index. */
  list: (subject: never, items: readonly unknown[]) => List;
}
