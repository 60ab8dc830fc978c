// How a builtin reads what it is given. Where Python raises TypeError or ValueError, it throws a TypeError or a
// RangeError.
import { checkOptions, describe, formatSite, listOf, settle, userSite } from "@weft/core/internal";
import { failUnless } from "../runtime/control/conditions.ts";
import { isObject, isSymbolic, overloadFor, plainIfKnown } from "../runtime/dispatch.ts";
import { binary } from "../runtime/operators.ts";

/** One of JavaScript's own errors, laid out as Weft's are. */
export function failure(kind: ErrorConstructor, problem: string, fix: string): Error {
  const site = userSite();
  return new kind([problem, ...(site ? [`  at ${formatSite(site)}`] : []), fix].join("\n"));
}

export function wrongType(builtin: string, wanted: string, value: unknown): Error {
  return failure(TypeError, `${builtin}() cannot take ${describe(value)}.`, `Give it ${wanted}.`);
}

/** The value to dispatch on: for an array that has become a run-time list, that list. */
export function operand(given: unknown): unknown {
  const value = settle(given);
  return listOf(value) ?? value;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (!isObject(value) || Symbol.iterator in value) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function readOptions<Name extends string>(
  builtin: string,
  options: unknown,
  known: readonly Name[],
): Partial<Record<Name, unknown>> {
  return checkOptions(builtin, options as Record<Name, unknown> | undefined, known);
}

/** An argument that Python takes by position or by name. */
export function readParameter(builtin: string, given: unknown, name: string): unknown {
  return isRecord(given) ? readOptions(builtin, given, [name])[name] : given;
}

export function readFunction(builtin: string, value: unknown): (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw wrongType(builtin, "a function", value);
  return value as (...args: unknown[]) => unknown;
}

/** A symbolic value stays so, and is checked when the program runs. */
export function readInteger(builtin: string, given: unknown): unknown {
  const value = settle(given);
  if (isSymbolic(value)) {
    const error = failure(TypeError, `${builtin}() got a number that is not whole.`, "Give it an integer.");
    failUnless(binary("===", binary("%", value, 1), 0), () => error);
    return overloadFor("count", value)?.(value) ?? value;
  }
  const known = plainIfKnown(value);
  if (typeof known === "boolean" || Number.isSafeInteger(known)) return Number(known) + 0;
  throw wrongType(builtin, "an integer", known);
}
