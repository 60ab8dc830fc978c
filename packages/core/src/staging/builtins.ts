// The registries of the builtins of @weft/autograph, which `Math.*`, `Number` and `console.log` use too.
// An overload that returns `undefined` leaves the value to the builtin itself, which can do with the `binary`,
// `truth` and `iterate` overloads alone. `next`, `order` and `print` are the exceptions.

/** How `sorted`, `min` and `max` compare items. */
export interface Ordering {
  readonly key?: (item: never) => unknown;
}

export interface BuiltinSignatures {
  /** Also `Math.abs`. */
  abs: (value: never) => unknown;
  /** Also `.length`, where the value has no such property. */
  len: (value: never) => unknown;
  /** Found by the first bound that has one. */
  range: (start: never, stop: never, step: never) => unknown;
  /** A symbolic integer as a JavaScript number, so that `range` and `enumerate` count in no narrower type. */
  count: (value: never) => unknown;
  enumerate: (iterable: never, start: never) => unknown;
  /** Used only when every iterable has this same overload, as is `map`. */
  zip: (iterables: never, options: { readonly strict: boolean }) => unknown;
  map: (fn: never, iterables: never) => unknown;
  /** With no predicate, the items that are true are kept. */
  filter: (predicate: never, iterable: never) => unknown;
  any: (iterable: never) => unknown;
  all: (iterable: never) => unknown;
  /** `fallback` holds the default, if one was given. */
  next: (iterator: never, ...fallback: never[]) => unknown;
  /** `positions` gives the order that the builtin would put the items in: an array, or a result of `order`. */
  sorted: (
    iterable: never,
    options: Ordering & { readonly reverse: boolean; positions(): unknown },
  ) => unknown;
  /**
   * The positions that sort symbolic keys stably, as something iterable. The keys are an array or a `List`,
   * each a scalar or an array of them. Found by the first symbolic one, or by the list's subject.
   */
  order: (keys: never, reverse: boolean) => unknown;
  min: (iterable: never, options: Ordering & { readonly default?: unknown }) => unknown;
  max: (iterable: never, options: Ordering & { readonly default?: unknown }) => unknown;
  int: (value: never, base: number | undefined) => unknown;
  /** Also `Number`, where `math` gives nothing. */
  float: (value: never) => unknown;
  /**
   * Also `console.log` and its kin. Found by the first value that has one, or else by the subject of the
   * trace. Call `write` with what to show in the values' place, at the time when it is to be shown.
   */
  print: (values: readonly unknown[], write: (shown: readonly unknown[]) => void) => void;
  /**
   * One of JavaScript's own functions, by its full name: "Math.sqrt", "Number", "Boolean", "Number.isNaN".
   * Found by the first argument that has one; "Math.random" by the subject of the trace.
   */
  math: (name: string, args: never) => unknown;
}
