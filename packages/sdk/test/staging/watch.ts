import { Backends, container, type Graph, Logger, type Node } from "@weft/core";
import { forEachNode } from "@weft/graph";
import { onTestFinished, vi } from "vitest";

/** The graphs that reach the current backend from now to the end of the test. */
export function watchGraphs() {
  const backend = container.resolve(Backends).current;
  const compile = backend.compile.bind(backend);
  const graphs: Graph[] = [];
  const spy = vi.spyOn(backend, "compile").mockImplementation((graph, options) => {
    // A backend without `apply` compiles each eager primitive under its own name.
    if (graph.nodes.length !== 1 || graph.name !== graph.nodes[0].op) graphs.push(graph);
    return compile(graph, options);
  });
  onTestFinished(() => spy.mockRestore());
  return graphs;
}

export function nodesOf<Name extends Node["op"]>(graph: Graph, op: Name) {
  const found: Node[] = [];
  forEachNode(graph, (node) => node.op === op && found.push(node));
  return found as Extract<Node, { op: Name }>[];
}

/** Weft's own messages from now to the end of the test. */
export function watchMessages() {
  const messages: string[] = [];
  const spy = vi
    .spyOn(container.resolve(Logger), "write")
    .mockImplementation((text) => void messages.push(text));
  onTestFinished(() => spy.mockRestore());
  return messages;
}
