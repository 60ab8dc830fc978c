// Checks the options that users pass, with the message that each mistake deserves.
import { ArgumentError, journal } from "@weft/core/internal";
import * as z from "zod";
import { issuesOf } from "./types/ports.ts";

/** Refuses an option that is unknown or of the wrong kind. */
export function checkOptions(what: string, shape: Record<string, z.ZodType>, given: unknown): void {
  const { error } = journal.suspend(() => z.strictObject(shape).partial().safeParse(given));
  if (!error) return;
  throw new ArgumentError(`The options of ${what} are wrong: ${issuesOf(error).replace(/^at /, "")}.`, {
    fix: `They are plain values, known before the run: ${Object.keys(shape).join(", ")}.`,
  });
}

export const NAME = z.string().regex(/^[^\p{C}]{1,128}$/u, "expected 1 to 128 characters on one line");
export const FUNCTION = z.custom((value) => typeof value === "function", "expected a function");

export function requireName(what: string, { name }: { name?: string }): string {
  if (name === undefined) throw new ArgumentError(`${what} has no name.`, { fix: 'Add name: "train".' });
  return name;
}
