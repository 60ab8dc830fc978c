// A symbol holds only what its outputs depend on. So a `throw` is a node, which is handed outwards through each
// branch and loop around it, until the outputs of `buildSymbol` are made to wait for it.
import { StagingError } from "@weft/core";
import type { Entry } from "../graph/node.ts";
import { build } from "./operators.ts";

/** The effects of each open region, from the outermost. */
const open: Entry[][] = [];

/** Gives a function that closes the region, and any inside it, and gives its effects. */
export function openEffects(): () => Entry[] {
  const effects: Entry[] = [];
  open.push(effects);
  return () => {
    if (open.includes(effects)) open.length = open.indexOf(effects);
    return effects;
  };
}

/** Gives a function that forgets the effects that the open region gets from now on. */
export function markEffects(): () => void {
  const effects = open.at(-1) ?? [];
  const { length } = effects;
  return () => void effects.splice(length);
}

export function addEffect(effect: Entry): void {
  if (open.length === 0) {
    throw new StagingError(
      "A symbol decides whether this code throws, and no output is there to carry that.",
      {
        fix: "Call it inside buildSymbol(() => ...).",
      },
    );
  }
  open[open.length - 1].push(effect);
}

/** The same value, once the effects have happened. */
export function after(effects: readonly Entry[], value: Entry): Entry {
  return effects.length === 0 ? value : build("after", [...effects, value]);
}
