// Checks a graph against the rules of SSA and of its primitives.
import {
  DTYPES,
  formatType,
  type Graph,
  GraphError,
  isDynamic,
  type Node,
  type Region,
  regionsOf,
  type Value,
  WeftError,
} from "@weft/core";
import { checkShape } from "../primitives/checks.ts";
import { checkTypes, inferTypes, typesOf } from "./infer.ts";

/** Throws a GraphError that names the first node at fault, and its line. */
export function verify(graph: Graph): void {
  const defined = new Set<Value>();
  const visible = new Set<Value>();
  let culprit: Node | undefined;

  function define(value: Value): void {
    if (defined.has(value)) throw new GraphError(`a ${formatType(value.type)} is defined twice.`);
    if (!DTYPES.includes(value.type.dtype)) throw new GraphError(`${value.type.dtype} is not a dtype.`);
    defined.add(value);
    visible.add(value);
  }

  function use(value: Value): void {
    if (!visible.has(value))
      throw new GraphError(`a ${formatType(value.type)} is used where it is not defined.`);
  }

  function check(region: Region, owner: Node | undefined): void {
    region.params.forEach(define);
    for (const node of region.nodes) {
      culprit = node;
      node.inputs.forEach(use);
      for (const inner of regionsOf(node)) check(inner, node);
      checkTypes("the outputs", node.outputs, inferTypes(node, typesOf(node.inputs)));
      node.outputs.forEach(define);
    }
    culprit = owner;
    region.results.forEach(use);
    for (const param of region.params) visible.delete(param);
    for (const node of region.nodes) for (const output of node.outputs) visible.delete(output);
  }

  try {
    for (const { type } of graph.params) {
      if (isDynamic(checkShape("a param", type.shape)))
        throw new GraphError(`a param is ${formatType(type)}, not static.`);
    }
    check(graph, undefined);
  } catch (cause) {
    if (!(cause instanceof WeftError)) throw cause;
    const place = culprit ? `, at a node "${culprit.op}"` : "";
    const [problem] = cause.message.split("\n");
    throw new GraphError(`The graph "${graph.name}" is not valid${place}: ${problem}`, {
      site: culprit?.site ?? null,
      cause,
    });
  }
}
