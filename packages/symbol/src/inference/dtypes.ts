// Dtype inference, in one pass. A variable that has no dtype yet gets the one that its first user wants.
import {
  type DType,
  DTypeError,
  DTYPES,
  type Inferred,
  isFloat,
  type PartialShape,
  type TracedType,
} from "@weft/core/internal";
import { traceTypes } from "../execution/engine.ts";
import {
  type Application,
  blaming,
  describeNode,
  type Entry,
  type Node,
  outputName,
  sortNodes,
} from "../graph/node.ts";
import { keyOf } from "../graph/survey.ts";
import { isA, isJavaScript, ROW_KINDS } from "../javascript/operators.ts";
import { isKnown, sameDType } from "./facts.ts";

/** A dtype, or a JavaScript number, which takes that of the tensor that it meets. */
type Kind = DType | "whole" | "real";
type Kinds = readonly (Kind | undefined)[];

/** MXNet's numbers for dtypes, with those that Weft converts as it reads them. */
const FLAGS: Kinds = ["float32", "float64", "float32", "uint8", "int32", "int32", "int32", "bool"];

function isNumber(kind: Kind | undefined): kind is "whole" | "real" {
  return kind === "whole" || kind === "real";
}

function hintOf({ attrs: { __dtype__: hint = "" } }: Node): Kind | undefined {
  return /^\d$/.test(hint) ? FLAGS[Number(hint)] : DTYPES.find((dtype) => dtype === hint);
}

function typeOf(kind: Kind, shape: readonly number[]): TracedType {
  return isNumber(kind) ? { dtype: "float64", shape, number: kind } : { dtype: kind, shape };
}

/** What holds both, where two paths meet. */
function widen(a: Kind | undefined, b: Kind | undefined): Kind | undefined {
  if (!a || !b || a === b) return a ?? b;
  const order: Kinds = ["bool", "whole", "uint8", "uint32", "int32", "real", "float32", "float64"];
  const [low, high] = [a, b].sort((x, y) => order.indexOf(x) - order.indexOf(y));
  return high === "real" && low !== "whole" && low !== "bool" ? "float32" : high;
}

export class DTypeInference {
  readonly #kinds = new Map<Node | string | number, Kinds>();
  readonly #fallback: DType | undefined;
  readonly #shapeOf: (entry: Entry) => PartialShape;
  /** The results of JavaScript's operators, which are learnt by tracing each once. */
  readonly #traced = new Map<string, Kind | undefined>();

  constructor(
    nodes: readonly Node[],
    given: ReadonlyMap<string | number, Kind | undefined>,
    fallback: DType | undefined,
    shapeOf: (entry: Entry) => PartialShape,
  ) {
    this.#fallback = fallback;
    this.#shapeOf = shapeOf;
    for (const node of nodes) {
      const key = keyOf(node);
      if (typeof key !== "object")
        this.#kinds.set(key, [this.#kinds.get(key)?.[0] ?? given.get(key) ?? hintOf(node)]);
      else {
        blaming(
          () => `In ${describeNode(node)}`,
          () => this.#visit(node, node.applied as Application),
        );
      }
    }
  }

  dtypeOf(entry: Entry): DType | undefined {
    const kind = this.#kindOf(entry) ?? (entry.node.applied ? undefined : this.#fallback);
    return isNumber(kind) ? "float64" : kind;
  }

