// Chooses how a backward region comes by the values of the forward one: saved, or cheaply computed again.
import { bytesOf, isDynamic, type Node, type Region, sizeOf, type Value } from "@weft/core";
import type { Renaming } from "../ir/builder.ts";
import type { Emitter } from "../ir/emitter.ts";
import { freeValues } from "../ir/traversal.ts";

export interface ResidualPlan {
  readonly saved: readonly Value[];
  /** In the order that they ran. */
  readonly recomputed: readonly Node[];
}

/** These hold no more than their input does. */
const VIEWS = new Set(["reshape", "transpose", "broadcast", "stopGradient"]);

/** These cost about as much as reading their result back, and give the same bits every time. */
const CHEAP = new Set([
  ...VIEWS,
  ...[
    "constant",
    "iota",
    "slice",
    "pad",
    "concat",
    "gather",
    "resize",
    "length",
    "cast",
    "bitcast",
    "select",
  ],
  ...["neg", "abs", "not", "floor", "add", "sub", "mul", "div", "min", "max"],
  ...["and", "or", "xor", "shl", "shr", "eq", "lt", "le"],
]);

/** The length to reckon with for a list, which is dearer to save than any row. */
const ASSUMED_LENGTH = 2 ** 20;

function bytesToSave({ type: { dtype, shape } }: Value): number {
  return bytesOf(dtype) * sizeOf(isDynamic(shape) ? shape.with(0, ASSUMED_LENGTH) : shape);
}

/**
 * The nodes that are worth running again. A float32 sum of a product is not among them: it may be contracted in
 * one kernel and not in another, and a test for equality with a saved maximum would then fail.
 */
function repeatableNodes(nodes: readonly Node[]): Set<Node> {
  const products = new Set<Value>();
  const repeatable = new Set<Node>();
  for (const node of nodes) {
    if (!CHEAP.has(node.op)) continue;
    const [output] = node.outputs;
    const takesProduct = node.inputs.some((input) => products.has(input));
    if (takesProduct && (node.op === "add" || node.op === "sub")) continue;
    if (output.type.dtype === "float32" && (takesProduct || node.op === "mul")) products.add(output);
    repeatable.add(node);
  }
  return repeatable;
}

/** `known` are params of `forward` that the backward region has anyway. */
export function planResiduals(forward: Region, backward: Region, known: readonly Value[] = []): ResidualPlan {
  const needed = new Set(freeValues(backward));
  const repeatable = repeatableNodes(forward.nodes);

  // What it would add to the tape to have each value. One from outside the region is free.
  const costs = new Map<Value, number>();
  const settle = (value: Value, cost: number): void => void costs.set(value, needed.has(value) ? 0 : cost);
  for (const param of forward.params) settle(param, known.includes(param) ? 0 : bytesToSave(param));
  const cheaperAgain = new Set<Node>();
  for (const node of forward.nodes) {
    const again = node.inputs.reduce((sum, input) => sum + (costs.get(input) ?? 0), 0);
    for (const output of node.outputs) {
      const saving = bytesToSave(output);
      if (repeatable.has(node) && (again < saving || VIEWS.has(node.op))) cheaperAgain.add(node);
      settle(output, cheaperAgain.has(node) ? again : saving);
    }
  }

  const saved: Value[] = [];
  const recomputed: Node[] = [];
  for (const node of forward.nodes.toReversed()) {
    const wanted = node.outputs.filter((output) => needed.has(output));
    if (wanted.length > 0 && cheaperAgain.has(node)) {
      recomputed.push(node);
      for (const input of node.inputs) needed.add(input);
    } else {
      saved.push(...wanted);
    }
  }
  saved.push(...forward.params.filter((param) => needed.has(param) && !known.includes(param)));
  return { saved: saved.reverse(), recomputed: recomputed.reverse() };
}

/** Emits `backward` with its residuals in place. The renaming holds the saved ones. */
export function replay(
  e: Emitter,
  plan: ResidualPlan,
  backward: Region,
  args: readonly Value[],
  renaming: Renaming,
): Value[] {
  for (const node of plan.recomputed) e.copy(node, renaming);
  return e.inline(backward, args, renaming);
}
