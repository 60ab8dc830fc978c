import { checkInteger } from "@weft/core/internal";

/** Checks a whole number that may be left out. */
export function checkOptionalInteger(
  caller: string,
  role: string,
  given: unknown,
  least?: number,
): number | undefined {
  return given === undefined ? undefined : checkInteger(caller, role, given, least);
}
