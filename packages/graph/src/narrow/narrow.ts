// Rewrites a graph so that it has no float64. Each such value becomes the parts that packing.ts describes.
import {
  DTypeError,
  type Graph,
  type HostArray,
  type Node,
  type NodeOf,
  performEffect,
  type Region,
  regionsOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { withRegions } from "../ir/builder.ts";
import { Emitter } from "../ir/emitter.ts";
import { simplify } from "../simplify/index.ts";
import { Arithmetic } from "./arithmetic.ts";
import { constantParts, pack, packedType, type Parts, unpack, unpackArray } from "./packing.ts";

const PARTS = ["float", "int", "whole"] as const;

export function isWide({ type }: Value): boolean {
  return type.dtype === "float64";
}

/** Its params and results keep their positions, and those that were float64 are packed. */
export function narrow(graph: Graph, backend: string): Graph {
  return simplify(new Narrowing(backend).graph(graph));
}

function partTypes({ type }: Value): TensorType[] {
  if (type.dtype !== "float64") return [type];
  return (["float32", "int32", "bool"] as const).map((dtype) => ({ dtype, shape: type.shape }));
}

function listed(meaning: Value | Parts): Value[] {
  return "type" in meaning ? [meaning] : PARTS.map((part) => meaning[part]);
}

class Narrowing {
  readonly #emitter = new Emitter();
  readonly #backend: string;
  /** One value for each of the source's, or the three parts of a float64. */
  readonly #meanings = new Map<Value, readonly Value[]>();

  constructor(backend: string) {
    this.#backend = backend;
  }

  graph({ name, params, nodes, results }: Graph): Graph {
    const emitter = this.#emitter;
    for (const param of params) {
      const packed = emitter.param(packedType(param.type));
      this.#meanings.set(param, listed(isWide(param) ? unpack(emitter, packed) : packed));
    }
    this.#nodes(nodes);
    return emitter.finish(name, this.#packed(results));
  }

  #nodes(nodes: readonly Node[]): void {
    for (const node of nodes) {
      this.#emitter.study(node);
      this.#bind(
        node.outputs,
        this.#emitter.at(node, () => this.#node(node)),
      );
    }
  }

  #region({ params, nodes, results }: Region): Region {
    return this.#emitter.region(params.flatMap(partTypes), (fresh) => {
      this.#bind(params, fresh);
      this.#nodes(nodes);
      return this.#spread(results);
    });
  }

  #bind(values: readonly Value[], spread: readonly Value[]): void {
    let next = 0;
    for (const value of values)
      this.#meanings.set(value, spread.slice(next, (next += isWide(value) ? 3 : 1)));
  }

  #spread(values: readonly Value[]): Value[] {
    return values.flatMap((value) => this.#meanings.get(value) ?? []);
  }

  #parts(value: Value): Parts {
    const [float, int, whole] = this.#spread([value]);
    return { float, int, whole };
  }

  #packed(values: readonly Value[]): Value[] {
    return values.map((value) =>
      isWide(value) ? pack(this.#emitter, this.#parts(value)) : this.#spread([value])[0],
    );
  }

  #node(node: Node): readonly Value[] {
    const emitter = this.#emitter;
    if ("regions" in node) {
      const regions = regionsOf(node).map((region) => this.#region(region));
      return emitter.emitAll(withRegions(node, regions), this.#spread(node.inputs));
    }
    if (!node.inputs.some(isWide) && !node.outputs.some(isWide)) {
      return emitter.emitAll(node, this.#spread(node.inputs));
    }
    if (node.op === "print" || node.op === "fail") {
      return emitter.emitAll({ ...node, handler: unpacking(node) }, this.#packed(node.inputs));
    }
    return listed(this.#compute(node));
  }

  /** A node with one part in place of each float64 input. */
  #onPart(node: Node, part: keyof Parts): Value {
    const inputs = node.inputs.map((input) => this.#parts(input)[isWide(input) ? part : "float"]);
    return this.#emitter.emitAll(node, inputs)[0];
  }

  #moved(node: Node): Parts {
    const [float, int, whole] = PARTS.map((part) => this.#onPart(node, part));
    return { float, int, whole };
  }

  #compute(node: Node): Value | Parts {
    const emitter = this.#emitter;
    const numbers = new Arithmetic(emitter, this.#backend, node);
    const [a, b] = node.inputs.map((input) => this.#parts(input));
    switch (node.op) {
      case "constant":
        return constantParts(emitter, node.value);
      case "cast":
        if (!isWide(node.inputs[0])) return numbers.from(this.#spread(node.inputs)[0]);
        return node.dtype === "float64" ? a : numbers.to(a, node.dtype);
      case "neg":
        return numbers.negate(a);
      case "abs":
      case "floor":
        return numbers[node.op](a);
      case "eq":
      case "lt":
      case "le":
        return numbers.compare(node.op, a, b);
      case "min":
      case "max":
        return numbers.extreme(node.op, a, b);
      case "mul": {
        const divisor = this.#divisorFor(node.inputs[1]);
        return divisor ? numbers.divide(a, divisor) : numbers.wrapping("mul", a, b);
      }
      case "add":
      case "sub":
      case "pow":
        return numbers.wrapping(node.op, a, b);
      case "div":
        return numbers.divide(a, b);
      case "rem":
        return numbers.remainder(a, b);
      case "reduce":
      case "cumulate":
        if (node.reducer === "sum" || node.reducer === "prod") {
          return numbers.checked(node, [a], emitter.emitAll({ ...node, reducer: "min" }, [a.whole])[0]);
        }
        if (node.op === "reduce") return numbers.reduceExtreme(node, a);
        throw this.#unsupported(node);
      case "argsort":
        return numbers.argsort(node, a);
      case "length":
        return this.#onPart(node, "float");
      case "scatter":
        // Only a gradient adds to numbers in this way.
        return node.combine === "set" ? this.#moved(node) : numbers.from(this.#onPart(node, "float"));
      case "select":
      case "broadcast":
      case "reshape":
      case "transpose":
      case "slice":
      case "pad":
      case "concat":
      case "gather":
        return this.#moved(node);
      case "resize": {
        // The rows that it adds are zeros, which are whole.
        const moved = this.#moved(node);
        return { ...moved, whole: emitter.binary("or", moved.whole, emitter.binary("eq", moved.float, 0)) };
      }
      case "matmul":
      case "conv":
      case "convInput":
      case "convFilter":
        throw this.#unsupported(node);
      default:
        return numbers.from(this.#onPart(node, "float"));
    }
  }

  /** Simplification makes `n / 2` a product with 0.5, and in float32 that would round a large whole `n`. */
  #divisorFor(factor: Value): Parts | undefined {
    const divisor = 1 / (this.#emitter.numberOf(factor) ?? NaN);
    const exponent = Math.round(Math.log2(Math.abs(divisor)));
    if (!(exponent >= 1 && exponent <= 31 && 2 ** exponent === Math.abs(divisor))) return undefined;
    return constantParts(this.#emitter, { dtype: "float64", shape: [], data: Float64Array.of(divisor) });
  }

  #unsupported({ op, site }: Node): DTypeError {
    return new DTypeError(`${site?.callee ?? op}: the ${this.#backend} backend has no float64.`, {
      site,
      fix: "Cast the numbers to float32 or int32 first, or use a backend with float64.",
    });
  }
}

function unpacking(effect: NodeOf<"print" | "fail">): (arrays: readonly HostArray[]) => void {
  return (arrays) => {
    const numbers = arrays.map((array, at) => (isWide(effect.inputs[at]) ? unpackArray(array) : array));
    performEffect(effect, numbers);
  };
}
