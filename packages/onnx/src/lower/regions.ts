// Walks a graph in order. Branches and loops become `If` and `Loop`, and hand the checks inside them on to what follows.
import { DYNAMIC, type Node, type NodeOf, type Region, type Value } from "@weft/core";
import { canFault, hasEffects } from "@weft/graph";
import { Checks } from "../model/checks.ts";
import { ABSENT, ExportError, type GraphWriter, type Term, type Typed } from "../model/writer.ts";
import { primitive } from "./primitive.ts";
import { belowTransposes } from "./sinking.ts";

const scalar = (term: Term): Typed => ({ term, shape: [] });

export class Translator {
  readonly checks: Checks;
  readonly #w: GraphWriter;
  readonly #terms = new Map<Value, Term>();

  constructor(w: GraphWriter) {
    this.#w = w;
    this.checks = new Checks(w);
  }

  /** Writes a region's nodes into the graph that is open, and gives its results. */
  inline({ params, nodes, results }: Region, inputs: readonly Term[]): Typed[] {
    this.#define(params, inputs);
    for (const node of nodes) {
      this.#w.origin = node;
      this.#define(node.outputs, this.#node(node, this.#read(node.inputs)));
    }
    return this.#read(results);
  }

  #define(values: readonly Value[], terms: readonly Term[]): void {
    values.forEach((value, at) => this.#terms.set(value, terms[at]));
  }

  #read(values: readonly Value[]): Typed[] {
    return values.map((value) => ({ term: this.#terms.get(value) as Term, shape: value.type.shape }));
  }

  #node(node: Node, inputs: readonly Typed[]): readonly Term[] {
    const w = this.#w;
    const terms = inputs.map(({ term }) => term);
    switch (node.op) {
      case "if":
        return this.#branch(node, terms[0]);
      case "loop":
        return this.#loop(node, terms);
      case "print":
        throw new ExportError("An ONNX model cannot log.", {
          site: node.site,
          fix: 'Remove this line, or export with { logs: "drop" }.',
        });
      case "fail":
        this.checks.refuse(w.scalar("bool", 1), `${node.errorName}: ${node.template.join("…")}`);
        return [];
      case "stopGradient":
        return terms;
      case "customGradient":
        return this.inline(node.regions[0], terms).map(({ term }) => term);
      default:
        return [belowTransposes(w, node, inputs, (moved, args) => primitive(w, this.checks, moved, args))];
    }
  }

  /** The checks so far, as a value that a region can take and give. */
  #passed(): Typed {
    return scalar(this.checks.passed ?? this.#w.scalar("int64", 0));
  }

  #branch(node: NodeOf<"if">, test: Term): Term[] {
    const [w, { checks }] = [this.#w, this];
    const hasChecks = hasEffects(node) || canFault(node);
    const { passed } = checks;
    const [then_branch, else_branch] = node.regions.map((region) => {
      const graph = w.region([], () => [...this.inline(region, []), ...(hasChecks ? [this.#passed()] : [])]);
      checks.passed = passed;
      return graph;
    });
    const outputs = node.outputs.map(({ type }) => w.fresh(type.dtype));
    if (hasChecks) outputs.push((checks.passed = w.fresh("int64", "checked")));
    w.add("If", [test], outputs, { then_branch, else_branch });
    return outputs;
  }

  #loop(node: NodeOf<"loop">, [go, ...initial]: readonly Term[]): Term[] {
    const [w, { checks }] = [this.#w, this];
    const [region] = node.regions;
    const isCounted = node.trips !== DYNAMIC;
    const hasChecks = hasEffects(node) || canFault(node);
    // An earlier check may be all that keeps this loop from running for ever.
    const limits = isCounted ? [w.scalar("int64", node.trips), ABSENT] : [ABSENT, checks.delay(go)];
    const state = hasChecks ? [this.#passed().term, ...initial] : initial;

    const [trip, going, passedSoFar] = [w.fresh("int64"), w.fresh("bool"), w.fresh("int64", "checked")];
    const carried = region.params
      .slice(1)
      .map(({ type }) => ({ term: w.fresh(type.dtype), shape: type.shape }));
    const ports = [...[trip, going, ...(hasChecks ? [passedSoFar] : [])].map(scalar), ...carried];
    const { passed } = checks;
    const body = w.region(ports, () => {
      if (hasChecks) checks.passed = passedSoFar;
      const [again, ...rest] = this.inline(region, [
        w.cast(trip, "int32"),
        ...carried.map(({ term }) => term),
      ]);
      return [isCounted ? scalar(going) : again, ...(hasChecks ? [this.#passed()] : []), ...rest];
    });

    const outputs = node.outputs.map(({ type }) => w.fresh(type.dtype));
    checks.passed = hasChecks ? w.fresh("int64", "checked") : passed;
    w.add("Loop", [...limits, ...state], hasChecks ? [this.#passed().term, ...outputs] : outputs, { body });
    return outputs;
  }
}
