// Decides, before any node is emitted, which values differ between examples, and which stretches of nodes have no
// batched form and so run in a loop over the examples.
import {
  DYNAMIC,
  isDynamic,
  type Node,
  type NodeOf,
  type Region,
  regionsOf,
  sizeOf,
  type Value,
} from "@weft/core";
import { canFault, hasEffects, prints, someNode, usedValues } from "../ir/traversal.ts";

/** Masking an example costs a pass over its operands, which is too dear for one that is only indexed into. */
const MAX_MASKED_ELEMENTS = 64;

function isList({ type }: Value): boolean {
  return isDynamic(type.shape);
}

export class BatchPlan {
  readonly #batched: Set<Value>;
  /** The nodes that run example by example, each with the stretch that it belongs to. */
  readonly #stretches = new Map<Node, Node[]>();

  constructor(region: Region, batchedParams: readonly Value[]) {
    this.#batched = new Set(batchedParams);
    this.#visitRegion(region);
  }

  isBatched(value: Value): boolean {
    return this.#batched.has(value);
  }

  stretchOf(node: Node): readonly Node[] | undefined {
    return this.#stretches.get(node);
  }

  /** Whether examples may take different ways through a node. */
  diverges(node: Node): boolean {
    if (node.op === "if") return this.isBatched(node.inputs[0]);
    if (node.op !== "loop" || node.trips !== DYNAMIC) return false;
    return this.isBatched(node.inputs[0]) || this.isBatched(node.regions[0].results[0]);
  }

  #markAll(values: readonly Value[]): void {
    for (const value of values) this.#batched.add(value);
  }

  #pass(from: Value, to: Value): void {
    if (this.isBatched(from)) this.#batched.add(to);
  }

  #visitRegion({ nodes }: Region): void {
    // A list of its own for each example exists only inside a stretch. So do prints, which keep a loop's order.
    const lastUses = new Map<Value, number>();
    nodes.forEach((node, at) =>
      usedValues(node).forEach((value) => isList(value) && lastUses.set(value, at)),
    );
    const lastPrint = nodes.findLastIndex(prints);

    let stretch: Node[] = [];
    let made = new Set<Value>();
    let end = -1;
    nodes.forEach((node, at) => {
      this.#visitNode(node);
      if (at > end && stretch.length > 0) [stretch, made] = [[], new Set()];
      const isTied = at <= end && (!mayGoFirst(node) || node.inputs.some((input) => made.has(input)));
      if (!isTied && !this.#hasNoBatchedForm(node)) return;
      stretch.push(node);
      this.#stretches.set(node, stretch);
      this.#markAll(node.outputs);
      end = Math.max(end, prints(node) ? lastPrint : at);
      for (const output of node.outputs) {
        made.add(output);
        end = Math.max(end, lastUses.get(output) ?? at);
      }
    });
  }

  #visitNode(node: Node): void {
    if (this.diverges(node)) this.#markAll(node.outputs);
    switch (node.op) {
      case "if":
        for (const branch of node.regions) {
          this.#visitRegion(branch);
          branch.results.forEach((result, at) => this.#pass(result, node.outputs[at]));
        }
        return;
      case "loop":
        return this.#visitLoop(node);
      case "customGradient": {
        if (!usedValues(node).some((value) => this.isBatched(value))) return;
        const [forward, backward] = node.regions;
        node.inputs.forEach((input, at) =>
          [forward, backward].forEach(({ params }) => this.#pass(input, params[at])),
        );
        this.#markAll([...node.outputs, ...backward.params.slice(node.inputs.length)]);
        return node.regions.forEach((region) => this.#visitRegion(region));
      }
      default:
        if (node.inputs.some((input) => this.isBatched(input))) this.#markAll(node.outputs);
    }
  }

  #visitLoop(node: NodeOf<"loop">): void {
    const [body] = node.regions;
    const carried = body.params.slice(1);
    carried.forEach((param, at) => this.#pass(node.inputs[at + 1], param));
    for (let known = -1; known < this.#batched.size;) {
      known = this.#batched.size;
      this.#visitRegion(body);
      carried.forEach((param, at) => this.#pass(body.results[at + 1], param));
      if (this.diverges(node)) this.#markAll([...carried, ...node.outputs]);
    }
    node.outputs.forEach((output, at) => this.#pass(carried.at(at) ?? body.results[at + 1], output));
  }

  #hasNoBatchedForm(node: Node): boolean {
    if (prints(node)) return true;
    const values = [...usedValues(node), ...node.outputs];
    if (values.some((value) => isList(value) && this.isBatched(value))) return true;
    if (node.op === "loop")
      return (
        someNode(node, (inner) => this.diverges(inner)) && someNode(node, (inner) => this.#indexesMuch(inner))
      );
    if (node.op === "if" || node.op === "fail") return false;
    // Of the nodes that mix a shared list with batched values, only a look-up has a batched form.
    const isLookUp = node.op === "gather" && node.axis === 0 && !isList(node.inputs[1]);
    return !isLookUp && values.some(isList) && values.some((value) => this.isBatched(value));
  }

  #indexesMuch({ op, inputs: [x] }: Node): boolean {
    return (
      (op === "gather" || op === "scatter") && this.isBatched(x) && sizeOf(x.type.shape) > MAX_MASKED_ELEMENTS
    );
  }
}

/** Whether a node may run before a stretch that it stood in: nothing there can be guarding it. */
export function mayGoFirst(node: Node): boolean {
  return regionsOf(node).length === 0 && !hasEffects(node) && !canFault(node);
}
