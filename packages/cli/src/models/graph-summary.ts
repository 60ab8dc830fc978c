// The layers of a saved graph. A layer is a run of primitives that one call in the source made.
import {
  DYNAMIC,
  formatSite,
  formatType,
  isDynamic,
  type Node,
  type Region,
  regionsOf,
  sizeOf,
  type Value,
} from "@weft/core";
import { leavesOf, type SavedGraph, usedValues } from "@weft/graph/internal";
import type { DrawnGroup } from "../drawing/index.ts";
import type { Layer, Summary } from "./summary.ts";

const MOVES = new Set<Node["op"]>([
  ...(["constant", "iota", "broadcast", "reshape", "transpose", "slice", "pad", "concat", "resize"] as const),
  ...([
    "length",
    "gather",
    "cast",
    "bitcast",
    "print",
    "fail",
    "stopGradient",
    "if",
    "loop",
    "customGradient",
  ] as const),
]);

/** A run-time dimension counts as 1. */
const count = ({ type }: Value): number => Math.abs(sizeOf(type.shape));

/** A product and a sum are two. */
function flopsOf(node: Node): number {
  const [[a, b, c], [result]] = [node.inputs, node.outputs];
  switch (node.op) {
    case "matmul":
      return 2 * count(result) * Math.abs(a.type.shape[a.type.shape.length - (node.transposeA ? 2 : 1)]);
    case "conv":
      return 2 * count(result) * sizeOf(b.type.shape.slice(0, 3));
    case "convInput":
      return 2 * count(a) * sizeOf(b.type.shape.slice(0, 3));
    case "convFilter":
      return 2 * count(b) * sizeOf(result.type.shape.slice(0, 3));
    case "reduce":
      return count(a);
    case "scatter":
      return node.combine === "add" ? count(c) : 0;
    default:
      return MOVES.has(node.op) ? 0 : count(result);
  }
}

function runsOf(nodes: readonly Node[]): Node[][] {
  const keyOf = (node: Node): string | undefined =>
    "regions" in node || !(node.site ?? node.scope)
      ? undefined
      : JSON.stringify([node.scope, node.site && formatSite(node.site)]);
  const runs: Node[][] = [];
  let last: string | undefined;
  for (const node of nodes.filter(({ op }) => op !== "constant")) {
    const key = keyOf(node);
    if (key !== undefined && key === last) runs[runs.length - 1].push(node);
    else runs.push([node]);
    last = key;
  }
  return runs;
}

export function summarizeGraph(title: string, { graph, weights, result }: SavedGraph): Summary {
  const layers: Layer[] = [];
  const groups: DrawnGroup[] = [];
  const caveats = new Set<string>();
  const makers = new Map<Value, number>();
  const args = graph.params.slice(0, graph.params.length - weights.length);
  const uncounted = new Set(graph.params.slice(args.length));
  const typesOf = (values: readonly Value[]): string[] => values.map(({ type }) => formatType(type));

  function add(
    layer: Partial<Layer> & Pick<Layer, "name" | "op">,
    uses: readonly Value[],
    makes: readonly Value[],
  ): void {
    const inputs = uses.flatMap((value) => makers.get(value) ?? []);
    const parameters = uses.reduce((sum, value) => sum + (uncounted.delete(value) ? count(value) : 0), 0);
    for (const value of makes) makers.set(value, layers.length);
    layers.push({ inputs, parameters, outputs: typesOf(makes), flops: 0, details: {}, ...layer });
  }

  /** Gives the FLOPs of one run of the region. */
  function visit(region: Region, group?: string): number {
    let total = 0;
    for (const run of runsOf(region.nodes)) {
      const node = run[run.length - 1];
      const { site, scope } = node;
      const name = [scope, site && `${site.file}:${site.line}`].filter(Boolean).join(" ");
      const details: Record<string, string> = site ? { source: formatSite(site) } : {};
      if ("regions" in node) {
        total += visitControl(node, { name, group, details });
        continue;
      }
      const own = new Set(run.flatMap(({ outputs }) => outputs));
      if ([...own].some(({ type }) => isDynamic(type.shape)))
        caveats.add("A run-time length is counted as 1.");
      const flops = run.reduce((sum, each) => sum + flopsOf(each), 0);
      const costliest = run.reduce((best, each) => (flopsOf(each) >= flopsOf(best) ? each : best));
      details.primitives = run.map(({ op }) => op).join(", ");
      const layer = {
        name,
        op: costliest.site?.callee ?? costliest.op,
        outputs: typesOf(node.outputs),
        flops,
        group,
        details,
      };
      add(
        layer,
        run.flatMap(usedValues).filter((value) => !own.has(value)),
        [...own],
      );
      total += flops;
    }
    return total;
  }

  /** A layer takes its inputs and stands before its regions, and another gathers their results. */
  function visitControl(node: Node, layer: Pick<Layer, "name" | "group" | "details">): number {
    const regions = regionsOf(node).slice(0, node.op === "customGradient" ? 1 : undefined);
    const start: Value = { type: { dtype: "bool", shape: [] } };
    add({ ...layer, op: node.op, outputs: [] }, node.inputs, [
      start,
      ...regions.flatMap(({ params }) => params),
    ]);
    const trips = node.op === "loop" ? node.trips : 1;
    const costs = regions.map((region, at) => {
      const label = node.op === "if" ? ["then", "else"][at] : trips === DYNAMIC ? "each trip" : `${trips} ×`;
      const id = String(groups.length);
      groups.push({ id, label, parent: layer.group });
      return visit(region, id);
    });
    add(
      { ...layer, op: `${node.op} end` },
      [start, ...regions.flatMap(({ results }) => results)],
      node.outputs,
    );
    if (node.op === "if") caveats.add("The total counts the costlier side of each branch.");
    if (trips === DYNAMIC)
      caveats.add("The total counts one trip of each loop whose length depends on the data.");
    return Math.max(...costs) * Math.abs(trips);
  }

  args.forEach((param, at) => add({ name: `input ${at}`, op: "input" }, [], [param]));
  const flops = visit(graph);
  graph.results.slice(0, leavesOf(result).length).forEach((value, at) => {
    add({ name: `output ${at}`, op: "output", outputs: typesOf([value]) }, [value], []);
  });
  const parameters = weights.reduce((sum, { data }) => sum + data.length, 0);
  return { title: `${title}: ${graph.name}`, layers, groups, parameters, flops, caveats: [...caveats] };
}
