import { FormatError } from "./errors.ts";

/**
 * Refuses something stored by a later Weft. `what` starts the sentence: a path, or "The random state". A version that
 * is missing or no number is damage, which the reader words itself.
 */
export function refuseNewer(what: string, version: unknown, newest: number): void {
  if (typeof version !== "number" || !(version > newest)) return;
  throw new FormatError(`${what} has version ${version}, and this Weft reads up to version ${newest}.`, {
    fix: "Upgrade Weft.",
  });
}
