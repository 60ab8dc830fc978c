// The checks that every package makes of what it is given, so that one mistake reads the same everywhere.
// `caller` is the name that the user called, and `role` is what the value is to it: "the axis", or an option's name.
import { ArgumentError } from "./errors.ts";
import { describe, quote } from "./messages.ts";

const NO_OPTIONS = Object.freeze({});

/** Whether a value is an object literal, of any realm, or has no prototype. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The error for a wrong value. `wanted` finishes the sentence "Give…". */
export function wrongValue(caller: string, role: string, given: unknown, wanted: string): ArgumentError {
  return new ArgumentError(`${caller}: ${role} cannot be ${describe(given)}.`, { fix: `Give ${wanted}.` });
}

/** Refuses options that are no object, or that have a name that is not `known`. */
export function checkOptions<Options extends object>(
  caller: string,
  options: Options,
  known: readonly string[],
): Options;
export function checkOptions<Options extends object>(
  caller: string,
  options: Options | undefined,
  known: readonly string[],
): Partial<Options>;
export function checkOptions(caller: string, options: object | undefined, known: readonly string[]): object {
  if (options === undefined) return NO_OPTIONS;
  if (!isRecord(options)) {
    throw new ArgumentError(`${caller}: the options must be an object, not ${describe(options)}.`, {
      fix: `Name them in a last argument: { ${known.join(", ")} }.`,
    });
  }
  for (const name in options) {
    if (known.includes(name)) continue;
    throw new ArgumentError(`${caller}: there is no option ${quote(name)}.`, {
      fix: `The options are: ${known.join(", ")}.`,
    });
  }
  return options;
}

export function checkInteger(
  caller: string,
  role: string,
  given: unknown,
  least = -Infinity,
  most = Infinity,
): number {
  if (Number.isSafeInteger(given) && (given as number) >= least && (given as number) <= most)
    return (given as number) + 0;
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? `, ${least} or more` : "";
  throw wrongValue(caller, role, given, `a whole number${range}`);
}

export function checkFlag(caller: string, role: string, given: unknown): boolean {
  if (typeof given === "boolean") return given;
  throw wrongValue(caller, role, given, "true or false");
}

export function checkChoice<Choice extends string>(
  caller: string,
  role: string,
  given: unknown,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(given as Choice)) return given as Choice;
  throw wrongValue(caller, role, given, `one of ${choices.map(quote).join(", ")}`);
}

export function checkFunction(caller: string, given: unknown): void {
  if (typeof given === "function") return;
  throw new ArgumentError(`${caller}: expected a function, but got ${describe(given)}.`);
}
