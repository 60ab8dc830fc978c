import { type Node, type Region, regionsOf, type Value } from "@weft/core";
import { forEachNode } from "../ir/traversal.ts";

/** The graph that is being simplified: who makes and uses each value, and what it has become. */
export class Source {
  readonly #definitions = new Map<Value, Node>();
  /** Null where there are several users, or a region gives the value as a result. */
  readonly #users = new Map<Value, Node | null>();
  readonly #renaming = new Map<Value, Value>();
  /** The tests of the branches that are being written, as the constants that they are in there. */
  readonly assumptions = new Map<Value, Value>();

  constructor(graph: Region) {
    const keepResults = ({ results }: Region): void =>
      results.forEach((value) => this.#users.set(value, null));
    forEachNode(graph, (node) => {
      for (const input of node.inputs) this.#users.set(input, this.#users.has(input) ? null : node);
      for (const output of node.outputs) this.#definitions.set(output, node);
      regionsOf(node).forEach(keepResults);
    });
    keepResults(graph);
  }

  definition(value: Value): Node | undefined {
    return this.#definitions.get(value);
  }

  soleUser(value: Value): Node | undefined {
    return this.#users.get(value) ?? undefined;
  }

  bind(values: readonly Value[], replacements: readonly Value[]): void {
    values.forEach((value, at) => this.#renaming.set(value, replacements[at]));
  }

  /** What a value has become. One that is not written yet stands for itself, and nothing is known of it. */
  lookUp(value: Value): Value {
    const written = this.#renaming.get(value) ?? value;
    return this.assumptions.get(written) ?? written;
  }

  lookUpAll(values: readonly Value[]): Value[] {
    return values.map((value) => this.lookUp(value));
  }
}
