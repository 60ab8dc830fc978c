// The interpreter as a backend: the last fallback, and the smallest example of a plugin.
import {
  type Backend,
  backend,
  type CompileOptions,
  DTYPES,
  type Executable,
  type Graph,
  type HostArray,
  type KernelTiming,
  type Node,
  type PureOperation,
  type TensorType,
} from "@weft/core";
import { evaluate } from "./evaluate.ts";
import { interpret, Interpreter } from "./interpreter.ts";
import type { PureNode } from "./lengths.ts";
import { copyOf } from "./walk.ts";

/** The backend named "reference": a plain, slow interpreter that others are tested against. */
@backend({ name: "reference", priority: -100 })
export class ReferenceBackend implements Backend<HostArray> {
  readonly capabilities = { dtypes: DTYPES, synchronous: true };

  start(): void {
    // It needs nothing but JavaScript.
  }

  upload(array: HostArray): HostArray {
    return array;
  }

  read(buffer: HostArray): HostArray {
    return buffer;
  }

  compile(graph: Graph, { profile = false }: CompileOptions = {}): Executable<HostArray> {
    if (!profile) return { run: (inputs) => interpret(graph, inputs) };
    const timings = new Map<Node, KernelTiming>();
    return {
      run: (inputs) => new TimingInterpreter(timings).run(graph, inputs).map(copyOf),
      timings: () => [...timings.values()],
    };
  }

  apply(operation: PureOperation, inputs: readonly HostArray[], type: TensorType): HostArray {
    return evaluate(operation, inputs, type);
  }

  dispose(): void {
    // Its storage is JavaScript's, which the garbage collector frees.
  }
}

class TimingInterpreter extends Interpreter {
  readonly #timings: Map<Node, KernelTiming>;

  constructor(timings: Map<Node, KernelTiming>) {
    super();
    this.#timings = timings;
  }

  protected override compute(node: PureNode, inputs: readonly HostArray[]): HostArray {
    const began = performance.now();
    const result = super.compute(node, inputs);
    const { calls = 0, milliseconds = 0 } = this.#timings.get(node) ?? {};
    const total = milliseconds + performance.now() - began;
    this.#timings.set(node, { name: node.op, nodes: [node], calls: calls + 1, milliseconds: total });
    return result;
  }
}
