// Takes out of a trial just the nodes that a backend cannot run, so that the rest of it is still tested.
import {
  type Capabilities,
  firstLack,
  type HostArray,
  isDynamic,
  type Node,
  type Value,
} from "@weft/core/internal";
import { simplify, usedValues } from "@weft/graph";
import { copyOf } from "../reference/walk.ts";
import { expectationOf } from "./bounds/expectation.ts";
import type { Trial } from "./trial.ts";

/** Gives the part of the trial that is within the capabilities, or else the lack that leaves nothing of it. */
export function restrict(trial: Trial, capabilities: Capabilities): Trial | string {
  const { graph } = trial;
  const hasDType = ({ type }: Value): boolean => capabilities.dtypes.includes(type.dtype);
  const lack =
    firstLack(capabilities, graph)?.lack ?? graph.params.find((param) => !hasDType(param))?.type.dtype;
  const rest = lack === undefined ? trial : cut(trial, capabilities, hasDType);
  if (lack !== undefined && rest.graph.nodes.every(({ op }) => op === "constant")) return lack;
  // Simplification may write one primitive in terms of another.
  return (capabilities.lacks && firstLack(capabilities, simplify(rest.graph))?.lack) ?? rest;
}

/** A node that is cut leaves params with its values, where that can be; where not, what uses it goes too. */
function cut(trial: Trial, capabilities: Capabilities, hasDType: (value: Value) => boolean): Trial {
  const { graph } = trial;
  const values = expectationOf(graph, trial.inputs)?.values;
  const gone = new Set(graph.params.filter((param) => !hasDType(param)));
  const given = new Map<Value, HostArray>(
    graph.params.flatMap((param, at) => (gone.has(param) ? [] : [[param, trial.inputs[at]] as const])),
  );
  const nodes: Node[] = [];
  for (const node of graph.nodes) {
    if (!firstLack(capabilities, { nodes: [node] }) && !usedValues(node).some((value) => gone.has(value))) {
      nodes.push(node);
      continue;
    }
    for (const output of node.outputs) {
      const array = values?.get(output);
      if (array && hasDType(output) && !isDynamic(output.type.shape)) given.set(output, copyOf(array));
      else gone.add(output);
    }
  }
  const params = [...given.keys()];
  const results = graph.results.filter((result) => !gone.has(result));
  const donations = (trial.donations ?? [])
    .filter(({ param, result }) => !gone.has(graph.params[param]) && !gone.has(graph.results[result]))
    .map(({ param, result }) => ({
      param: params.indexOf(graph.params[param]),
      result: graph.results.slice(0, result).filter((value) => !gone.has(value)).length,
    }));
  return { graph: { name: graph.name, params, nodes, results }, inputs: [...given.values()], donations };
}
