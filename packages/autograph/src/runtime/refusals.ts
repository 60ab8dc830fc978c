// Errors that end a trace. The program's own `catch` never sees them, since the real program would not.
import { cursor, journal, type Site, StagingError } from "@weft/core/internal";
import type { Feature } from "../features.ts";
import { isObject } from "./dispatch.ts";

const fatal = new WeakSet<object>();
const final = new WeakSet<object>();

export function refusal(problem: string, fix: string): StagingError {
  return markFatal(new StagingError(problem, { fix }));
}

/** A refusal that tracing a loop in another way cannot cure. */
export function finalRefusal(problem: string, fix: string): StagingError {
  const error = refusal(problem, fix);
  final.add(error);
  return error;
}

export function markFatal<Thrown extends Error>(error: Thrown): Thrown {
  fatal.add(error);
  if (journal.tracer) journal.refusal ??= error;
  return error;
}

export function isFatal(error: unknown): error is Error {
  if (!journal.isRecording || !isObject(error)) return false;
  if (error instanceof StagingError) markFatal(error);
  return fatal.has(error);
}

export function isFinal(error: unknown): boolean {
  return final.has(error as object);
}

/** The features that are off in the file of each site. */
export const switchedOff = new WeakMap<Site, readonly Feature[]>();

export function requireFeature(feature: Feature, what: string): void {
  if (!cursor.site || !switchedOff.get(cursor.site)?.includes(feature)) return;
  throw refusal(
    `${what} needs the feature "${feature}", which is switched off.`,
    "Switch it on in the converter's options, or use plain values here.",
  );
}

/** Refuses a change that could not be merged after a branch. */
export function requireUnconditional(what: string, object: object | undefined, fix: string): void {
  const birth = object ? journal.birthOf(object) : 0;
  if (journal.layers.some((layer) => layer.isConditional && birth < layer.start)) {
    throw refusal(`${what} cannot happen under a symbolic condition or in a staged loop.`, fix);
  }
}

/** Allows a change that the journal cannot undo or repeat, if it will never have to. */
export function changeIrreversibly(what: string, object: object | undefined, fix: string): void {
  requireUnconditional(what, object, fix);
  if (object && journal.isOutside(object)) {
    throw refusal(`${what} would happen once, while tracing, and not at each call.`, fix);
  }
  const birth = object ? journal.birthOf(object) : 0;
  for (const layer of journal.layers) if (birth < layer.start) layer.isIrreversible = true;
}
