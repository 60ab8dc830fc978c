// Runs a graph on the reference interpreter, and carries along how far from it a correct backend may be.
import type { HostArray, Node, NodeOf, Region, TensorType, Value } from "@weft/core";
import { evaluate } from "../../reference/evaluate.ts";
import { Interpreter, type RowSink } from "../../reference/interpreter.ts";
import type { PureNode } from "../../reference/lengths.ts";
import { boundAccumulation } from "./accumulation.ts";
import { boundElementwise } from "./elementwise.ts";
import { type Leeway, loosenInputs, loosenOutput, loosenResult } from "./leeway.ts";
import { type Bounded, bounded, radiiOf, UNKNOWN } from "./radius.ts";

/** What a run did. It has either results or an error. */
export interface Outcome {
  readonly results?: readonly Bounded[];
  readonly error?: unknown;
  readonly printed: readonly { readonly label: string; readonly values: readonly Bounded[] }[];
}

/** One primitive on static inputs, as a backend's `apply` would get it. */
export interface Step {
  readonly node: PureNode;
  readonly inputs: readonly HostArray[];
}

export interface Expectation extends Outcome {
  /** The first run of each pure node. */
  readonly steps: readonly Step[];
  readonly values: ReadonlyMap<Value, HostArray>;
}

class Undecidable extends Error {}

/** Gives nothing if a branch, an index or a length depends on rounding, for then any outcome may be right. */
export function expectationOf(
  graph: Region,
  inputs: readonly HostArray[],
  leeway: Leeway = {},
): Expectation | undefined {
  const interpreter = new BoundingInterpreter(leeway);
  const { printed, steps, values } = interpreter;
  try {
    const results = interpreter.run(graph, inputs).map((result) => loosenOutput(result, leeway));
    return { results, printed, steps: [...steps.values()], values };
  } catch (error) {
    return error instanceof Undecidable ? undefined : { error, printed, steps: [...steps.values()], values };
  }
}

/** The position of the input that says where or how many, for the primitives that have one. */
const STEERING: Partial<Record<Node["op"], number>> = {
  gather: 1,
  scatter: 1,
  resize: 1,
  broadcast: 1,
  iota: 0,
};

class BoundingInterpreter extends Interpreter {
  readonly printed: Outcome["printed"][number][] = [];
  readonly steps = new Map<Node, Step>();
  readonly #leeway: Leeway;

  constructor(leeway: Leeway) {
    super();
    this.#leeway = leeway;
  }

  protected override compute(node: PureNode, inputs: readonly Bounded[]): Bounded {
    if (inputs[STEERING[node.op] ?? -1]?.radii) throw new Undecidable();
    if (!this.steps.has(node)) {
      this.steps.set(node, {
        node,
        inputs: inputs.map(({ dtype, shape, data }) => ({ dtype, shape, data })),
      });
    }
    return bound(node, inputs, super.compute(node, inputs), this.#leeway);
  }

  protected override decide(test: Bounded): boolean {
    if (test.radii) throw new Undecidable();
    return super.decide(test);
  }

  protected override perform(node: NodeOf<"print" | "fail">, values: readonly Bounded[]): void {
    if (node.op === "fail") super.perform(node, values);
    const shown = values.map((value) => loosenOutput(value, this.#leeway));
    this.printed.push({ label: node.template.join(), values: shown });
  }

  protected override newStack(node: Node, type: TensorType): RowSink {
    const rows = super.newStack(node, type);
    const radii = super.newStack(node, { ...type, dtype: "float64" });
    return {
      push(row) {
        rows.push(row);
        radii.push(radiiOf(row));
      },
      toArray() {
        const { data } = radii.toArray();
        return bounded(rows.toArray(), (i) => data[i]);
      },
    };
  }
}

export function bound(
  node: PureNode,
  inputs: readonly Bounded[],
  result: HostArray,
  leeway: Leeway,
): Bounded {
  if (!leeway.lacks && !leeway.accuracy) return boundStrictly(node, inputs, result);
  return loosenResult(node, boundStrictly(node, loosenInputs(node, inputs, leeway), result), leeway);
}

function boundStrictly(node: PureNode, inputs: readonly Bounded[], result: HostArray): Bounded {
  switch (node.op) {
    case "constant":
    case "iota":
    case "length":
      return result;
    case "argsort":
      return bounded(result, () => (inputs[0].radii ? UNKNOWN : 0));
    case "scatter":
      return node.combine === "add" ? boundAccumulation(node, inputs, result) : moved(node, inputs, result);
    case "reduce":
    case "cumulate":
    case "matmul":
    case "conv":
    case "convInput":
    case "convFilter":
      return boundAccumulation(node, inputs, result);
    case "broadcast":
    case "reshape":
    case "transpose":
    case "slice":
    case "pad":
    case "concat":
    case "resize":
    case "gather":
      return moved(node, inputs, result);
    default:
      return boundElementwise(node, inputs, result);
  }
}

/** Radii move with their elements. */
function moved(node: PureNode, inputs: readonly Bounded[], result: HostArray): Bounded {
  if (!inputs.some(({ radii }) => radii)) return result;
  const radii = inputs.map((input, at) => (at === STEERING[node.op] ? input : radiiOf(input)));
  const { data } = evaluate(node, radii, { dtype: "float64", shape: result.shape });
  return bounded(result, (i) => data[i]);
}
