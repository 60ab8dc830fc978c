// Checks the options that users pass, with the message that each mistake deserves.
import { ArgumentError, checkOptions, journal } from "@weft/core/internal";
import * as z from "zod";
import { issuesOf } from "./types/ports.ts";

/** Refuses an option that is unknown or does not fit its schema. */
export function checkSchemas(caller: string, options: unknown, schemas: Record<string, z.ZodType>): void {
  const given = checkOptions(caller, options as object, Object.keys(schemas));
  const { error } = journal.suspend(() => z.object(schemas).partial().safeParse(given));
  if (!error) return;
  throw new ArgumentError(`${caller}: the options are wrong: ${issuesOf(error).replace(/^at /, "")}.`, {
    fix: "Each is a plain value, known before the run.",
  });
}

export const NAME = z.string().regex(/^[^\p{C}]{1,128}$/u, "expected 1 to 128 characters on one line");
export const FUNCTION = z.custom((value) => typeof value === "function", "expected a function");

export function requireName(what: string, { name }: { name?: string }): string {
  if (name === undefined) throw new ArgumentError(`${what} has no name.`, { fix: 'Add name: "train".' });
  return name;
}
