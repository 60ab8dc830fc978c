// Reverse-mode differentiation, from graph to graph.
import type { Region, Value } from "@weft/core";
import { Emitter } from "../ir/emitter.ts";
import { typesOf } from "../ir/infer.ts";
import { freeValues } from "../ir/traversal.ts";
import { activeValues } from "./activity.ts";
import { Cotangents } from "./cotangents.ts";
import { hoistInvariants } from "./hoist.ts";
import { Sweep } from "./sweep.ts";

/** Which derivatives to take: of the results at these positions, by the params at these. */
export interface Selection {
  readonly params: readonly number[];
  readonly results: readonly number[];
}

export function pick(values: readonly Value[], positions: readonly number[]): Value[] {
  return positions.map((at) => values[at]);
}

/** The two passes, of which the second still uses the values of the first. */
function differentiate(source: Region, selection: Selection): { forward: Region; backward: Region } {
  const region = hoistInvariants(source);
  const params = pick(region.params, selection.params);
  const results = pick(region.results, selection.results);
  const active = activeValues(region, params, results);
  const e = new Emitter();
  const cotangents = new Cotangents(e);
  typesOf(results).forEach((type, at) => {
    const seed = e.param(type);
    if (active.has(results[at])) cotangents.add(results[at], seed);
  });
  const forward = new Sweep(e, active).run(region, cotangents);
  return { forward, backward: e.root.finish(params.map((param) => cotangents.takeOrZeros(param))) };
}

/**
 * (...params, ...cotangents of the chosen results) => (...results, ...cotangents of the chosen params).
 * Effects happen once, in the forward pass. The new region shares nodes with the old, so inline it to use both.
 */
export function reverseMode<Outer extends Region>(region: Outer, selection: Selection): Outer {
  const { forward, backward } = differentiate(region, selection);
  return {
    ...region,
    params: [...forward.params, ...backward.params],
    nodes: [...forward.nodes, ...backward.nodes],
    results: [...forward.results, ...backward.results],
  };
}

/**
 * The same for a closed region, in two halves that can run at different times:
 * (...params) => (...results, ...residuals), and (...residuals, ...cotangents) => (...cotangents of the params).
 */
export function splitReverseMode(
  region: Region,
  selection: Selection,
): { forward: Region; backward: Region } {
  const { forward, backward } = differentiate(region, selection);
  const residuals = freeValues(backward);
  return {
    forward: { ...forward, results: [...forward.results, ...residuals] },
    backward: { ...backward, params: [...residuals, ...backward.params] },
  };
}
