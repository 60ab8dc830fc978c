// The batched form that is always right: a loop over the examples.
import { formatType, isDynamic, type Region, ShapeError, type Value } from "@weft/core";
import { renamed, type Renaming } from "../ir/builder.ts";
import { Emitter } from "../ir/emitter.ts";
import { freeValues, hasEffects, usedValues } from "../ir/traversal.ts";
import { INT_SCALAR } from "../primitives/checks.ts";
import type { Operand } from "../primitives/rules.ts";
import { mayGoFirst } from "./plan.ts";

export interface Batched<Outer extends Region> {
  readonly region: Outer;
  /** For each result, whether it gained the axis too. If not, it is the same for every example. */
  readonly batched: readonly boolean[];
}

/** Which results are batched. A list cannot be. */
export function checkStackable(results: readonly Value[], isBatched: (result: Value) => boolean): boolean[] {
  const ragged = results.find((result) => isBatched(result) && isDynamic(result.type.shape));
  if (!ragged) return results.map(isBatched);
  throw new ShapeError(
    `vmap: each example gives a ${formatType(ragged.type)} of run-time length, and those do not stack.`,
    {
      fix: "Reduce the list, or reshape it to a fixed size, inside the mapped function.",
    },
  );
}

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

/** The batched form of a region as one loop, with what all examples share before it. */
export function oneByOne(region: Region, mapped: readonly Value[], size: number): Batched<Region> {
  const e = new Emitter();
  const varying = new Set(mapped);
  const renaming: Renaming = new Map();
  for (const param of region.params) {
    const { dtype, shape } = param.type;
    renaming.set(param, e.param({ dtype, shape: varying.has(param) ? [size, ...shape] : shape }));
  }
  let isGuarded = false;
  const nodes = region.nodes.filter((node) => {
    const varies =
      hasEffects(node) ||
      usedValues(node).some((value) => varying.has(value)) ||
      (isGuarded && !mayGoFirst(node));
    isGuarded ||= hasEffects(node);
    if (varies) for (const output of node.outputs) varying.add(output);
    else e.copy(node, renaming);
    return varies;
  });
  const batched = checkStackable(region.results, (result) => varying.has(result));
  const results = region.results.filter((_, at) => batched[at]);
  const operandOf = (value: Value): Operand => ({
    value: renaming.get(value) ?? value,
    batched: varying.has(value),
  });
  const stacks = overExamples(
    e,
    { params: [], nodes, results },
    operandOf,
    size,
    e.length(operandOf(mapped[0]).value),
  );
  results.forEach((result, at) => renaming.set(result, stacks[at]));
  return { region: e.root.finish(renamed(region.results, renaming)), batched };
}
