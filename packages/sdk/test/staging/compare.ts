// Runs one function as written on numbers and under jit on float64 tensors, and compares all that can be seen.
import { jit } from "@weft/sdk";
import { expect } from "vitest";
import { asTensors, type Input, observe, plainly, type Program } from "./observe.ts";

/**
 * For a function with state of its own. `make` gives the function and a view of that state, once for each way of
 * running it: on numbers, compiled on tensors, and compiled on numbers.
 */
export function agreeWithState(make: () => [Program, () => unknown], ...calls: Input[][]) {
  const history = (wrap: (fn: Program) => Program, convert: (args: Input[]) => unknown[]) => {
    const [fn, state] = make();
    const wrapped = wrap(fn);
    return calls.map((args) => ({ ...observe(wrapped, convert(args)), state: plainly(state()) }));
  };
  const expected = history((fn) => fn, structuredClone);
  expect(history(jit, asTensors)).toEqual(expected);
  expect(history(jit, structuredClone)).toEqual(expected);
}

export function agree(fn: Program, ...calls: Input[][]) {
  agreeWithState(() => [fn, () => undefined], ...calls);
}

/** Calls for a function of one scalar. */
export function each(...values: Input[]) {
  return values.map((value) => [value]);
}
