// Finds the values that need a derivative: those that both depend on a chosen param and bear on a chosen result.
import { isFloat, type Node, type Region, type Value } from "@weft/core";
import { freeValues } from "../ir/traversal.ts";
import { rulesOf } from "../primitives/table.ts";

/** Calls `link` for each pair of values between which a derivative can pass directly. */
function forEachLink(node: Node, link: (from: Value, to: Value) => void): void {
  const { inputs, outputs } = node;
  switch (node.op) {
    case "print":
    case "fail":
      return;
    case "if":
      for (const branch of node.regions) {
        for (const inner of branch.nodes) forEachLink(inner, link);
        branch.results.forEach((result, at) => link(result, outputs[at]));
      }
      return;
    case "loop": {
      const [{ params, nodes, results }] = node.regions;
      for (const inner of nodes) forEachLink(inner, link);
      outputs.forEach((output, at) => link(results[at + 1], output));
      // A carried value has a derivative at every iteration or at none, so its param stands between the rest.
      for (let at = 1; at < params.length; at++) {
        link(inputs[at], params[at]);
        link(results[at], params[at]);
        link(params[at], outputs[at - 1]);
      }
      return;
    }
    case "customGradient":
      for (const input of [...inputs, ...freeValues(node.regions[0])]) {
        for (const output of outputs) link(input, output);
      }
      return;
    default:
      if (rulesOf(node).derivative) for (const input of inputs) link(input, outputs[0]);
  }
}

function reach(starts: readonly Value[], links: ReadonlyMap<Value, readonly Value[]>): Set<Value> {
  const reached = new Set(starts.filter(({ type }) => isFloat(type.dtype)));
  // A set's iterator also visits what is added on the way.
  for (const value of reached) for (const next of links.get(value) ?? []) reached.add(next);
  return reached;
}

export function activeValues(
  region: Region,
  params: readonly Value[],
  results: readonly Value[],
): ReadonlySet<Value> {
  const uses = new Map<Value, Value[]>();
  const sources = new Map<Value, Value[]>();
  const append = (links: Map<Value, Value[]>, key: Value, value: Value): void => {
    if (!links.get(key)?.push(value)) links.set(key, [value]);
  };
  for (const node of region.nodes) {
    forEachLink(node, (from, to) => {
      if (!isFloat(from.type.dtype) || !isFloat(to.type.dtype)) return;
      append(uses, from, to);
      append(sources, to, from);
    });
  }
  const useful = reach(results, sources);
  return new Set([...reach(params, uses)].filter((value) => useful.has(value)));
}
