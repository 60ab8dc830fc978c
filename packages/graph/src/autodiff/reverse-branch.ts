// The gradient of a branch is a branch on the same test, so the side not taken computes nothing.
import { type Node, type NodeOf, sameType, type TensorType, type Value } from "@weft/core";
import { extendBranch } from "../ir/extend.ts";
import { usedValues } from "../ir/traversal.ts";
import { conditionAs } from "./conditions.ts";
import { type Cotangent, Cotangents } from "./cotangents.ts";
import { planResiduals, replay } from "./residuals.ts";
import type { Sweep } from "./sweep.ts";

/** Outputs for the values that each side saves. Only one side runs, so the two share those of one type. */
function shareSlots(saved: readonly (readonly Value[])[]): { types: TensorType[]; holders: Value[][] } {
  const types: TensorType[] = [];
  const holders = saved.map((values) => {
    const held: Value[] = [];
    const inherited = types.slice();
    for (const value of values) {
      const free = inherited.findIndex((type, slot) => !(slot in held) && sameType(type, value.type));
      held[free >= 0 ? free : types.push(value.type) - 1] = value;
    }
    return held;
  });
  return { types, holders };
}

export function reverseBranch(
  sweep: Sweep,
  node: NodeOf<"if">,
  given: readonly (Cotangent | undefined)[],
  outer: Cotangents,
): Node[] {
  const { e, active } = sweep;
  const captured = [...new Set(usedValues(node))].filter((value) => active.has(value));
  // Each side adds to the sums so far, so that a scatter into one stays in place.
  const sums = captured.map((value) => outer.take(value));

  const sides = node.regions.map((branch) => {
    const draft = e.block();
    return e.within(draft, () => {
      const cotangents = new Cotangents(e);
      const seed = (value: Value, cotangent: Cotangent | undefined): void => {
        if (cotangent && active.has(value)) cotangents.add(value, cotangent.value, cotangent.when);
      };
      captured.forEach((value, at) => seed(value, sums[at]));
      branch.results.forEach((result, at) => seed(result, given[at]));
      const forward = sweep.run(branch, cotangents);
      return { forward, draft, found: captured.map((value) => cotangents.take(value)) };
    });
  });
  const changed = [...captured.keys()].filter((at) =>
    sides.some(({ found }) => found[at]?.value !== sums[at]?.value),
  );
  captured.forEach(
    (value, at) => sums[at] && !changed.includes(at) && outer.add(value, sums[at].value, sums[at].when),
  );
  const unsure = changed.filter((at) => sides.some(({ found }) => !found[at] || found[at].when));

  const shapes = unsure.map((at) => {
    const [first, second] = sides.map(({ found }) => found[at]?.when?.type.shape ?? []);
    return first.length > second.length ? first : second;
  });

  const backwards = sides.map(({ draft, found }) =>
    draft.finish(
      e.within(draft, () => [
        ...changed.map((at) => found[at]?.value ?? e.zerosLike(captured[at])),
        ...unsure.map((at, slot) => conditionAs(e, found[at], shapes[slot])),
      ]),
    ),
  );
  const plans = sides.map(({ forward }, side) => planResiduals(forward, backwards[side]));
  const outputOf = (value: Value, side: number): Value | undefined =>
    node.outputs[node.regions[side].results.indexOf(value)];
  const { types, holders } = shareSlots(
    plans.map(({ saved }, side) => saved.filter((value) => !outputOf(value, side))),
  );

  const saving = sides.map(({ forward }, side) =>
    e.region([], () => {
      for (const inner of forward.nodes) e.keep(inner);
      return [...forward.results, ...types.map((type, slot) => holders[side].at(slot) ?? e.zeros(type))];
    }),
  );
  const extended = extendBranch(node, saving);

  const [then, otherwise] = plans.map((plan, side) => {
    const renaming = new Map(
      plan.saved.map((value) => [
        value,
        outputOf(value, side) ?? extended.added[holders[side].indexOf(value)],
      ]),
    );
    return e.region([], () => replay(e, plan, backwards[side], [], renaming));
  });
  const outputs = e.emitAll({ op: "if", regions: [then, otherwise] }, node.inputs);
  const conditions = new Map(unsure.map((at, slot) => [at, outputs[changed.length + slot]]));
  changed.forEach((at, slot) => outer.add(captured[at], outputs[slot], conditions.get(at)));
  return [extended.node];
}
