// The gradient of a loop is a loop that runs as often, backwards, over a tape. It carries the cotangents of the
// carried values, and a sum for each value that the body takes from outside.
import { DYNAMIC, type Node, type NodeOf, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { typesOf } from "../ir/infer.ts";
import { freeValues } from "../ir/traversal.ts";
import { INT_SCALAR } from "../primitives/checks.ts";
import type { Product } from "../primitives/rules.ts";
import { Cotangents } from "./cotangents.ts";
import { planResiduals, replay } from "./residuals.ts";
import type { Sweep } from "./sweep.ts";
import { recordTape } from "./tape.ts";

/** A product that sums over more than this is efficient by itself, and its factors are dear to keep. */
const MAX_DEFERRED_DEPTH = 256;

/** A shared weight's gradient, put off until after the loop. Its factors are [depth, rows] and [depth, columns]. */
interface Deferred {
  readonly weight: Value;
  readonly factors: readonly Value[];
}

function depthFirst(e: Emitter, { a, b, transposeA, transposeB }: Product): Value[] {
  return [transposeA ? a : e.moveAxis(a, 1, 0), transposeB ? e.moveAxis(b, 1, 0) : b];
}

/** The sum of all iterations' products, as one product of their stacked factors. */
function multiplyStacks(e: Emitter, stacks: readonly Value[]): Value {
  const factors = stacks.map((stack) => {
    const [trips, depth, width] = stack.type.shape;
    return e.reshape(stack, [trips === DYNAMIC ? DYNAMIC : trips * depth, width]);
  });
  return e.emit({ op: "matmul", transposeA: true, transposeB: false }, factors);
}

export function reverseLoop(
  sweep: Sweep,
  node: NodeOf<"loop">,
  given: readonly (Value | undefined)[],
  outer: Cotangents,
): Node[] {
  const { e, active } = sweep;
  const [body] = node.regions;
  const [iteration, ...carried] = body.params;
  const nexts = body.results.slice(1);
  const live = [...carried.keys()].filter((at) => active.has(carried[at]));
  const captured = freeValues(body).filter((value) => active.has(value));

  const deferred: Deferred[] = [];
  const cotangents = new Cotangents(e, (weight, product) => {
    const depth = product.a.type.shape[product.transposeA ? 0 : 1];
    if (!captured.includes(weight) || depth > MAX_DEFERRED_DEPTH || weight.type.shape.includes(0))
      return false;
    deferred.push({ weight, factors: depthFirst(e, product) });
    return true;
  });

  // The backward body is drafted as if it could see the forward body's values.
  const draft = e.block(typesOf(live.map((at) => carried[at])));
  const { forward, summed, results } = e.within(draft, () => {
    const sums = captured.map((value) => ({ value, param: { type: value.type } }));
    for (const { value, param } of sums) cotangents.add(value, param);
    live.forEach((at, slot) => active.has(nexts[at]) && cotangents.add(nexts[at], draft.params[slot]));
    given.forEach((stack, at) => {
      if (stack && at >= carried.length && active.has(nexts[at]))
        cotangents.add(nexts[at], e.gather(stack, iteration));
    });
    const swept = sweep.run(body, cotangents);
    const changed = sums
      .map((sum) => ({ ...sum, next: cotangents.takeOrZeros(sum.value) }))
      .filter(({ param, next }) => next !== param);
    for (const { param } of changed) draft.params.push(param);
    return {
      forward: swept,
      summed: changed.map(({ value }) => value),
      results: [
        ...live.map((at) => cotangents.takeOrZeros(carried[at])),
        ...changed.map(({ next }) => next),
        ...deferred.flatMap(({ factors }) => factors),
      ],
    };
  });
  const backward = draft.finish(results);
  const plan = planResiduals(forward, backward, [iteration]);
  const tape = recordTape(e, node, forward, plan.saved);

  const initial = [
    ...live.map((at) => given[at] ?? e.zerosLike(node.outputs[at])),
    ...summed.map((value) => outer.takeOrZeros(value)),
  ];
  const last = e.sub(tape.count(), 1);
  const reversed = e.region([INT_SCALAR, ...typesOf(initial)], ([step, ...state]) => {
    const now = e.sub(last, step);
    const renaming = new Map(tape.read(now).map((value, at) => [plan.saved[at], value]));
    renaming.set(iteration, now);
    return [e.binary("lt", 0, now), ...replay(e, plan, backward, state, renaming)];
  });
  const outputs = e.emitAll({ op: "loop", trips: node.trips, regions: [reversed] }, [
    e.binary("le", 0, last),
    ...initial,
  ]);

  [...live.map((at) => node.inputs[at + 1]), ...summed].forEach((value, slot) => {
    if (active.has(value)) outer.add(value, outputs[slot]);
  });
  const stacks = outputs.slice(initial.length);
  deferred.forEach(({ weight }, at) =>
    outer.add(weight, multiplyStacks(e, stacks.slice(2 * at, 2 * at + 2))),
  );
  return tape.nodes;
}
