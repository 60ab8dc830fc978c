// JavaScript fills in a default parameter before the callee's prologue runs, and only for a real `undefined`.
// So a call with an argument that is undefined on some paths is made once for each side.
import { journal, OneSided, propertySlot } from "@weft/core/internal";
import { branch } from "../control/conditions.ts";
import { isPlainData } from "../state/exposure.ts";

const MAX_DEPTH = 4;

export function mayBeUndefined(value: unknown): value is OneSided {
  return value instanceof OneSided && (value.otherwise !== null || mayBeUndefined(value.value));
}

/** Runs `call` on each path, with every such value in `args` replaced by what it is there. */
export function onEachDefault(args: unknown[], isDeep: boolean, call: (args: unknown[]) => unknown): unknown {
  const found = find(args, isDeep ? MAX_DEPTH : 0);
  if (!found) return call(args);
  const { owner, key, value } = found;
  const side = (known: unknown) => (): unknown => {
    if (owner === args) return onEachDefault(args.with(Number(key), known), isDeep, call);
    journal.write(propertySlot(owner, key), known);
    return onEachDefault(args, isDeep, call);
  };
  return branch(value.isPresent, side(value.value), side(value.otherwise));
}

function find(owner: object, depth: number): { owner: object; key: string; value: OneSided } | undefined {
  for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
    if (mayBeUndefined(value)) return { owner, key, value };
    const inner = depth > 0 && isPlainData(value) ? find(value, depth - 1) : undefined;
    if (inner) return inner;
  }
  return undefined;
}
