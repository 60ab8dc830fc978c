// Checks arguments in the op library's words, under the name that the user called.
import { op, readInteger } from "@weft/tensor/internal";

export function checked<Result>(caller: string, check: () => Result): Result {
  return op(caller, check)();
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
