// All that can be seen of a call: its result or error, and its logs, with every tensor read.
import { doNotConvert } from "@weft/autograph";
import { isTensor, tensor } from "@weft/sdk";

export type Input = number | number[];
export type Program = (...args: never[]) => unknown;

export interface Outcome {
  result?: unknown;
  error?: unknown;
  logs: unknown[];
}

/** A value with its tensors read. */
export function plainly(value: unknown): unknown {
  if (isTensor(value)) return value.toArray();
  if (Array.isArray(value)) return value.map(plainly);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, plainly(item)]));
  if (typeof value !== "object" || value === null) return value;
  const own = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plainly(item)]));
  return value instanceof Error ? { ...own, class: value.constructor.name, message: value.message } : own;
}

let logs: unknown[] = [];

/** Always the same function, since a compiled one that logs is traced again when `console.log` changes. */
const collect = doNotConvert((...values: unknown[]) => void logs.push(plainly(values)));

export function observe(fn: Program, args: readonly unknown[]): Outcome {
  logs = [];
  const { log } = console;
  console.log = collect;
  try {
    return { result: plainly(Reflect.apply(fn, undefined, args)), logs };
  } catch (error) {
    return { error: plainly(error), logs };
  } finally {
    console.log = log;
  }
}

export function asTensors(args: readonly Input[]) {
  return args.map((arg) => tensor(arg, { dtype: "float64" }));
}
