// A graph's nodes in order, and what each of its variables is for. Variables of one name are one variable.
import { ArgumentError, StagingError } from "@weft/core";
import { type Entry, type Node, sortNodes } from "./node.ts";

export type Role = "argument" | "auxiliary" | "label";

/** The operator that stands, inside a region, for an input of the region's node. */
const PARAMETER = "js.parameter";

export interface Survey {
  readonly heads: readonly Entry[];
  readonly nodes: readonly Node[];
  /** Without those that only lead to a label. */
  readonly forwardNodes: readonly Node[];
  /** In the order of their first use. */
  readonly roles: ReadonlyMap<string, Role>;
}

/** Which input of its region's node this node stands for, if it is a parameter. */
export function parameterIndex({ applied }: Node): number | undefined {
  return applied?.operator.name === PARAMETER ? (applied.options.index as number) : undefined;
}

/** Variables of one name are one value, and so are parameters of one position. */
export function keyOf(node: Node): Node | string | number {
  return node.applied ? (parameterIndex(node) ?? node) : node.name;
}

export function forwardInputs({ applied, inputs }: Node): readonly Entry[] {
  const labels = applied?.operator.labels;
  return labels ? inputs.filter((_, at) => !labels.includes(applied.inputs[at])) : inputs;
}

/** The inputs that a node updates, itself or in its regions. */
function statesOf(node: Node): Entry[] {
  const { applied, inputs, regions } = node;
  const names = applied?.operator.auxiliary;
  if (names) return inputs.filter((_, at) => names.includes(applied.inputs[at]));
  return regions
    .flatMap((region) => sortNodes(region).flatMap(statesOf))
    .flatMap((state) => inputs[parameterIndex(state.node) ?? -1] ?? []);
}

export function survey(heads: readonly Entry[]): Survey {
  const nodes = sortNodes(heads);
  const hasLabels = nodes.some(({ applied }) => applied?.operator.labels);
  const forwardNodes = hasLabels ? sortNodes(heads, forwardInputs) : nodes;
  const roles = new Map<string, Role>();
  const firsts = new Map<string, Node>();
  for (const node of nodes) {
    if (parameterIndex(node) !== undefined) {
      throw new StagingError("This symbol was made inside a loop, and is used outside it.", {
        fix: "Keep it in a variable, a property or an array that converted code assigns.",
      });
    }
    if (node.applied) continue;
    const first = firsts.get(node.name) ?? node;
    if (first.isAutomatic !== node.isAutomatic) {
      throw new ArgumentError(`Two unrelated variables are both called ${JSON.stringify(node.name)}.`, {
        fix: "One got that name automatically. Give its operator a name, or make it in a nameScope.",
      });
    }
    firsts.set(node.name, first);
    roles.set(node.name, "label");
  }
  for (const { applied, name } of forwardNodes) if (!applied) roles.set(name, "argument");
  for (const { node } of nodes.flatMap(statesOf)) if (!node.applied) roles.set(node.name, "auxiliary");
  return { heads, nodes, forwardNodes, roles };
}

export function namesWith({ roles }: Survey, ...wanted: Role[]): string[] {
  return [...roles.keys()].filter((name) => wanted.includes(roles.get(name) as Role));
}
