// The backward sweep over one region. Backward code simply uses forward values; where those lie inside a branch or
// a loop, that node's rule then makes them reachable, and hands back a forward node that saves them.
import type { Node, Region, Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { narrowProduct } from "../primitives/matmul.ts";
import type { Contribution } from "../primitives/rules.ts";
import { rulesOf } from "../primitives/table.ts";
import { conditionOfInput, onlyWhen } from "./conditions.ts";
import type { Cotangents } from "./cotangents.ts";
import { checkClosure } from "./custom.ts";
import { reverseBranch } from "./reverse-branch.ts";
import { reverseLoop } from "./reverse-loop.ts";

export class Sweep {
  readonly e: Emitter;
  readonly active: ReadonlySet<Value>;
  /** The region that each concat is in. */
  readonly #homes = new Map<Node, Region>();

  constructor(e: Emitter, active: ReadonlySet<Value>) {
    this.e = e;
    this.active = active;
  }

  /** Emits a region's backward pass, from the cotangents of its results. Gives the forward pass that goes with it. */
  run(region: Region, cotangents: Cotangents): Region {
    const { e } = this;
    const measured = e.block();
    e.within(measured, () => {
      for (const param of region.params) e.measure(param);
      for (const node of region.nodes) {
        e.keep(node);
        e.study(node);
        if (node.op === "concat") this.#homes.set(node, region);
        e.at(node, () => node.outputs.forEach((output) => e.measure(output)));
      }
    });
    const nodes = measured.nodes
      .reverse()
      .map((node) =>
        node.outputs.some((output) => this.active.has(output))
          ? e.at(node, () => this.#step(node, region, cotangents))
          : [node],
      );
    return { ...region, nodes: nodes.reverse().flat() };
  }

  #step(node: Node, region: Region, cotangents: Cotangents): readonly Node[] {
    const { e, active } = this;
    const given = node.outputs.map((output) => cotangents.take(output));
    if (given.every((cotangent) => cotangent === undefined)) return [node];
    switch (node.op) {
      case "if":
        return reverseBranch(this, node, given, cotangents);
      case "loop":
        return reverseLoop(this, node, given, cotangents);
      case "customGradient": {
        checkClosure(node, active);
        const filled = node.outputs.map((output, at) => given[at]?.value ?? e.zerosLike(output));
        e.inline(node.regions[1], [...node.inputs, ...node.outputs, ...filled]).forEach((cotangent, at) => {
          if (active.has(node.inputs[at])) cotangents.add(node.inputs[at], cotangent);
        });
        return [node];
      }
      case "print":
      case "fail":
        return [node];
      default: {
        const { derivative } = rulesOf(node);
        if (!derivative || !given[0]) return [node];
        const { value } = given[0];
        // Last input first: what reads a cotangent then comes before what overwrites it in place.
        for (let at = node.inputs.length - 1; at >= 0; at--) {
          if (!active.has(node.inputs[at])) continue;
          const contribution = derivative.vjp(e, node, value, at);
          const when = conditionOfInput(e, node, at, given[0].when);
          const mayBeNaN =
            when &&
            !derivative.isLinear &&
            node.op !== "select" &&
            "type" in contribution &&
            contribution !== value;
          const safe = mayBeNaN ? onlyWhen(e, when, contribution) : contribution;
          cotangents.add(...this.#narrowed(node.inputs[at], safe, region), when);
        }
        return [node];
      }
    }
  }

  /** A product for a concat, as of a cell's input and state, is cut down if only one part needs a cotangent. */
  #narrowed(value: Value, contribution: Contribution, region: Region): [Value, Contribution] {
    const node = this.e.definitionOf(value);
    if (!("product" in contribution) || node?.op !== "concat" || this.#homes.get(node) !== region)
      return [value, contribution];
    const parts = node.inputs;
    if (parts.filter((part) => this.active.has(part)).length > 1) return [value, contribution];
    const at = parts.findIndex((part) => this.active.has(part));
    const start = parts.slice(0, at).reduce((sum, { type }) => sum + type.shape[node.axis], 0);
    const size = parts[at].type.shape[node.axis];
    return [parts[at], { product: narrowProduct(this.e, contribution.product, node.axis, start, size) }];
  }
}
