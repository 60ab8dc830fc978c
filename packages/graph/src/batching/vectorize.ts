// Batching by whole tensors. Where examples part ways, those that are not meant to be there stand in as copies
// of one that is. So no example ever meets a fault, a NaN or an endless loop that is not its own.
import { DYNAMIC, type Node, type NodeOf, type Region, type TensorType, type Value } from "@weft/core";
import { chooseByExample } from "../autodiff/conditions.ts";
import { renamed, type Renaming } from "../ir/builder.ts";
import { Emitter } from "../ir/emitter.ts";
import { typesOf } from "../ir/infer.ts";
import { freeValues, usedValues } from "../ir/traversal.ts";
import { INT_SCALAR } from "../primitives/checks.ts";
import { type Operand, spread } from "../primitives/rules.ts";
import { rulesOf } from "../primitives/table.ts";
import { type Batched, checkStackable, overExamples } from "./examples.ts";
import { BatchPlan } from "./plan.ts";

/** The batched form of a region, for a fixed size of 1 or more. */
export function vectorize(region: Region, mapped: readonly Value[], size: number): Batched<Region> {
  const plan = new BatchPlan(region, mapped);
  const batched = checkStackable(region.results, (result) => plan.isBatched(result));
  const e = new Emitter();
  const pass = new BatchPass(e, plan, size);
  pass.bind(
    region.params,
    region.params.map((param) => e.param(pass.typeOf(param))),
  );
  pass.run(region);
  return { region: e.root.finish(renamed(region.results, pass.renaming)), batched };
}

/** The examples that go on, and the position of the first of them, or the batch size if there is none. */
interface Lanes {
  readonly mask: Value;
  readonly first: Value;
}

class BatchPass {
  readonly renaming: Renaming = new Map();
  readonly #e: Emitter;
  readonly #plan: BatchPlan;
  readonly #size: number;

  constructor(e: Emitter, plan: BatchPlan, size: number) {
    this.#e = e;
    this.#plan = plan;
    this.#size = size;
  }

  typeOf(value: Value): TensorType {
    const { dtype, shape } = value.type;
    return this.#plan.isBatched(value) ? { dtype, shape: [this.#size, ...shape] } : value.type;
  }

  bind(values: readonly Value[], replacements: readonly Value[]): void {
    values.forEach((value, at) => this.renaming.set(value, replacements[at]));
  }

