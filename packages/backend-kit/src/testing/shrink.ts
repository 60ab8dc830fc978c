// Makes a failing trial small. A node that is cut out leaves a param with its value, so the rest runs as before.
import {
  allocate,
  type HostArray,
  isDynamic,
  type Node,
  type Region,
  regionsOf,
  type Value,
} from "@weft/core";
import {
  buildGraph,
  canFault,
  forEachNode,
  hasEffects,
  usedValues,
  verify,
  withRegions,
} from "@weft/graph/internal";
import { copyOf } from "../reference/walk.ts";
import { expectationOf, type Step } from "./bounds/expectation.ts";
import type { Trial } from "./trial.ts";

/** Each may cost a compile. */
const MOST_ATTEMPTS = 150;

export async function shrink(trial: Trial, fails: (trial: Trial) => Promise<boolean>): Promise<Trial> {
  let best = trial;
  let attempts = 0;
  const attempt = async (candidate: Trial): Promise<boolean> => {
    const tidied = withoutUnused(candidate);
    const isBetter = isValid(tidied) && attempts++ < MOST_ATTEMPTS && (await fails(tidied));
    if (isBetter) best = tidied;
    return isBetter;
  };
  const withResults = (results: readonly Value[], nodes = best.graph.nodes): Trial => ({
    graph: { ...best.graph, nodes, results },
    inputs: best.inputs,
  });

  await attempt({ ...best, donations: [] });
  for (const result of [[], ...best.graph.results.map((value) => [value])]) {
    if (await attempt(withResults(result))) break;
  }
  // The earliest node whose own outputs are wrong, by bisection.
  const { nodes } = best.graph;
  for (let low = 0, high = nodes.length - 1; low < high;) {
    const middle = (low + high) >> 1;
    const head = nodes.slice(0, middle + 1);
    const candidate = {
      graph: { ...trial.graph, nodes: head, results: nodes[middle].outputs },
      inputs: trial.inputs,
    };
    if (await attempt(candidate)) high = middle;
    else low = middle + 1;
  }
  for (const outputs of outputsOfNodes(best.graph).reverse()) {
    const candidate = cutOut(best, outputs);
    if (candidate) await attempt(candidate);
  }
  // One node alone, which also frees it from the regions around it.
  for (const step of expectationOf(best.graph, best.inputs)?.steps ?? []) {
    const candidate = alone(step, best.graph.name);
    if (candidate && (await attempt(candidate))) break;
  }
  return best;
}

function alone({ node, inputs }: Step, name: string): Trial | undefined {
  try {
    const graph = buildGraph(name, inputs, (builder, params) =>
      builder.at(node, () => builder.emitAll(node, params)),
    );
    return node.op === "constant" ? undefined : { graph, inputs };
  } catch {
    // It takes no static inputs in place of its dynamic ones.
    return undefined;
  }
}

/** Nodes are rebuilt as their regions change, but their list of outputs stays, and names them. */
function outputsOfNodes(graph: Region): (readonly Value[])[] {
  const found: (readonly Value[])[] = [];
  forEachNode(graph, (node) => node.op !== "constant" && found.push(node.outputs));
  return found;
}

function filterNodes(region: Region, choose: (region: Region) => readonly Node[]): Region {
  const nodes = region.nodes.map((node) => {
    const regions = regionsOf(node).map((inner) => filterNodes(inner, choose));
    return regions.length > 0 ? withRegions(node, regions) : node;
  });
  return { ...region, nodes: choose({ ...region, nodes }) };
}

function cutOut(trial: Trial, outputs: readonly Value[]): Trial | undefined {
  const { graph, inputs } = trial;
  if (!outputsOfNodes(graph).includes(outputs)) return undefined;
  const rest = filterNodes(graph, ({ nodes }) => nodes.filter((node) => node.outputs !== outputs));
  const params = outputs.filter(({ type }) => !isDynamic(type.shape));
  const values = expectationOf(graph, inputs)?.values;
  const arrays = params.map((value): HostArray =>
    copyOf(values?.get(value) ?? { ...value.type, data: allocate(value.type) }),
  );
  return {
    ...trial,
    graph: { ...graph, ...rest, params: [...graph.params, ...params] },
    inputs: [...inputs, ...arrays],
  };
}

function withoutUnused({ graph, inputs, donations = [] }: Trial): Trial {
  const region = filterNodes(graph, ({ nodes, results }) => {
    const used = new Set(results);
    const kept = nodes.toReversed().filter((node) => {
      const isNeeded = hasEffects(node) || canFault(node) || node.outputs.some((output) => used.has(output));
      if (isNeeded) for (const value of usedValues(node)) used.add(value);
      return isNeeded;
    });
    return kept.reverse();
  });
  const donated = donations.map(({ param }) => graph.params[param]);
  const used = new Set([...region.results, ...region.nodes.flatMap(usedValues), ...donated]);
  const params = graph.params.filter((param) => used.has(param));
  return {
    graph: { ...graph, ...region, params },
    inputs: inputs.filter((_, at) => used.has(graph.params[at])),
    donations: donations.map(({ result }, at) => ({ param: params.indexOf(donated[at]), result })),
  };
}

function isValid({ graph }: Trial): boolean {
  try {
    verify(graph);
    return true;
  } catch {
    return false;
  }
}
