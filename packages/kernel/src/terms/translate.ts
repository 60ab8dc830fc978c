// Turns a graph's regions into bodies of terms.
import {
  DYNAMIC,
  type Graph,
  GraphError,
  isDynamic,
  type Node,
  type NodeOf,
  type Region,
  sizeOf,
  type TensorType,
  type Value,
} from "@weft/core";
import type { Target } from "../target.ts";
import { limitTerms } from "./limits.ts";
import { translatePrimitive } from "./primitives.ts";
import { type Body, inputsOf, isScalar, isTerm, type Term } from "./term.ts";
import { Terms } from "./terms.ts";

/** The returned `body` is the graph's own, with a result for each of the graph's, and then their lengths. */
export function translate(graph: Graph, target: Target): Terms {
  const translator = new Translator(new Terms(target));
  const body = translator.fill(graph);
  const isLength = (at: number): boolean => body.results.at(at + 1)?.length !== undefined;
  body.results = [false, true].flatMap((wanted) => body.results.filter((_, at) => isLength(at) === wanted));
  return translator.terms;
}

class Translator {
  readonly #termOf = new Map<Value, Term>();

  constructor(readonly terms: Terms) {}

  /** Fills the open body from a region, which may be a loop's. */
  fill(region: Region, loop?: NodeOf<"loop">): Body {
    const { terms } = this;
    const { body } = terms;
    body.params = this.#given(region.params);
    if (loop && loop.trips > 0) terms.ranges.set(body.params[0], [0, loop.trips - 1]);
    const firstRow = loop?.inputs.length ?? Infinity;
    // A row that is a carried value is set aside first, so that the next one can take its place.
    const early = region.results.map((result, position) => {
      const param = position >= firstRow && region.params.includes(result) ? this.#term(result) : undefined;
      return param && !isScalar(param) ? terms.copy(param) : undefined;
    });
    for (const node of region.nodes) {
      terms.node = node;
      this.#node(node);
    }
    body.results = region.results.flatMap((result, position) => early[position] ?? this.#passed([result]));
    for (const item of body.items)
      if (!isTerm(item)) inputsOf(item).forEach((term) => terms.pinned.add(term));
    return body;
  }

  #node(node: Node): void {
    const { terms } = this;
    switch (node.op) {
      case "if": {
        const [first, second] = node.regions.map((region) => this.#nested(region));
        const test = this.#term(node.inputs[0]);
        terms.body.items.push({
          kind: "branch",
          test,
          bodies: [first, second],
          outputs: this.#given(node.outputs),
        });
        return;
      }
      case "loop":
        return this.#loop(node);
      case "print":
      case "fail":
        terms.body.items.push({
          kind: "effect",
          node,
          values: node.inputs.map((input) => terms.stored(this.#term(input))),
        });
        return;
      case "stopGradient":
      case "customGradient":
        throw new GraphError(`${node.op} cannot be lowered.`, {
          site: node.site,
          fix: "Simplify the graph first.",
        });
      default: {
        const inputs = node.inputs.map((input) => ({ term: this.#term(input), shape: input.type.shape }));
        const first = terms.all.length;
        const result = translatePrimitive(terms, node, inputs);
        this.#termOf.set(node.outputs[0], result);
        if (!terms.target.narrowIndices) return;
        limitTerms(terms, node, {
          inputs: inputs.map(({ term }) => term),
          made: terms.all.slice(first),
          result,
        });
      }
    }
  }

  #loop(node: NodeOf<"loop">): void {
    const { terms } = this;
    const [go, ...carried] = node.inputs;
    const body = this.#nested(node.regions[0], node);
    const initial = this.#passed(carried);
    const count = terms.make("int32", { size: 1 }, { kind: "given" });
    const final = this.#given(node.outputs.slice(0, carried.length));
    const length = node.trips === DYNAMIC ? count : undefined;
    const stacks = node.outputs.slice(carried.length).map((stack) => this.#declare(stack, length));
    terms.body.items.push({
      kind: "loop",
      node,
      trips: node.trips,
      go: this.#term(go),
      initial,
      body,
      count,
      final,
      stacks,
    });
  }

  #nested(region: Region, loop?: NodeOf<"loop">): Body {
    const body: Body = {
      parent: this.terms.body,
      repeats: loop !== undefined,
      params: [],
      items: [],
      results: [],
    };
    return this.terms.within(body, () => this.fill(region, loop));
  }

  /** Values as they leave or enter a body: stored, and each dynamic one after its length. */
  #passed(values: readonly Value[]): Term[] {
    return values.flatMap((value) => {
      const term = this.terms.stored(this.#term(value));
      return term.length ? [this.terms.stored(term.length), term] : [term];
    });
  }

  /** The other side of `#passed`. */
  #given(values: readonly Value[]): Term[] {
    return values.flatMap((value) => {
      if (!isDynamic(value.type.shape)) return [this.#declare(value)];
      const length = this.terms.make("int32", { size: 1 }, { kind: "given" });
      return [length, this.#declare(value, length)];
    });
  }

  #declare(value: Value, length?: Term): Term {
    const { dtype, shape }: TensorType = value.type;
    const term = this.terms.make(
      dtype,
      { size: sizeOf(length ? shape.slice(1) : shape), length },
      { kind: "given" },
    );
    this.#termOf.set(value, term);
    return term;
  }

  #term(value: Value): Term {
    const term = this.#termOf.get(value);
    if (!term)
      throw new GraphError("A value is used where it is not defined.", { site: this.terms.node?.site });
    return term;
  }
}