  run(region: Region): void {
    const lastUser = new Map<Value, Node | undefined>();
    for (const node of region.nodes) for (const value of usedValues(node)) lastUser.set(value, node);
    for (const result of region.results) lastUser.set(result, undefined);

    for (const node of region.nodes) {
      const stretch = this.#plan.stretchOf(node);
      if (!stretch) this.#e.at(node, () => this.#step(node));
      else if (node === stretch.at(-1)) {
        const leaves = (value: Value): boolean => {
          const user = lastUser.get(value);
          return user ? this.#plan.stretchOf(user) !== stretch : lastUser.has(value);
        };
        this.#loopOver(
          stretch,
          stretch.flatMap(({ outputs }) => outputs.filter(leaves)),
        );
      }
    }
  }

  #operand(value: Value): Operand {
    return { value: this.renaming.get(value) ?? value, batched: this.#plan.isBatched(value) };
  }

  /** The new value, batched if `model` is. */
  #like(value: Value, model: Value): Value {
    const operand = this.#operand(value);
    return this.#plan.isBatched(model) ? spread(this.#e, operand, this.#size) : operand.value;
  }

  #spread(value: Value): Value {
    return spread(this.#e, this.#operand(value), this.#size);
  }

  #loopOver(nodes: readonly Node[], results: readonly Value[]): void {
    const count = this.#e.scalar(this.#size, "int32");
    const example = { params: [], nodes, results };
    this.bind(
      results,
      overExamples(this.#e, example, (value) => this.#operand(value), this.#size, count),
    );
  }

  #step(node: Node): void {
    const e = this.#e;
    if (!usedValues(node).some((value) => this.#plan.isBatched(value))) {
      const outputs = e.copy(node, this.renaming);
      // A stretch inside may have counted a shared value as batched.
      const stretched = outputs.map((value, at) =>
        this.#plan.isBatched(node.outputs[at]) ? spread(e, { value, batched: false }, this.#size) : value,
      );
      return this.bind(node.outputs, stretched);
    }
    switch (node.op) {
      case "if":
        return this.bind(
          node.outputs,
          this.#plan.diverges(node) ? this.#maskedBranch(node) : this.#branch(node),
        );
      case "loop":
        return this.bind(node.outputs, this.#plan.diverges(node) ? this.#maskedLoop(node) : this.#loop(node));
      case "customGradient":
        return this.bind(node.outputs, this.#custom(node));
      case "print":
      case "fail":
        return this.#loopOver([node], []);
      default: {
        const result = rulesOf(node).batch?.(
          e,
          node,
          node.inputs.map((input) => this.#operand(input)),
          this.#size,
        );
        return result ? this.bind(node.outputs, [result]) : this.#loopOver([node], node.outputs);
      }
    }
  }

  /** A batched copy of a region, whose results `finish` gives. */
  #region(region: Region, finish: () => readonly Value[]): Region {
    return this.#e.region(
      region.params.map((param) => this.typeOf(param)),
      (params) => {
        this.bind(region.params, params);
        this.run(region);
        return finish();
      },
    );
  }

  #branch(node: NodeOf<"if">): readonly Value[] {
    const [then, otherwise] = node.regions.map((branch) =>
      this.#region(branch, () => branch.results.map((result, at) => this.#like(result, node.outputs[at]))),
    );
    return this.#e.emitAll({ op: "if", regions: [then, otherwise] }, renamed(node.inputs, this.renaming));
  }

  #loop(node: NodeOf<"loop">): readonly Value[] {
    const e = this.#e;
    const [body] = node.regions;
    // A test can be batched here only in a counted loop, which ignores it.
    const test = (go: Value): Value =>
      this.#plan.isBatched(go) ? e.scalar(true, "bool") : this.#operand(go).value;
    const initial = node.inputs.map((input, at) =>
      at === 0 ? test(input) : this.#like(input, body.params[at]),
    );
    const batched = this.#region(body, () =>
      body.results.map((result, at) => (at === 0 ? test(result) : this.#like(result, node.outputs[at - 1]))),
    );
    return e
      .emitAll({ ...node, regions: [batched] }, initial)
      .map((output, at) =>
        at >= initial.length - 1 && this.#plan.isBatched(node.outputs[at])
          ? e.moveAxis(output, 1, 0)
          : output,
      );
  }

  #custom(node: NodeOf<"customGradient">): readonly Value[] {
    const [forward, backward] = node.regions;
    const value = this.#region(forward, () => forward.results.map((result) => this.#spread(result)));
    const gradient = this.#region(backward, () =>
      backward.results.map((result, at) =>
        this.#plan.isBatched(node.inputs[at])
          ? this.#spread(result)
          : this.#sumOverExamples(this.#spread(result)),
      ),
    );
    return this.#e.emitAll(
      { op: "customGradient", regions: [value, gradient] },
      renamed(node.inputs, this.renaming),
    );
  }

  #sumOverExamples(x: Value): Value {
    return this.#e.reduce(x.type.dtype === "bool" ? "max" : "sum", x, [0]);
  }

  #lanes(mask: Value): Lanes {
    const e = this.#e;
    return { mask, first: e.reduce("min", e.select(mask, e.positions(mask, 0), this.#size), [0]) };
  }

  #any({ first }: Lanes): Value {
    return this.#e.binary("lt", first, this.#size);
  }

  /** Runs a region, and gives its results batched. Examples outside the lanes run as copies of the first inside. */
  #masked(region: Region, { mask, first }: Lanes): Value[] {
    const e = this.#e;
    const entering = [...region.params, ...freeValues(region)].filter((value) => this.#plan.isBatched(value));
    const own = renamed(entering, this.renaming);
    this.bind(
      entering,
      own.map((value) =>
        chooseByExample(e, mask, value, e.emit({ op: "stopGradient" }, [e.gather(value, first)])),
      ),
    );
    this.run(region);
    // A result that merely passes through needs no stand-in.
    this.bind(entering, own);
    return region.results.map((result) => this.#spread(result));
  }

  #maskedBranch(node: NodeOf<"if">): readonly Value[] {
    const e = this.#e;
    const test = this.#operand(node.inputs[0]).value;
    const [then, otherwise] = node.regions.map((branch, side) => {
      if (branch.nodes.every(({ op }) => op === "constant")) {
        this.run(branch);
        return branch.results.map((result) => this.#spread(result));
      }
      const lanes = this.#lanes(side === 0 ? test : e.unary("not", test));
      const taken = e.region([], () => this.#masked(branch, lanes));
      const skipped = e.region([], () => taken.results.map(({ type }) => e.zeros(type)));
      return e.emitAll({ op: "if", regions: [taken, skipped] }, [this.#any(lanes)]);
    });
    return then.map((value, at) => chooseByExample(e, test, value, otherwise[at]));
  }

  /** It has no stacks, since those would be lists. */
  #maskedLoop(node: NodeOf<"loop">): readonly Value[] {
    const e = this.#e;
    const [body] = node.regions;
    const [go, ...initial] = node.inputs.map((input) => this.#spread(input));
    const start = this.#lanes(go);
    const state = [start.mask, start.first, ...initial];
    const batched = e.region([INT_SCALAR, ...typesOf(state)], ([iteration, mask, first, ...carried]) => {
      this.bind(body.params, [iteration, ...carried]);
      const [again, ...next] = this.#masked(body, { mask, first });
      const lanes = this.#lanes(e.binary("and", mask, again));
      return [
        this.#any(lanes),
        lanes.mask,
        lanes.first,
        ...next.map((value, at) => chooseByExample(e, mask, value, carried[at])),
      ];
    });
    return e
      .emitAll({ op: "loop", trips: DYNAMIC, regions: [batched] }, [this.#any(start), ...state])
      .slice(2);
  }
}
