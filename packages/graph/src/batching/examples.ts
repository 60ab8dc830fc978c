// The batched form that is always right: a loop over the examples.
import type { Region, Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { freeValues } from "../ir/traversal.ts";
import { INT_SCALAR } from "../primitives/checks.ts";
import type { Operand } from "../primitives/rules.ts";

/** Runs a region with no params once for each example, and stacks its results. `trips` is `count`, or DYNAMIC. */
export function overExamples(
  e: Emitter,
  example: Region,
  operandOf: (value: Value) => Operand,
  trips: number,
  count: Value,
): readonly Value[] {
  const body = e.region([INT_SCALAR], ([position]) => {
    const renaming = new Map<Value, Value>();
    for (const free of freeValues(example)) {
      const { value, batched } = operandOf(free);
      renaming.set(free, batched ? e.gather(value, position) : value);
    }
    return [e.binary("lt", e.add(position, 1), count), ...e.inline(example, [], renaming)];
  });
  return e.emitAll({ op: "loop", trips, regions: [body] }, [e.binary("lt", 0, count)]);
}
