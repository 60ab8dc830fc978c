// Drops what nothing needs: nodes, results of branches, carried values and stacks. What is needed spreads from
// the graph's results, its effects and its possible faults.
import {
  allocate,
  type Graph,
  type Node,
  type NodeOf,
  type Region,
  regionsOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { type Facts, isStatic } from "./facts.ts";

export function prune(graph: Graph, facts: Facts): Graph {
  return { name: graph.name, ...sweep(graph, findNeeded(graph, facts)) };
}

type Needed = ReadonlySet<Node | Value>;

/** An access that only has to check its indices, if its result is not needed. */
function isIndexCheck(node: Node): node is NodeOf<"gather" | "scatter"> {
  return (node.op === "gather" || node.op === "scatter") && isStatic(node);
}

function findNeeded(graph: Graph, facts: Facts): Needed {
  /** What each node or value needs in turn. */
  const needs = new Map<Node | Value, readonly (Node | Value)[]>();
  const pending: (Node | Value)[] = [...graph.results];

  function link(region: Region, owner: readonly Node[]): void {
    for (const node of region.nodes) {
      const { inputs, outputs } = node;
      for (const inner of regionsOf(node)) link(inner, [node]);
      if (node.op === "if") {
        needs.set(node, [...owner, ...inputs]);
        outputs.forEach((output, at) =>
          needs.set(output, [node, ...node.regions.map((side) => side.results[at])]),
        );
      } else if (node.op === "loop") {
        const [{ params, results }] = node.regions;
        needs.set(node, [...owner, inputs[0], results[0]]);
        for (let at = 1; at < params.length; at++) needs.set(params[at], [inputs[at], results[at]]);
        outputs.forEach((output, at) => needs.set(output, [node, params[at + 1] ?? results[at + 1]]));
      } else {
        needs.set(node, [...owner, ...(isIndexCheck(node) ? [inputs[1]] : inputs)]);
        if (outputs.length > 0) needs.set(outputs[0], [node, ...inputs]);
        if (outputs.length === 0 || facts.mayFault(node)) pending.push(node);
      }
    }
  }

  link(graph, []);
  const needed = new Set<Node | Value>();
  for (let next = pending.pop(); next; next = pending.pop()) {
    if (needed.has(next)) continue;
    needed.add(next);
    for (const other of needs.get(next) ?? []) pending.push(other);
  }
  return needed;
}

function sweep({ params, nodes, results }: Region, needed: Needed): Region {
  return { params, nodes: nodes.flatMap((node) => (needed.has(node) ? trim(node, needed) : [])), results };
}

function trim(node: Node, needed: Needed): Node | Node[] {
  if (node.op === "if") {
    const isKept = (_: Value, at: number): boolean => needed.has(node.outputs[at]);
    const [a, b] = node.regions.map((side) =>
      sweep({ ...side, results: side.results.filter(isKept) }, needed),
    );
    return { ...node, regions: [a, b], outputs: node.outputs.filter(isKept) };
  }
  if (node.op === "loop") {
    const [{ params, nodes, results }] = node.regions;
    // Inputs, params and results all have one entry before the carried values; outputs have none.
    const isKept = (_: Value, at: number): boolean =>
      at === 0 || needed.has(params[at] ?? node.outputs[at - 1]);
    return {
      ...node,
      regions: [sweep({ params: params.filter(isKept), nodes, results: results.filter(isKept) }, needed)],
      inputs: node.inputs.filter(isKept),
      outputs: node.outputs.filter((output, at) => isKept(output, at + 1)),
    };
  }
  return isIndexCheck(node) && !needed.has(node.outputs[0]) ? onlyCheck(node) : node;
}

/** The same fault from a tensor with no elements, so that the real one need not be computed. */
function onlyCheck(node: NodeOf<"gather" | "scatter">): Node[] {
  const [x, indices] = node.inputs;
  const emptyRows = (rows: readonly number[]): TensorType => ({ dtype: x.type.dtype, shape: [...rows, 0] });
  const whole = emptyRows([x.type.shape[node.axis]]);
  const picked = emptyRows(indices.type.shape);
  const constants = (node.op === "gather" ? [whole] : [whole, picked]).map((type): Node => ({
    op: "constant",
    value: { ...type, data: allocate(type) },
    inputs: [],
    outputs: [{ type }],
  }));
  const [target, ...updates] = constants.map(({ outputs }) => outputs[0]);
  const outputs = [{ type: node.op === "gather" ? picked : whole }];
  return [...constants, { ...node, axis: 0, batchDims: 0, inputs: [target, indices, ...updates], outputs }];
}
