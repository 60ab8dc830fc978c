// The gradient of a loop is a loop that runs as often, backwards, over a tape. It carries the cotangents of the
// carried values, and a sum for each value that the body takes from outside.
import { DYNAMIC, type Node, type NodeOf, type Region, type Shape, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { typesOf } from "../ir/infer.ts";
import { freeValues, usedValues } from "../ir/traversal.ts";
import { INT_SCALAR } from "../primitives/checks.ts";
import type { Product } from "../primitives/rules.ts";
import { conditionAs, exampleMaskOf } from "./conditions.ts";
import { type Cotangent, Cotangents } from "./cotangents.ts";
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

/**
 * The carried values whose cotangent may count for nothing at some iteration, with the shapes of their conditions.
 * Those are the ones that nothing is sure to use after the loop, and the ones that each iteration overwrites.
 */
function unsureCarries(
  e: Emitter,
  { regions: [body] }: NodeOf<"loop">,
  live: readonly number[],
  given: readonly (Cotangent | undefined)[],
): Map<number, Shape> {
  for (const node of body.nodes) e.study(node);
  const used = new Set([...body.nodes.flatMap(usedValues), ...body.results]);
  const unsure = live.filter((at) => !given[at] || given[at].when || !used.has(body.params[at + 1]));
  return new Map(
    unsure.map((at) => [at, exampleMaskOf(e, e.definitionOf(body.results[at + 1]))?.type.shape ?? []]),
  );
}

interface Draft {
  readonly forward: Region;
  /** (...cotangents of the live carried values, ...conditions, ...sums and their conditions) => (...the same, ...deferred factors) */
  readonly backward: Region;
  /** The values from outside that the sums are for. */
  readonly summed: readonly { readonly value: Value; readonly conditionShape: Shape }[];
  readonly deferred: readonly Deferred[];
}

/** The backward body, written as if it could see the forward body's values. */
function draftBody(
  sweep: Sweep,
  body: Region,
  live: readonly number[],
  unsure: ReadonlyMap<number, Shape>,
  given: readonly (Cotangent | undefined)[],
): Draft {
  const { e, active } = sweep;
  const [iteration, ...carried] = body.params;
  const captured = new Set(freeValues(body).filter((value) => active.has(value)));
  const deferred: Deferred[] = [];
  const cotangents = new Cotangents(e, (weight, product) => {
    const depth = product.a.type.shape[product.transposeA ? 0 : 1];
    const isWorthIt = captured.has(weight) && depth <= MAX_DEFERRED_DEPTH && !weight.type.shape.includes(0);
    if (isWorthIt) deferred.push({ weight, factors: depthFirst(e, product) });
    return isWorthIt;
  });

  const block = e.block();
  return e.within(block, () => {
    const incoming = new Map(live.map((at) => [at, e.param(carried[at].type, block)]));
    const conditions = new Map(
      [...unsure].map(([at, shape]) => [at, e.param({ dtype: "bool", shape }, block)]),
    );
    const sums = [...captured].map((value) => ({ value, param: { type: value.type } }));
    for (const { value, param } of sums) cotangents.add(value, param, e.scalar(false, "bool"));
    body.results.slice(1).forEach((result, at) => {
      if (!active.has(result)) return;
      const cotangent =
        at < carried.length ? incoming.get(at) : given[at] && e.gather(given[at].value, iteration);
      if (cotangent) cotangents.add(result, cotangent, conditions.get(at));
    });

    const forward = sweep.run(body, cotangents);
    const outgoing = new Map(live.map((at) => [at, cotangents.take(carried[at])]));
    const changed = sums.flatMap(({ value, param }) => {
      const next = cotangents.take(value);
      if (!next || next.value === param) return [];
      const conditionShape = next.when?.type.shape ?? [];
      block.params.push(param);
      const earlier = e.param({ dtype: "bool", shape: conditionShape }, block);
      const results = [next.value, e.binary("or", earlier, conditionAs(e, next, conditionShape))];
      return [{ value, conditionShape, results }];
    });
    const backward = block.finish([
      ...live.map((at) => outgoing.get(at)?.value ?? e.zerosLike(carried[at])),
      ...[...unsure].map(([at, shape]) => conditionAs(e, outgoing.get(at), shape)),
      ...changed.flatMap(({ results }) => results),
      ...deferred.flatMap(({ factors }) => factors),
    ]);
    return { forward, backward, summed: changed, deferred };
  });
}

export function reverseLoop(
  sweep: Sweep,
  node: NodeOf<"loop">,
  given: readonly (Cotangent | undefined)[],
  outer: Cotangents,
): Node[] {
  const { e, active } = sweep;
  const [body] = node.regions;
  const [iteration, ...carried] = body.params;
  const live = [...carried.keys()].filter((at) => active.has(carried[at]));
  const unsure = unsureCarries(e, node, live, given);
  const { forward, backward, summed, deferred } = draftBody(sweep, body, live, unsure, given);
  const plan = planResiduals(forward, backward, [iteration]);
  const tape = recordTape(e, node, forward, plan.saved);

  const initial = [
    ...live.map((at) => given[at]?.value ?? e.zerosLike(node.outputs[at])),
    ...[...unsure].map(([at, shape]) => conditionAs(e, given[at], shape)),
    ...summed.flatMap(({ value, conditionShape }) => {
      const sum = outer.take(value);
      return [sum?.value ?? e.zerosLike(value), conditionAs(e, sum, conditionShape)];
    }),
  ];
  const last = e.sub(tape.count(), 1);
  const reversed = e.region([INT_SCALAR, ...typesOf(initial)], ([step, ...state]) => {
    const now = e.sub(last, step);
    const renaming = new Map(tape.read(now).map((value, at) => [plan.saved[at], value]));
    renaming.set(iteration, now);
    return [e.binary("lt", 0, now), ...replay(e, plan, backward, state, renaming)];
  });
  const outputs = [
    ...e.emitAll({ op: "loop", trips: node.trips, regions: [reversed] }, [
      e.binary("le", 0, last),
      ...initial,
    ]),
  ];

  const starts = outputs.splice(0, live.length);
  const conditions = new Map([...unsure.keys()].map((at) => [at, outputs.shift()]));
  live.forEach((at, slot) => {
    if (active.has(node.inputs[at + 1])) outer.add(node.inputs[at + 1], starts[slot], conditions.get(at));
  });
  for (const { value } of summed) {
    const [sum, when] = outputs.splice(0, 2);
    outer.add(value, sum, when);
  }
  for (const { weight } of deferred) outer.add(weight, multiplyStacks(e, outputs.splice(0, 2)));
  return tape.nodes;
}
