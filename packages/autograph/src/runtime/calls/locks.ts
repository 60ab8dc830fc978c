// Freezing, sealing, preventing extensions and setting a prototype. The journal can neither undo these nor repeat them.
import { journal, settle } from "@weft/core/internal";
import { isObject, isOverloaded } from "../dispatch.ts";
import { changeIrreversibly, refusal } from "../refusals.ts";
import { beforeChanging, identityOf, mayBeLocked } from "../state/aliases.ts";
import type { StagedVersion } from "./natives.ts";

/** Whether it stands in for an object that outlives the call, such as an argument. */
function isStandIn(object: object): boolean {
  return !journal.isOutside(object) && identityOf(object) !== 0;
}

/** `isLocked` says whether there is nothing left to do. */
export function locking(
  isLocked: (target: object) => boolean,
  what = "Freezing or sealing an object",
): StagedVersion {
  return (_, [given], native) => {
    const target = settle(given);
    if (!isObject(target) || isOverloaded(target) || isLocked(target)) return native();
    const fix = "Do it to a new copy, such as { ...object }, or outside the compiled function.";
    if (isStandIn(target)) throw refusal(`${what} that is older than the call cannot be compiled.`, fix);
    changeIrreversibly(what, target, fix);
    beforeChanging(target);
    return native();
  };
}

export function testingLock(_: unknown, [given]: unknown[], native: () => unknown): unknown {
  const target = settle(given);
  if (!isObject(target) || (!isStandIn(target) && !mayBeLocked(target))) return native();
  throw refusal(
    "Whether this object is frozen or sealed is known only at run time.",
    "Test it outside the compiled function, or keep a flag beside it.",
  );
}
