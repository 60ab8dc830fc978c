// A graph as boxes and arrows. Branches and loops become frames, and a scalar constant is written where it is used.
import type { Drawing, DrawnEdge, DrawnGroup, DrawnNode, Tone } from "@weft/cli/drawing";
import { formatType, type Graph, type Node, type Region, regionsOf, type Value } from "@weft/core";
import { freeValues } from "@weft/graph";
import { FILE } from "../program.ts";

const TONES: Partial<Record<Node["op"], Tone>> = {
  if: "purple",
  loop: "purple",
  matmul: "yellow",
  conv: "yellow",
  reduce: "yellow",
  print: "red",
  fail: "red",
  constant: "grey",
};

export interface GraphDrawing extends Drawing {
  /** The source's line for each node. */
  readonly lines: (number | undefined)[];
}

export function drawingOf(graph: Graph): GraphDrawing {
  const nodes: DrawnNode[] = [];
  const edges: DrawnEdge[] = [];
  const groups: DrawnGroup[] = [];
  const lines: (number | undefined)[] = [];
  const producers = new Map<Value, string>();
  const literals = new Map<Value, string>();

  function add(node: Omit<DrawnNode, "id">, inputs: readonly Value[], line?: number): string {
    const id = String(nodes.length);
    const operands = inputs.map((input) => literals.get(input) ?? "·").join(", ");
    const label = inputs.some((input) => literals.has(input)) ? `${node.label}(${operands})` : node.label;
    nodes.push({ ...node, id, label });
    lines.push(line);
    for (const from of new Set(inputs.flatMap((input) => producers.get(input) ?? [])))
      edges.push({ from, to: id });
    return id;
  }

  function addParam(
    param: Value,
    label: string,
    from: readonly Value[] = [],
    group?: string,
    line?: number,
  ): void {
    producers.set(param, add({ label, notes: [formatType(param.type)], tone: "green", group }, from, line));
  }

  /** Gives the node that stands for the region's end. */
  function addRegion(region: Region, owner: Node, side: number, parent?: string): string {
    const group = `group ${groups.length}`;
    const label = owner.op === "loop" ? "loop body" : ["then", "else"][side];
    groups.push({ id: group, label, parent });
    const used = new Set(freeValues({ ...region, params: [] }));
    region.params.forEach((param, at) => {
      if (!used.has(param)) return;
      const [name, initial] = at === 0 ? ["iteration", []] : [`carried ${at}`, [owner.inputs[at]]];
      addParam(param, name, initial, group, lineOf(owner));
    });
    for (const node of region.nodes) addNode(node, group);
    return add({ label: "yield", tone: "purple", group }, region.results, lineOf(owner));
  }

  function addNode(node: Node, group?: string): void {
    if (node.op === "constant" && node.value.shape.length === 0) {
      const [value] = node.value.data;
      const short = node.value.dtype === "float32" ? Number(value.toPrecision(7)) : value;
      literals.set(node.outputs[0], String(node.value.dtype === "bool" ? value !== 0 : short));
      return;
    }
    const ends = regionsOf(node).map((region, side) => addRegion(region, node, side, group));
    const label = node.op === "reduce" ? `reduce ${node.reducer}` : node.op;
    const types = node.outputs.map(({ type }) => formatType(type)).join(", ");
    const line = lineOf(node);
    const details = line === undefined ? undefined : { line: String(line) };
    const tone = TONES[node.op] ?? "blue";
    // What a loop starts from points at its body's params instead, where those are drawn.
    const params = node.op === "loop" ? node.regions[0].params : [];
    const inputs = node.inputs.filter((_, at) => at === 0 || !producers.has(params[at]));
    const id = add({ label, notes: types ? [types] : [], tone, group, details }, inputs, line);
    for (const from of ends) edges.push({ from, to: id, dashed: true });
    for (const output of node.outputs) producers.set(output, id);
  }

  graph.params.forEach((param, at) => addParam(param, `input ${at + 1}`));
  for (const node of graph.nodes) addNode(node);
  add({ label: "return", tone: "green" }, graph.results);
  return { nodes, edges, groups, lines };
}

function lineOf({ site }: Node): number | undefined {
  return site?.file === FILE ? site.line : undefined;
}
