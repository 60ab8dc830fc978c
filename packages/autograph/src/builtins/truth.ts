// `len`, Python's idea of truth, which rests on it, and `any` and `all`.
import { journal, List, OneSided, Text } from "@weft/core/internal";
import { lengthOf } from "../runtime/state/arrays.ts";
import { branch, onEachSide, truth } from "../runtime/control/conditions.ts";
import { isObject, isOverloaded, overloadFor } from "../runtime/dispatch.ts";
import { binary, unary } from "../runtime/operators.ts";
import { isRecord, operand, wrongType } from "./arguments.ts";
import { Cell, collect, each, streamOf } from "./stream.ts";

function sizeOf(value: unknown): unknown {
  const overloaded = overloadFor("len", value)?.(value);
  if (overloaded !== undefined) return overloaded;
  if (typeof value === "string") return value.replace(/[\u{10000}-\u{10ffff}]/gu, ".").length;
  if (!isObject(value)) return undefined;
  if (value instanceof List) return value.length;
  if (Array.isArray(value)) return journal.isRecording ? lengthOf(value) : value.length;
  if (value instanceof Map || value instanceof Set)
    return journal.isRecording ? collect(value).length : value.size;
  if (isRecord(value)) return Object.keys(value).length;
  if (!("length" in value)) return undefined;
  const length = journal.get(value, "length");
  return typeof length === "number" || isOverloaded(length) ? length : undefined;
}

/** The number of items: a string's code points, a tensor's rows, a plain object's keys. */
export function len(value: string | object): number {
  const size = sizeOf(operand(value));
  if (size === undefined) throw wrongType("len", "a string or a collection", value);
  return size as number;
}

/** Unlike in JavaScript, an empty collection is false and NaN is true. The answer may be symbolic. */
export function isTruthy(given: unknown): unknown {
  if (given instanceof OneSided) return onEachSide(given, isTruthy);
  if (given instanceof Text && given.strings.join("") !== "") return true;
  const value = operand(given);
  if (typeof value === "number") return value !== 0;
  if (!isObject(value)) return Boolean(value);
  if (isOverloaded(value))
    return branch(
      value,
      () => true,
      () => truth(binary("!==", value, value)),
    );
  if (overloadFor("truth", value)) return truth(value);
  const size = sizeOf(value);
  return size === undefined || truth(binary("!==", size, 0));
}

/** Whether an item's truth is `wanted`. Later items are not pulled. */
function meets(builtin: string, iterable: unknown, wanted: boolean): unknown {
  const isMet = new Cell(false);
  const [stop, goOn] = [(): boolean => (isMet.set(true), true), (): boolean => false];
  each(streamOf(builtin, iterable), (item) =>
    branch(isTruthy(item), wanted ? stop : goOn, wanted ? goOn : stop),
  );
  return isMet.get();
}

/** Whether some item is true. */
export function any(iterable: Iterable<unknown>): boolean {
  const value = operand(iterable);
  return (overloadFor("any", value)?.(value) ?? meets("any", iterable, true)) as boolean;
}

/** Whether every item is true. */
export function all(iterable: Iterable<unknown>): boolean {
  const value = operand(iterable);
  return (overloadFor("all", value)?.(value) ?? unary("!", meets("all", iterable, false))) as boolean;
}
