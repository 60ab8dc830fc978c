// Checks arguments in the op library's words, under the name that the user called.
import { ArgumentError } from "@weft/core";
import { describe, op, readInteger, readOptions } from "@weft/tensor/internal";

export function checked<Result>(caller: string, check: () => Result): Result {
  return op(caller, check)();
}

export function optionsOf<Options extends object>(
  caller: string,
  options: Options | undefined,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  return checked(caller, () => readOptions(options, known));
}

export function wholeNumber(caller: string, role: string, given: unknown, least?: number): number {
  return checked(caller, () => readInteger(role, given, least));
}

/** A whole number that may be left out. */
export function optionalNumber(
  caller: string,
  role: string,
  given: unknown,
  least?: number,
): number | undefined {
  return given === undefined ? undefined : wholeNumber(caller, role, given, least);
}

export function checkFunction(caller: string, given: unknown): void {
  if (typeof given === "function") return;
  throw new ArgumentError(`${caller}: expected a function, but got ${describe(given)}.`);
}
