// Host code compares and tests plain objects in its hottest loops, so telling that one has no overloads has to be
// quick, and small enough to be inlined.
import { container, Overloads, Unsettled } from "@weft/core";

const binaries = container.resolve(Overloads).of("binary");
const truths = container.resolve(Overloads).of("truth");

/** Whether a value is a primitive, or an object for which `===` is JavaScript's own. */
export function hasPlainIdentity(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  try {
    return !binaries.covers(value) && !(value instanceof Unsettled);
  } catch {
    return true; // A revoked proxy.
  }
}

export function hasPlainTruth(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  try {
    return !truths.covers(value) && !(value instanceof Unsettled);
  } catch {
    return true;
  }
}
