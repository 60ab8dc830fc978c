// Runs a graph node by node. No array is changed once it is made.
import {
  bytesOf,
  DYNAMIC,
  faultError,
  formatType,
  GraphError,
  type HostArray,
  type Node,
  type NodeOf,
  OutOfMemoryError,
  performEffect,
  type Region,
  sameType,
  sizeOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { evaluate } from "./evaluate.ts";
import { type PureNode, resolveType } from "./lengths.ts";
import { copyOf, zeros } from "./walk.ts";

export interface InterpretOptions {
  /** Stands in for computing each pure node, in order to watch, time or change it. */
  readonly intercept?: (node: PureNode, inputs: readonly HostArray[], compute: () => HostArray) => HostArray;
}

/** What a graph means. It may still hold markers. Each result has storage of its own. */
export function interpret(
  graph: Region,
  inputs: readonly HostArray[],
  options: InterpretOptions = {},
): HostArray[] {
  const { params } = graph;
  if (inputs.length !== params.length || params.some(({ type }, i) => !sameType(type, inputs[i]))) {
    const expected = params.map(({ type }) => formatType(type)).join(", ");
    throw new GraphError(
      `The graph takes (${expected}), but was given (${inputs.map(formatType).join(", ")}).`,
      {
        fix: "Pass one input of the same type for each param.",
      },
    );
  }
  return new Run(options).region(graph, inputs).map(copyOf);
}

class Run {
  readonly #values = new Map<Value, HostArray>();
  readonly #options: InterpretOptions;

  constructor(options: InterpretOptions) {
    this.#options = options;
  }

  region({ params, nodes, results }: Region, inputs: readonly HostArray[]): HostArray[] {
    this.#define(params, inputs);
    for (const node of nodes) this.#define(node.outputs, this.#node(node, this.#read(node.inputs)));
    return this.#read(results);
  }

  #define(values: readonly Value[], arrays: readonly HostArray[]): void {
    values.forEach((value, i) => this.#values.set(value, arrays[i]));
  }

  #read(values: readonly Value[]): HostArray[] {
    return values.map((value) => {
      const array = this.#values.get(value);
      if (array) return array;
      throw new GraphError(`A ${formatType(value.type)} is used before it is defined.`, {
        fix: "Verify the graph first.",
      });
    });
  }

  #node(node: Node, inputs: readonly HostArray[]): readonly HostArray[] {
    switch (node.op) {
      case "if":
        return this.region(node.regions[inputs[0].data[0] ? 0 : 1], []);
      case "loop":
        return this.#loop(node, inputs);
      case "print":
      case "fail":
        performEffect(node, inputs.map(copyOf));
        return [];
      case "stopGradient":
        return inputs;
      case "customGradient":
        return this.region(node.regions[0], inputs);
      default: {
        const type = resolveType(node, inputs);
        const compute = (): HostArray => allocating(node, type, () => evaluate(node, inputs, type));
        return [this.#options.intercept?.(node, inputs, compute) ?? compute()];
      }
    }
  }

  #loop(node: NodeOf<"loop">, [first, ...initial]: readonly HostArray[]): HostArray[] {
    const [body] = node.regions;
    const stacks = body.results.slice(1 + initial.length).map(({ type }) => new Stack(node, type));
    let go = first;
    let carried = initial;
    for (let i = 0; node.trips === DYNAMIC ? go.data[0] : i < node.trips; i++) {
      const results = this.region(body, [{ dtype: "int32", shape: [], data: Int32Array.of(i) }, ...carried]);
      go = results[0];
      carried = results.slice(1, 1 + initial.length);
      stacks.forEach((stack, s) => stack.push(results[1 + initial.length + s]));
    }
    return [...carried, ...stacks.map((stack) => stack.toArray())];
  }
}

/** Reports a lack of memory as the node's fault. */
function allocating(node: Node, type: TensorType, make: () => HostArray): HostArray {
  try {
    return make();
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
    throw faultError(node, "memory", sizeOf(type.shape), bytesOf(type.dtype));
  }
}

/** A loop's rows so far, in storage that doubles. */
class Stack {
  readonly #node: Node;
  #storage: HostArray;
  #length = 0;

  constructor(node: Node, row: TensorType) {
    this.#node = node;
    this.#storage = zeros({ dtype: row.dtype, shape: [0, ...row.shape] });
  }

  push(row: HostArray): void {
    const { dtype, shape, data } = this.#storage;
    if (this.#length === shape[0]) {
      const larger = { dtype, shape: shape.with(0, 2 * shape[0] + 1) };
      this.#storage = allocating(this.#node, larger, () => zeros(larger));
      this.#storage.data.set(data);
    }
    this.#storage.data.set(row.data, this.#length++ * row.data.length);
  }

  toArray(): HostArray {
    const { dtype, data } = this.#storage;
    const shape = this.#storage.shape.with(0, this.#length);
    return { dtype, shape, data: data.subarray(0, sizeOf(shape)) };
  }
}
