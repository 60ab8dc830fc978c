// A module's parameters are found in its public fields, so one that it keeps in a private field or a closure would be
// neither trained nor saved. Nothing can search those places, but a gradient sees which variables a method reads.
import { container, cursor, formatShape, formatSite, Logger } from "@weft/core/internal";
import { variablesOfGradient } from "@weft/tensor/internal";
import { isFrozen, isParameter } from "./parameters.ts";
import { findAll } from "./walk.ts";

let isWatching = false;

/** Runs a call of a module's method, and warns if that reads a parameter which training is going to miss. */
export function watchForHidden(module: object, args: readonly unknown[], call: () => unknown): unknown {
  // The outermost module answers for all that it calls.
  const before = isWatching ? undefined : variablesOfGradient();
  if (!before) return call();
  const { site } = cursor;
  isWatching = true;
  let result: unknown;
  try {
    result = call();
  } finally {
    isWatching = false;
  }
  const read = variablesOfGradient()?.others.slice(before.others.length).filter(isParameter) ?? [];
  if (read.length === 0) return result;
  const own = findAll(module, isParameter);
  if (![...own.keys()].some((parameter) => before.chosen.has(parameter))) return result;
  const given = findAll(args, isParameter);
  const hidden = read.filter((one) => !own.has(one) && !given.has(one) && !isFrozen(one));
  if (hidden.length === 0) return result;
  const message =
    `${module.constructor.name} uses variables that are not in its public fields, so they are neither trained nor saved with it. ` +
    `Their shapes: ${hidden.map(({ shape }) => formatShape(shape)).join(", ")}.${site ? `\n  at ${formatSite(site)}` : ""}\n` +
    "Keep them in a public field, and not in a #private one or a closure. If they are meant to stay as they are, freeze() them.";
  container.resolve(Logger).warnOnce(message, message);
  return result;
}
