// Forward-mode differentiation, from graph to graph: each active value gets a tangent beside it.
import type { Node, NodeOf, Region, Value } from "@weft/core";
import { Emitter } from "../ir/emitter.ts";
import { range } from "../ir/range.ts";
import { extendBranch, extendLoop } from "../ir/extend.ts";
import { rulesOf } from "../primitives/table.ts";
import { activeValues } from "./activity.ts";
import { checkClosure } from "./custom.ts";
import { pick, reverseMode, type Selection } from "./reverse.ts";

/**
 * (...params, ...tangents of the chosen params) => (...results, ...tangents of the chosen results).
 * The new region shares nodes with the old, so inline it to use both.
 */
export function forwardMode<Outer extends Region>(region: Outer, selection: Selection): Outer {
  const params = pick(region.params, selection.params);
  const results = pick(region.results, selection.results);
  const e = new Emitter();
  const pass = new ForwardPass(e, activeValues(region, params, results));
  pass.bind(
    params,
    params.map(({ type }) => e.param(type)),
  );
  pass.run(region);
  const tangents = pass.tangentsOf(results);
  return {
    ...region,
    params: [...region.params, ...e.root.params],
    nodes: e.root.nodes,
    results: [...region.results, ...tangents],
  };
}

class ForwardPass {
  readonly #e: Emitter;
  readonly #active: ReadonlySet<Value>;
  readonly #tangents = new Map<Value, Value>();

  constructor(e: Emitter, active: ReadonlySet<Value>) {
    this.#e = e;
    this.#active = active;
  }

  bind(values: readonly Value[], tangents: readonly Value[]): void {
    values.forEach((value, at) => this.#active.has(value) && this.#tangents.set(value, tangents[at]));
  }

  tangentsOf(values: readonly Value[]): Value[] {
    return values.map((value) => this.#tangents.get(value) ?? this.#e.zerosLike(value));
  }

  run(region: Region): void {
    const e = this.#e;
    for (const param of region.params) e.measure(param);
    for (const node of region.nodes) {
      e.study(node);
      e.at(node, () => {
        if (node.outputs.some((output) => this.#active.has(output))) this.#step(node);
        else e.keep(node);
        for (const output of node.outputs) e.measure(output);
      });
    }
  }

  #activePositions(values: readonly Value[]): number[] {
    return [...values.keys()].filter((at) => this.#active.has(values[at]));
  }

  #step(node: Node): void {
    switch (node.op) {
      case "if":
        return this.#branch(node);
      case "loop":
        return this.#loop(node);
      case "customGradient":
        return this.#custom(node);
      case "print":
      case "fail":
        return this.#e.keep(node);
      default: {
        this.#e.keep(node);
        const tangents = node.inputs.map((input) => this.#tangents.get(input));
        const tangent = rulesOf(node).derivative?.jvp(this.#e, node, tangents);
        if (tangent) this.bind(node.outputs, [tangent]);
      }
    }
  }

  #branch(node: NodeOf<"if">): void {
    const live = this.#activePositions(node.outputs);
    const branches = node.regions.map((branch) =>
      this.#e.region([], () => {
        this.run(branch);
        return [...branch.results, ...this.tangentsOf(pick(branch.results, live))];
      }),
    );
    const extended = extendBranch(node, branches);
    this.#e.keep(extended.node);
    this.bind(pick(node.outputs, live), extended.added);
  }

  #loop(node: NodeOf<"loop">): void {
    const e = this.#e;
    const [body] = node.regions;
    const carried = body.params.slice(1);
    const live = this.#activePositions(carried);
    const stacked = this.#activePositions(node.outputs).filter((at) => at >= carried.length);
    const initial = this.tangentsOf(pick(node.inputs.slice(1), live));
    const { params, nodes, results } = e.region(
      initial.map(({ type }) => type),
      (tangents) => {
        this.bind(pick(carried, live), tangents);
        this.run(body);
        return this.tangentsOf(pick(body.results.slice(1), [...live, ...stacked]));
      },
    );
    const carries = params.map((param, at) => ({ initial: initial[at], param, next: results[at] }));
    const extended = extendLoop(node, nodes, carries, results.slice(live.length));
    e.keep(extended.node);
    this.bind(pick(node.outputs, [...live, ...stacked]), [...extended.finals, ...extended.stacks]);
  }

  /** A custom gradient is linear in its cotangents, so its own gradient by them is the tangent. */
  #custom(node: NodeOf<"customGradient">): void {
    const e = this.#e;
    checkClosure(node, this.#active);
    e.keep(node);
    const { inputs, outputs } = node;
    const live = this.#activePositions(inputs);
    const transposed = reverseMode(node.regions[1], {
      params: range(outputs.length, inputs.length + outputs.length),
      results: live,
    });
    const args = [
      ...inputs,
      ...outputs,
      ...outputs.map((output) => e.zerosLike(output)),
      ...this.tangentsOf(pick(inputs, live)),
    ];
    this.bind(outputs, e.inline(transposed, args).slice(inputs.length));
  }
}