  #kindOf({ node, index }: Entry): Kind | undefined {
    return this.#kinds.get(keyOf(node))?.[index];
  }

  #visit(node: Node, applied: Application): void {
    const known = (): Kinds => node.inputs.map((input) => this.#kindOf(input));
    const first = this.#runRule(node, applied, known());
    let hasLearnt = false;
    node.inputs.forEach((input, at) => {
      const [actual, wanted] = [this.#kindOf(input), first.inputs?.[at]];
      const key = keyOf(input.node);
      if (!actual && typeof key !== "object" && (wanted ?? this.#fallback)) {
        this.#kinds.set(key, [wanted ?? this.#fallback]);
        hasLearnt = true;
      } else if (actual && wanted && actual !== wanted && !isNumber(actual)) {
        throw new DTypeError(
          `its input ${applied.inputs[at]}, ${JSON.stringify(outputName(input))}, is ${actual}, but must be ${wanted}.`,
          { fix: "Cast the data to the dtype of the weights, or one input to that of the other." },
        );
      }
    });
    this.#kinds.set(node, (hasLearnt ? this.#runRule(node, applied, known()) : first).outputs);
  }

  #runRule(node: Node, applied: Application, kinds: Kinds): Inferred<Kind> {
    if (node.regions.length > 0) return this.#control(node, kinds);
    if (isJavaScript(node)) return this.#javaScript(node, applied, kinds);
    const { operator, options, outputs } = applied;
    const dtypes = kinds.map((kind) => (isNumber(kind) ? undefined : kind));
    if (operator.inferDType) return operator.inferDType(dtypes, options);
    if (operator.inferShape) return sameDType(dtypes, outputs.length);
    const inputs = this.#alike(kinds);
    const shapes = node.inputs.map(this.#shapeOf);
    if (kinds.includes(undefined) || !shapes.every(isKnown)) return { inputs, outputs: [] };
    const types = shapes.map((shape, at) => typeOf(kinds[at] as Kind, shape));
    return { outputs: traceTypes(applied, types)?.map(({ dtype, number }) => number ?? dtype) ?? [] };
  }

  /** Those that are not known are like the first float. */
  #alike(kinds: Kinds): Kinds {
    const float = kinds.find((kind) => kind && !isNumber(kind) && isFloat(kind));
    return kinds.map((kind) => (kind ? undefined : float));
  }

  #javaScript(node: Node, applied: Application, kinds: Kinds): Inferred<Kind> {
    if (isA(node, "number")) return { outputs: [Number.isInteger(applied.options.value) ? "whole" : "real"] };
    if (["boolean", "truth", "throw"].some((name) => isA(node, name))) return { outputs: ["bool"] };
    if (isA(node, "after")) return { outputs: kinds.slice(-1) };
    if (isA(node, "length")) return { outputs: ["whole"] };
    if (isA(node, "unused") || ROW_KINDS.some((name) => isA(node, name))) {
      const items = kinds.filter((_, at) => applied.inputs[at] !== "position");
      const kind = items.reduce(widen, undefined);
      return { outputs: [isA(node, "stack") && isNumber(kind) ? "float32" : kind] };
    }
    if (kinds.includes(undefined)) return { inputs: this.#alike(kinds), outputs: [] };
    const key = [applied.operator.name, ...kinds].join();
    if (!this.#traced.has(key)) {
      const [type] =
        traceTypes(
          applied,
          kinds.map((kind) => typeOf(kind as Kind, [])),
        ) ?? [];
      this.#traced.set(key, type?.number ?? type?.dtype);
    }
    return { outputs: [this.#traced.get(key)] };
  }

  #control(node: Node, kinds: Kinds): Inferred<Kind> {
    const infer = (region: readonly Entry[], parameters: Kinds): Required<Inferred<Kind>> => {
      const inner = new DTypeInference(
        sortNodes(region),
        new Map(parameters.entries()),
        this.#fallback,
        () => undefined,
      );
      return {
        inputs: parameters.map((kind, at) => (kind ? undefined : inner.#kinds.get(at)?.[0])),
        outputs: region.map((entry) => inner.#kindOf(entry)),
      };
    };
    if (isA(node, "if")) {
      const [a, b] = node.regions.map((region) => infer(region, kinds));
      return {
        inputs: a.inputs.map((kind, at) => kind ?? b.inputs[at]),
        outputs: a.outputs.map((kind, at) => widen(kind, b.outputs[at])),
      };
    }
    const [body] = node.regions;
    for (let carried = kinds.slice(1, body.length); ;) {
      const found = infer(body, ["whole", ...carried, ...kinds.slice(body.length)]);
      const next = carried.map((kind, at) => widen(kind, found.outputs[1 + at]));
      if (next.every((kind, at) => kind === carried[at])) {
        return {
          inputs: found.inputs.map((kind, at) => (at < body.length ? undefined : kind)),
          outputs: next,
        };
      }
      carried = next;
    }
  }
}

/** Throws if the dtypes break an operator's rule. Computing regardless could wrap or truncate in silence. */
export function checkDTypes(nodes: readonly Node[], given: ReadonlyMap<string, DType>): void {
  void new DTypeInference(nodes, given, undefined, () => undefined);
}
