// Objects that may or may not have been changed, because a symbolic condition chose which one a change went to.
// Nothing may read one: not staged code, and not `jit` when it hands one out.
import { StagingError } from "../errors.ts";
import { formatSite, type Site } from "../site.ts";

/** Each with the line that made the change. */
export const staleObjects = new WeakMap<object, Site | undefined>();

/** Objects whose parts were copied into a run-time list, or out of one. A change to one would be lost. */
export const listItems = new WeakSet<object>();

export function requireNotStale(object: object): void {
  if (!staleObjects.has(object)) return;
  const site = staleObjects.get(object);
  throw new StagingError(
    `Whether this is the object that was changed${site ? ` at ${formatSite(site)}` : ""} depends on a symbolic condition.`,
    { fix: "Build a new object in place of changing this one, or keep its parts in separate variables." },
  );
}
