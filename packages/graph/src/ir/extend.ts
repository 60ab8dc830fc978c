// Gives a branch or loop more outputs, and keeps those that it has as the same values.
import type { Node, NodeOf, Operation, Region, Value } from "@weft/core";
import { inferTypes, typesOf } from "./infer.ts";

/** One more value for a loop to carry. */
export interface Carry {
  readonly initial: Value;
  readonly param: Value;
  readonly next: Value;
}

function freshOutputs(operation: Operation, inputs: readonly Value[]): Value[] {
  return inferTypes(operation, typesOf(inputs)).map((type) => ({ type }));
}

/** `branches` give the node's own results first. */
export function extendBranch(
  node: NodeOf<"if">,
  branches: readonly Region[],
): { node: Node; added: Value[] } {
  const regions = [branches[0], branches[1]] as const;
  const added = freshOutputs({ op: "if", regions }, node.inputs).slice(node.outputs.length);
  return { node: { ...node, regions, outputs: [...node.outputs, ...added] }, added };
}

/** `nodes` replace those of the body, and define all that they did. */
export function extendLoop(
  node: NodeOf<"loop">,
  nodes: readonly Node[],
  carries: readonly Carry[],
  rows: readonly Value[],
): { node: Node; finals: Value[]; stacks: Value[] } {
  const [{ params, results }] = node.regions;
  const carried = params.length - 1;
  const body: Region = {
    params: [...params, ...carries.map(({ param }) => param)],
    nodes,
    results: [
      ...results.slice(0, 1 + carried),
      ...carries.map(({ next }) => next),
      ...results.slice(1 + carried),
      ...rows,
    ],
  };
  const inputs = [...node.inputs, ...carries.map(({ initial }) => initial)];
  const fresh = freshOutputs({ ...node, regions: [body] }, inputs);
  const finals = fresh.slice(carried, carried + carries.length);
  const stacks = fresh.slice(fresh.length - rows.length);
  const outputs = [...node.outputs.slice(0, carried), ...finals, ...node.outputs.slice(carried), ...stacks];
  return { node: { ...node, regions: [body], inputs, outputs }, finals, stacks };
}
