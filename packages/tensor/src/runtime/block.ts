// The trace context. A trace records one closed region; its blocks are that region and the branches and loop
// bodies inside it. The open blocks form a stack, across nested traces, and ops go to the top one.
import {
  cursor,
  type Node,
  type Operation,
  type Region,
  type Site,
  StagingError,
  type TensorType,
  userSite,
  type Value,
} from "@weft/core";
import { TensorObject, type VariableObject, type Weakness } from "./tensor.ts";

/** The most nodes that one trace records. A loop that unrolls without end stops here. */
export const MAX_NODES = 200_000;

/** What nested traces have in common: it lasts as long as the outermost one. */
export class Session {
  nodeCount = 0;
  /** The first refusal. It ends the trace even if the user's code caught it. */
  refusal: Error | undefined;
  /** The traced numbers that were needed as plain ones, and those that steered a branch or a loop. */
  needed = 0n;
  steering = 0n;
  /** Whether a dtype was chosen by a traced number's being an integer or not. */
  wholenessMatters = false;
  /** The variables made during the trace. */
  readonly created = new Set<VariableObject>();
}

export class Trace {
  readonly session: Session;
  readonly root: Block;
  /** The params that stand for tensors and variables from outside, by what they stand for. */
  readonly captures = new Map<TensorObject, TensorObject>();

  constructor() {
    this.session = context.block?.trace.session ?? new Session();
    this.root = new Block(this);
  }

  capture(outer: TensorObject): TensorObject {
    let param = this.captures.get(outer);
    if (!param) {
      param = this.root.param(outer, outer.weakness, outer.sources);
      this.captures.set(outer, param);
    }
    return param;
  }
}

export class Block {
  readonly trace: Trace;
  readonly params: Value[] = [];
  readonly nodes: Node[] = [];
  /** The variables assigned in this block, with the values that they had before. */
  readonly assigned = new Map<VariableObject, TensorObject>();
  isOpen = false;

  constructor(trace: Trace) {
    this.trace = trace;
  }

  /** Runs `body` with ops going to this block. */
  record<Result>(body: () => Result): Result {
    const outer = context.block;
    context.block = this;
    this.isOpen = true;
    try {
      return body();
    } finally {
      this.isOpen = false;
      context.block = outer;
    }
  }

  param({ dtype, shape }: TensorType, weakness?: Weakness, sources = 0n): TensorObject {
    const value = { type: { dtype, shape } };
    this.params.push(value);
    return this.tensor(value, weakness, sources);
  }

  tensor(value: Value, weakness: Weakness, sources: bigint): TensorObject {
    const tensor = new TensorObject(value.type);
    tensor.value = value;
    tensor.block = this;
    tensor.weakness = weakness;
    tensor.sources = sources;
    return tensor;
  }

  /** A tensor or a variable, as a symbolic tensor that this block may use. */
  adopt(given: TensorObject): TensorObject {
    const tensor = given.current?.block ? given.current : given;
    const { block, host } = tensor;
    if (block?.isOpen) return block.trace === this.trace ? tensor : this.trace.capture(tensor);
    if (!block) return this.trace.capture(tensor);
    if (!host) throw leakError();
    return this.tensor(this.append({ op: "constant", value: host }, [], [tensor])[0], tensor.weakness, 0n);
  }

  valueFor(tensor: TensorObject): Value {
    return this.adopt(tensor).value as Value;
  }

  append(operation: Operation, inputs: readonly Value[], types: readonly TensorType[]): Value[] {
    const outputs = types.map(({ dtype, shape }) => ({ type: { dtype, shape } }));
    this.push({ ...operation, inputs, outputs, site: userSite(), scope: cursor.scope } as Node);
    return outputs;
  }

  push(node: Node): void {
    if (++this.trace.session.nodeCount > MAX_NODES) {
      throw refuse(
        `The graph has grown past ${MAX_NODES} operations, most likely by unrolling a loop.`,
        "Make the loop's bound a tensor, or run it over a tensor, so that it becomes one loop in the graph.",
      );
    }
    this.nodes.push(node);
  }

  region(results: readonly Value[]): Region {
    return { params: this.params, nodes: this.nodes, results };
  }
}

export const context: { block: Block | undefined } = { block: undefined };

/** Whether ops are being recorded instead of run. */
export function isTracing(): boolean {
  return context.block !== undefined;
}

/** An error for code that cannot be staged. The trace fails with it, whoever catches it on the way. */
export function refuse(problem: string, fix: string, site?: Site): StagingError {
  const error = new StagingError(problem, { fix, site });
  if (context.block) context.block.trace.session.refusal ??= error;
  return error;
}

export function leakError(): StagingError {
  return refuse(
    "This tensor was made in a traced function, branch or loop that has ended, and has no value here.",
    "Return it, or keep it in a variable, a property or an array, in code that Weft converts.",
  );
}

/** The traced numbers that any of these tensors depends on. */
export function sourcesOf(tensors: readonly TensorObject[]): bigint {
  let sources = 0n;
  for (const tensor of tensors) sources |= (tensor.current ?? tensor).sources;
  return sources;
}
