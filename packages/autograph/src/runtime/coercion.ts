// JavaScript's ToPrimitive, for a trace. The engine's own would read an array or a Date behind the journal's back,
// and would pass over a `valueOf` that gives a traced number, since that is an object.
import { journal, Unsettled } from "@weft/core/internal";
import { isObject, isOverloaded } from "./dispatch.ts";

interface Reach {
  readonly getProperty: (target: object, key: PropertyKey) => unknown;
  readonly call: (callee: unknown, self: unknown, args: unknown[]) => unknown;
}

let reach: Reach = {
  getProperty: (target, key) => Reflect.get(target, key) as unknown,
  call: (callee, self, args) => Reflect.apply(callee as () => unknown, self, args) as unknown,
};

/** Reads and calls are built on the operators, which are built on this file, so they are handed in and not imported. */
export function coerceThrough(given: Reach): void {
  reach = given;
}

/** Whether it is an object that an operator would coerce, in a trace. */
export function needsCoercion(value: unknown): value is object {
  return isObject(value) && journal.tracer !== undefined && !isOverloaded(value) && !Unsettled.is(value);
}

export function toPrimitive(value: unknown, hint: "default" | "number" | "string"): unknown {
  if (!needsCoercion(value)) return value;
  const { getProperty, call } = reach;
  const isDone = (result: unknown): boolean => typeof result !== "function" && !needsCoercion(result);
  const exotic = getProperty(value, Symbol.toPrimitive);
  if (exotic !== undefined && exotic !== null) {
    const result = call(exotic, value, [hint]);
    if (isDone(result)) return result;
  } else {
    for (let turn = 0; turn < 2; turn++) {
      const method = getProperty(value, (turn === 0) === (hint === "string") ? "toString" : "valueOf");
      const result = typeof method === "function" ? call(method, value, []) : value;
      if (isDone(result)) return result;
    }
  }
  throw new TypeError("Cannot convert object to primitive value");
}
