// The forward pass: hands each node of a graph to the writer, in order, and drops the markers.
import type { Graph, Node, Region, Value } from "@weft/core";
import { typesOf } from "../ir/infer.ts";
import { rewriteBranch } from "./branches.ts";
import type { Facts } from "./facts.ts";
import { rewriteLoop } from "./loops.ts";
import { Source } from "./source.ts";
import { type RuleSet, Writer } from "./writer.ts";

export interface Pass {
  readonly source: Source;
  readonly writer: Writer;
  /** Writes a region's nodes here, with `args` for its params, and gives its results. */
  readonly inline: (region: Region, args: readonly Value[]) => Value[];
}

export function rewrite(
  graph: Graph,
  rules: RuleSet,
  checksNumbers: boolean,
): { graph: Graph; facts: Facts; changed: boolean } {
  const source = new Source(graph);
  const writer = new Writer(rules, checksNumbers);
  const pass: Pass = { source, writer, inline };

  function inline(region: Region, args: readonly Value[]): Value[] {
    const { origin } = writer;
    source.bind(region.params, args);
    for (const node of region.nodes) {
      writer.origin = node;
      source.bind(node.outputs, write(node, source.lookUpAll(node.inputs)));
    }
    writer.origin = origin;
    return source.lookUpAll(region.results);
  }

  function write(node: Node, inputs: readonly Value[]): readonly Value[] {
    switch (node.op) {
      case "stopGradient":
        return inputs;
      case "customGradient":
        return inline(node.regions[0], inputs);
      case "if":
        return rewriteBranch(node, inputs[0], pass);
      case "loop":
        return rewriteLoop(node, inputs, pass);
      case "print":
      case "fail":
        return writer.append(node, inputs);
      default:
        for (const rule of rules.trees) {
          const result = rule(node, source, writer);
          if (result) return [result];
        }
        return [writer.emit(node, inputs)];
    }
  }

  const region = writer.region("graph", typesOf(graph.params), (params) => inline(graph, params));
  return { graph: { name: graph.name, ...region }, facts: writer, changed: writer.changed };
}
