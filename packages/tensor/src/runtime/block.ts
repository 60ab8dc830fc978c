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
} from "@weft/core/internal";
import { TensorObject, type VariableObject, type Weakness } from "./tensor.ts";

/** The most nodes that one trace records. A loop that unrolls without end stops here. */
const MAX_NODES = 200_000;

/** The bit of `sources` that says that a tensor depends on more than traced numbers and constants. */
export const DATA = 1n;

/** The outside state that a function has changed so far, as tensors and a way to store their values. */
export interface PendingState {
  readonly tensors: readonly TensorObject[];
  commit(values: readonly TensorObject[]): void;
}

/** What nested traces have in common: it lasts as long as the outermost one. */
export class Session {
  nodeCount = 0;
  /** The first refusal. It ends the trace even if the user's code caught it. */
  refusal: Error | undefined;
  /** The traced numbers that were needed as plain ones, and those that last steered a branch or a loop. */
  needed = 0n;
  steering = 0n;
  /** Whether a dtype was chosen by a traced number's being an integer or not. */
  wholenessMatters = false;

  /** The variables made during the trace, and where. */
  readonly created = new Map<VariableObject, Block>();
  /** Set by `jit`, so that a staged throw leaves state as it is at that point. */
  pendingState: (() => PendingState) | undefined;

  steerBy({ sources }: TensorObject): void {
    if (sources > DATA) this.steering = sources;
  }
}

export class Trace {
  readonly session: Session;
  readonly root: Block;
  /** The params that stand for tensors and variables from outside, by what they stand for. */
  readonly captures = new Map<TensorObject, TensorObject>();
  /** The variables that a gradient is being taken by. They are params, and never captures. */
  variables: ReadonlySet<unknown> | undefined;

  constructor() {
    this.session = context.block?.trace.session ?? new Session();
    this.root = new Block(this);
  }

  capture(outer: TensorObject): TensorObject {
    let param = this.captures.get(outer);
    if (!param) {
      param = this.root.param(outer, outer.weakness, outer.block ? outer.sources : DATA);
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
  /** While it is open, the block that ops went to before. */
  outer: Block | undefined;

  constructor(trace: Trace) {
    this.trace = trace;
  }

  /** Sends ops to this block. It may be opened again later, to add to its end. */
  open(): this {
    this.outer = context.block;
    this.isOpen = true;
    return (context.block = this);
  }

  close(): void {
    if (!this.isOpen) return;
    // An error may have left inner blocks open.
    for (let inner = context.block; inner && inner !== this; inner = context.block) inner.discard();
    this.isOpen = false;
    context.block = this.outer;
  }

  record<Result>(body: () => Result): Result {
    this.open();
    try {
      return body();
    } finally {
      this.close();
    }
  }

  /** Undoes this block's assignments, and returns the values that they left. */
  rollBack(): Map<VariableObject, TensorObject> {
    const left = new Map<VariableObject, TensorObject>();
    for (const [target, before] of this.assigned) {
      left.set(target, target.current);
      target.current = before;
    }
    this.assigned.clear();
    return left;
  }

  discard(): void {
    this.close();
    this.rollBack();
  }

  param({ dtype, shape }: TensorType, weakness?: Weakness, sources = DATA): TensorObject {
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
    if (given.block) checkNotStale(given);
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

/** The block that ops go to, for code that runs only during a trace. */
export function openBlock(): Block {
  if (!context.block) throw leakError();
  return context.block;
}

/** An error for code that cannot be staged. The trace fails with it, whoever catches it on the way. */
export function refuse(problem: string, fix: string, site?: Site): StagingError {
  const error = new StagingError(problem, { fix, site });
  if (context.block) context.block.trace.session.refusal ??= error;
  return error;
}

/** For a tensor that is a variable itself on some path: those variables, and the values that they had then. */
export const mergedVariables = new WeakMap<
  TensorObject,
  readonly (readonly [VariableObject, TensorObject])[]
>();

function checkNotStale(tensor: TensorObject): void {
  if (!mergedVariables.get(tensor)?.some(([variable, value]) => variable.current !== value)) return;
  throw refuse(
    "On some paths this value is a variable that has been assigned since, and a tensor decides which path it is.",
    "Take the variable's value where it is chosen, as in `c ? tensor(a) : tensor(b)`, or choose after the assignment.",
  );
}

export function leakError(): StagingError {
  return refuse(
    "This tensor was made in a traced function, branch or loop that has ended, and has no value here.",
    "Return it, or keep it in a variable, a property or an array, in code that Weft converts.",
  );
}

/** What any of these tensors depends on. */
export function sourcesOf(tensors: readonly TensorObject[]): bigint {
  let sources = 0n;
  for (const given of tensors) {
    const tensor = given.current ?? given;
    sources |= tensor.block ? tensor.sources : DATA;
  }
  return sources;
}
