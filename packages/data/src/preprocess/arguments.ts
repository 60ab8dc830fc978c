// Checks an op's arguments when its chain is built, so that a mistake shows before any data is read.
import { ArgumentError, describe } from "@weft/core/internal";
import type { Size } from "../images/picture.ts";

export function refusal(role: string, given: unknown, wanted: string): ArgumentError {
  const shown =
    Array.isArray(given) && given.length <= 8 ? `[${given.map(describe).join(", ")}]` : describe(given);
  return new ArgumentError(`${role} cannot be ${shown}.`, { fix: `Give ${wanted}.` });
}

export function readWhole(role: string, given: unknown, least = 1, most = 2 ** 31 - 1): number {
  if (Number.isInteger(given) && (given as number) >= least && (given as number) <= most)
    return given as number;
  throw refusal(role, given, `a whole number from ${least} to ${most}`);
}

export function readReal(role: string, given: unknown): number {
  if (Number.isFinite(given)) return given as number;
  throw refusal(role, given, "a number");
}

/** One number, or one for each channel. */
export function readReals(role: string, given: unknown): number[] {
  const numbers: unknown[] = Array.isArray(given) ? given : [given];
  if (numbers.length > 0 && numbers.every(Number.isFinite)) return numbers as number[];
  throw refusal(role, given, "a number, or a list with one for each channel");
}

export function readBoolean(role: string, given: unknown): boolean {
  if (typeof given === "boolean" || given === 0 || given === 1) return Boolean(given);
  throw refusal(role, given, "True or False");
}

export function readString(role: string, given: unknown): string {
  if (typeof given === "string") return given;
  throw refusal(role, given, "a string");
}

/** One string stands for a list of one. */
export function readStrings(role: string, given: unknown): string[] {
  const strings: unknown[] = Array.isArray(given) ? given : [given];
  if (strings.every((item) => typeof item === "string")) return strings;
  throw refusal(role, given, "a string or a list of strings");
}

export function readOneOf<Choice extends string>(
  role: string,
  given: unknown,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(given as Choice)) return given as Choice;
  throw refusal(role, given, `one of ${choices.map((choice) => `"${choice}"`).join(", ")}`);
}

export function readSize(role: string, given: unknown): Size {
  const sides: unknown[] = Array.isArray(given) ? given : [given, given];
  if (sides.length === 2 && sides.every((side) => Number.isInteger(side) && (side as number) > 0))
    return sides as [number, number];
  throw refusal(role, given, "a positive whole number, or (height, width)");
}

export function readShapeList<Item>(role: string, given: unknown, read: (item: unknown) => Item): Item[] {
  if (Array.isArray(given)) return given.map(read);
  throw refusal(role, given, "a tuple of sizes, such as (16,) or (4, 4)");
}
