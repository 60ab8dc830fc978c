// The types of operators' options, and their spelling as text, which is Python's.
import { DTYPES, type DType, MAX_ELEMENTS, type OptionType } from "@weft/core";

/** The type of an option that is required, as `option.integer()` gives it. */
export interface Option<Value> extends OptionType<Value> {
  /** The same type with a default. With a default of `null`, it takes `null` too. */
  or(value: null): Defaulted<Value | null>;
  or(value: Value): Defaulted<Value>;
}

/** The type of an option that may be left out. */
export interface Defaulted<Value> extends OptionType<Value> {
  readonly default: Value;
}

/** The least and the greatest value of a numeric option. */
export interface Bounds {
  readonly min?: number;
  readonly max?: number;
}

/** The most items in a tuple, and so the most axes in a shape. */
const MAX_TUPLE = 64;

function define<Value>(expected: string, parse: (text: string) => Value | undefined): Option<Value> {
  const or = (value: Value | null): Defaulted<Value | null> =>
    value === null
      ? {
          expected: `${expected}, or null`,
          parse: (text) => (text === "None" ? null : parse(text)),
          default: null,
        }
      : { expected, parse, default: value };
  return { expected, parse, or } as Option<Value>;
}

function parseNumber(given: string): number | undefined {
  const text = given.trim();
  if (/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?L?$/i.test(text)) return parseFloat(text);
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?nan$/i.test(text) ? NaN : undefined;
}

function bounded(noun: string, { min, max }: Bounds, fits: (value: number) => boolean): Option<number> {
  const range = (min === undefined ? "" : ` from ${min}`) + (max === undefined ? "" : ` up to ${max}`);
  return define(noun + range, (text) => {
    const value = parseNumber(text);
    if (value === undefined || !fits(value)) return undefined;
    return (min === undefined || value >= min) && (max === undefined || value <= max) ? value : undefined;
  });
}

function integer(bounds: Bounds = {}): Option<number> {
  return bounded(
    "a whole number",
    bounds,
    (value) => Number.isInteger(value) && Math.abs(value) <= MAX_ELEMENTS + 1,
  );
}

/** `(3)` and a bare `3` are tuples of one, as they are to MXNet. */
function tuple<Item>(item: OptionType<Item>): Option<readonly Item[]> {
  return define(`a list of which each is ${item.expected}`, (text) => {
    const inner = /^\s*(?:\((.*)\)|\[(.*)\])\s*$/s.exec(text);
    const parts = (inner ? (inner[1] ?? inner[2]) : text)
      .split(",", MAX_TUPLE + 2)
      .map((part) => part.trim());
    if (parts.at(-1) === "") parts.pop();
    const items = parts.map((part) => item.parse(part));
    return items.length > MAX_TUPLE || items.includes(undefined) ? undefined : (items as Item[]);
  });
}

function choice<const Choice extends string>(...choices: Choice[]): Option<Choice> {
  return define(`one of ${choices.map((one) => `"${one}"`).join(", ")}`, (text) =>
    choices.find((one) => one === text),
  );
}

/** The types that an operator's options can have. */
export const option = {
  integer,
  number: (bounds: Bounds = {}): Option<number> => bounded("a number", bounds, () => true),
  boolean: (): Option<boolean> =>
    define("true or false", (text) =>
      /^(?:true|1)$/i.test(text) ? true : /^(?:false|0)$/i.test(text) ? false : undefined,
    ),
  string: (): Option<string> => define("a string", (text) => text),
  dtype: (): Option<DType> => choice(...DTYPES),
  choice,
  tuple,
};

/** A value as an option's text, or `undefined` if no option can have it. */
export function formatOption(value: unknown): string | undefined {
  if (value === null) return "None";
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return Object.is(value, -0) ? "-0" : String(value);
  if (!Array.isArray(value)) return undefined;
  const items = Array.from(value, (item) => (Array.isArray(item) ? undefined : formatOption(item)));
  return items.includes(undefined) ? undefined : `(${items.join(", ")}${items.length === 1 ? "," : ""})`;
}
