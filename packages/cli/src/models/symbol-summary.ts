// The layers of a symbol. A weight is counted with the layer that uses it, and is no layer itself.
import { formatShape, type Shape, sizeOf } from "@weft/core";
import type { NodeInfo, Sym } from "@weft/symbol";
import type { Layer, Summary } from "./summary.ts";

/** A symbol does not say which arguments are learned. These are the slots and the names that weights have. */
const WEIGHT =
  /(?:^|[_.])(?:weight|bias|gamma|beta|alpha|parameters|params?|(?:moving|running)_(?:mean|var))$/;

export function summarizeSymbol(
  title: string,
  symbol: Sym,
  shapes: Readonly<Record<string, Shape>>,
  stored?: Readonly<Record<string, Shape>>,
): Summary {
  const known = new Set([...symbol.listArguments(), ...symbol.listAuxiliaryStates()]);
  const fitting = Object.entries(stored ?? {}).filter(([name]) => known.has(name));
  const nodes = symbol.listNodes({ ...Object.fromEntries(fitting), ...shapes });
  const inWeightSlot = new Set(
    nodes.flatMap(({ inputs }) =>
      inputs.filter(({ name }) => WEIGHT.test(name)).map(({ node }) => nodes[node].name),
    ),
  );
  const isWeight = ({ op, role, name }: NodeInfo): boolean => {
    if (op !== undefined || role === "label") return false;
    return (
      role === "auxiliary" ||
      (stored ? Object.hasOwn(stored, name) : inWeightSlot.has(name) || WEIGHT.test(name))
    );
  };

  const layers: Layer[] = [];
  const layerAt = new Map<number, number>();
  // Variables of one name are one variable, however many nodes stand for it.
  const countedWeights = new Set<string>();
  const inputAt = new Map<string, number>();
  const open: string[] = [];
  let isPartial = false;
  nodes.forEach((node, at) => {
    if (isWeight(node)) return;
    if (node.op === undefined) {
      const earlier = inputAt.get(node.name);
      if (earlier !== undefined) return void layerAt.set(at, earlier);
      inputAt.set(node.name, layers.length);
    }
    const details = Object.entries({ ...node.attrs, ...node.options });
    let parameters = 0;
    for (const input of node.inputs.filter((each) => !layerAt.has(each.node))) {
      const { name, outputs } = nodes[input.node];
      details.push([input.name, `${name} ${typeOf(outputs[0])}`]);
      const count = countOf(outputs[0]);
      isPartial ||= count === undefined;
      if (!countedWeights.has(name)) parameters += count ?? 0;
      countedWeights.add(name);
    }
    if (node.role === "argument" && countOf(node.outputs[0]) === undefined) open.push(node.name);
    layerAt.set(at, layers.length);
    layers.push({
      name: node.name,
      op: node.op ?? "input",
      inputs: node.inputs.flatMap((input) => layerAt.get(input.node) ?? []),
      outputs: node.outputs.map(typeOf),
      parameters,
      flops: node.flops,
      details: Object.fromEntries(details),
    });
  });

  const caveats = [];
  if (isPartial || layers.some(({ flops }) => flops === undefined))
    caveats.push("The totals leave out what is marked with ?.");
  if (open.length > 0) caveats.push(`Give the shape of each input, as in --shape ${open[0]}=1,3,224,224.`);
  return {
    title,
    layers,
    groups: [],
    parameters: layers.reduce((sum, { parameters }) => sum + parameters, 0),
    flops: layers.reduce((sum, { flops = 0 }) => sum + flops, 0),
    caveats,
  };
}

type Output = NodeInfo["outputs"][number];

function typeOf({ dtype, shape }: Output): string {
  return shape ? `${dtype ?? ""}${formatShape(shape)}` : "?";
}

function countOf({ shape }: Output): number | undefined {
  return shape?.every((size) => size >= 0) ? sizeOf(shape) : undefined;
}
