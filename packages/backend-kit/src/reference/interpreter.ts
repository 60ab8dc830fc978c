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
  type PureOperation,
  type Region,
  sameType,
  sizeOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { evaluate } from "./evaluate.ts";
import { type PureNode, resolveType } from "./lengths.ts";
import { copyOf, zeros } from "./walk.ts";

/** Computes one primitive, without changing its inputs. `type` is its result's, and is static. */
export type Kernel = (
  operation: PureOperation,
  inputs: readonly HostArray[],
  type: TensorType,
) => HostArray | undefined;

/**
 * What a graph means. It may still hold markers. Each result has storage of its own. A kernel is offered each
 * primitive first, and the interpreter computes those for which it gives nothing.
 */
export function interpret(graph: Region, inputs: readonly HostArray[], kernel?: Kernel): HostArray[] {
  return new Interpreter(kernel).run(graph, inputs).map(copyOf);
}

/** One run of a graph. A subclass can watch it by overriding the protected steps. */
export class Interpreter {
  /** The latest array of each value. */
  readonly values = new Map<Value, HostArray>();
  readonly #kernel: Kernel | undefined;

  constructor(kernel?: Kernel) {
    this.#kernel = kernel;
  }

  run(graph: Region, inputs: readonly HostArray[]): HostArray[] {
    const { params } = graph;
    if (inputs.length === params.length && params.every(({ type }, i) => sameType(type, inputs[i]))) {
      return this.#region(graph, inputs);
    }
    const expected = params.map(({ type }) => formatType(type)).join(", ");
    throw new GraphError(
      `The graph takes (${expected}), but was given (${inputs.map(formatType).join(", ")}).`,
      { fix: "Pass one input of the same type for each param." },
    );
  }

  protected compute(node: PureNode, inputs: readonly HostArray[]): HostArray {
    const type = resolveType(node, inputs);
    return allocating(node, type, () => this.#kernel?.(node, inputs, type) ?? evaluate(node, inputs, type));
  }

  protected decide(test: HostArray): boolean {
    return test.data[0] !== 0;
  }

  protected perform(node: NodeOf<"print" | "fail">, inputs: readonly HostArray[]): void {
    performEffect(node, inputs.map(copyOf));
  }

  protected newStack(node: Node, row: TensorType): RowSink {
    return new Stack(node, row);
  }

  #region({ params, nodes, results }: Region, inputs: readonly HostArray[]): HostArray[] {
    this.#define(params, inputs);
    for (const node of nodes) this.#define(node.outputs, this.#node(node, this.#read(node.inputs)));
    return this.#read(results);
  }

  #define(values: readonly Value[], arrays: readonly HostArray[]): void {
    values.forEach((value, i) => this.values.set(value, arrays[i]));
  }

  #read(values: readonly Value[]): HostArray[] {
    return values.map((value) => {
      const array = this.values.get(value);
      if (array) return array;
      throw new GraphError(`A ${formatType(value.type)} is used before it is defined.`, {
        fix: "Verify the graph first.",
      });
    });
  }

  #node(node: Node, inputs: readonly HostArray[]): readonly HostArray[] {
    switch (node.op) {
      case "if":
        return this.#region(node.regions[this.decide(inputs[0]) ? 0 : 1], []);
      case "loop":
        return this.#loop(node, inputs);
      case "print":
      case "fail":
        this.perform(node, inputs);
        return [];
      case "stopGradient":
        return inputs;
      case "customGradient":
        return this.#region(node.regions[0], inputs);
      default:
        return [this.compute(node, inputs)];
    }
  }

  #loop(node: NodeOf<"loop">, [first, ...initial]: readonly HostArray[]): HostArray[] {
    const [body] = node.regions;
    const stacks = body.results.slice(1 + initial.length).map(({ type }) => this.newStack(node, type));
    let go = first;
    let carried = initial;
    for (let i = 0; node.trips === DYNAMIC ? this.decide(go) : i < node.trips; i++) {
      const results = this.#region(body, [{ dtype: "int32", shape: [], data: Int32Array.of(i) }, ...carried]);
      go = results[0];
      carried = results.slice(1, 1 + initial.length);
      stacks.forEach((stack, s) => stack.push(results[1 + initial.length + s]));
    }
    return [...carried, ...stacks.map((stack) => stack.toArray())];
  }
}

export interface RowSink {
  push(row: HostArray): void;
  toArray(): HostArray;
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
class Stack implements RowSink {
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
