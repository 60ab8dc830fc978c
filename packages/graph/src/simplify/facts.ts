// What is known about the values of a graph while it is written. Each fact follows from those of a node's inputs.
import {
  BINARY_OPS,
  COMPARE_OPS,
  type DType,
  type ElementwiseOperation,
  type HostArray,
  isDynamic,
  isFloat,
  MAX_ELEMENTS,
  type Node,
  type OpName,
  type PureOperation,
  rangeOf,
  UNARY_OPS,
  type Value,
} from "@weft/core";
import { canFault } from "../ir/traversal.ts";
import type { OperationOf } from "../primitives/rules.ts";

export type PureNode = Node & PureOperation;

/** Every element is a whole number between these two, inclusive. */
export type Range = readonly [least: number, greatest: number];

/** Constants up to this size are folded, and compared by their contents. */
export const SMALL = 64;

const ELEMENTWISE = new Set<OpName>([
  ...UNARY_OPS,
  ...BINARY_OPS,
  ...COMPARE_OPS,
  "select",
  "cast",
  "bitcast",
]);

/** The primitives whose every element is one of their first input's. */
const SELECTIONS = new Set<OpName>(["broadcast", "reshape", "transpose", "slice", "gather"]);

export function isElementwise(node: Node): node is Node & ElementwiseOperation {
  return ELEMENTWISE.has(node.op);
}

export function isStatic({ inputs, outputs }: Node): boolean {
  return (
    !inputs.some(({ type }) => isDynamic(type.shape)) && !outputs.some(({ type }) => isDynamic(type.shape))
  );
}

/** Whether a dtype holds every whole number of a range exactly. */
export function holds(dtype: DType, [least, greatest]: Range): boolean {
  const limit = dtype === "float32" ? 2 ** 24 : Number.MAX_SAFE_INTEGER;
  const [floor, ceiling] = isFloat(dtype) ? [-limit, limit] : rangeOf(dtype);
  return least >= floor && greatest <= ceiling;
}

export class Facts {
  readonly #definitions = new Map<Value, PureNode>();
  /** The results of nodes that have a run-time dimension, as an input or a result. */
  readonly #ofDynamicNodes = new Set<Value>();
  readonly #ranges = new Map<Value, Range>();
  readonly #withoutNegativeZero = new Set<Value>();

  learn(node: PureNode): void {
    const [value] = node.outputs;
    this.#definitions.set(value, node);
    if (!isStatic(node)) this.#ofDynamicNodes.add(value);
    const range = this.#inferRange(node);
    if (range && holds(value.type.dtype, range)) this.assumeRange(value, range);
    if (isFloat(value.type.dtype) && this.#avoidsNegativeZero(node)) this.assumeNoNegativeZero(value);
  }

  assumeRange(value: Value, range: Range): void {
    this.#ranges.set(value, range);
  }

  assumeNoNegativeZero(value: Value): void {
    this.#withoutNegativeZero.add(value);
  }

  definition(value: Value): PureNode | undefined {
    return this.#definitions.get(value);
  }

  /** The node that makes a value, if it is this primitive and has no run-time dimension. */
  producer<Name extends OpName>(value: Value, op: Name): (Node & OperationOf<Name>) | undefined {
    const node: Node | undefined = this.#definitions.get(value);
    return node?.op === op && !this.#ofDynamicNodes.has(value)
      ? (node as Node & OperationOf<Name>)
      : undefined;
  }

  constant(value: Value): HostArray | undefined {
    return this.producer(value, "constant")?.value;
  }

  /** The number that all of a value's elements are, if it is known. */
  uniform(value: Value): number | undefined {
    const data = this.constant(this.producer(value, "broadcast")?.inputs[0] ?? value)?.data;
    return data?.length === 1 ? data[0] : undefined;
  }

  range(value: Value): Range | undefined {
    return this.#ranges.get(value) ?? (isFloat(value.type.dtype) ? undefined : rangeOf(value.type.dtype));
  }

  /** Adding 0 changes nothing but a -0. */
  hasNoNegativeZero(value: Value): boolean {
    return !isFloat(value.type.dtype) || this.#withoutNegativeZero.has(value);
  }

  /** Like `canFault` for a node without regions, but it knows the ranges of indices and lengths. */
  mayFault(node: Node): boolean {
    const isWithin = (value: Value, size: number): boolean => {
      const range = this.range(value);
      return range !== undefined && range[0] >= 0 && range[1] < size;
    };
    const [x, second] = node.inputs;
    if (node.op === "gather" || node.op === "scatter") {
      return !isStatic(node) || !isWithin(second, x.type.shape[node.axis]);
    }
    if (node.op === "resize" || (node.op === "broadcast" && second && x.type.shape.length === 0)) {
      return !isWithin(second, Infinity);
    }
    return node.op === "iota" && x ? !isWithin(x, Infinity) : canFault(node);
  }

  /** The range that the result would have if nothing wrapped or rounded. */
  #inferRange(node: PureNode): Range | undefined {
    const [a, b, c] = node.inputs.slice(0, 3).map((input) => this.range(input));
    if (SELECTIONS.has(node.op)) return a;
    switch (node.op) {
      case "constant": {
        const { data } = node.value;
        let range: Range = [Infinity, -Infinity];
        for (const element of data) {
          if (!Number.isInteger(element)) return undefined;
          if (element < range[0] || element > range[1]) range = span([element, element], range);
        }
        return data.length > 0 ? range : undefined;
      }
      case "iota":
        return node.size > 0 ? [0, node.size - 1] : undefined;
      case "length":
        return [0, MAX_ELEMENTS];
      case "argsort": {
        const size = node.inputs[0].type.shape.at(-1) ?? 0;
        return size > 0 ? [0, size - 1] : undefined;
      }
      case "cast":
        return a;
      case "select":
        return b && c && span(b, c);
      case "reduce": {
        const isExtreme = node.reducer === "min" || node.reducer === "max";
        return isExtreme && node.axes.every((axis) => node.inputs[0].type.shape[axis] > 0) ? a : undefined;
      }
      default:
        return a && b && combinedRange(node.op, a, b);
    }
  }

  #avoidsNegativeZero(node: PureNode): boolean {
    const clean = (value: Value): boolean => this.hasNoNegativeZero(value);
    if (SELECTIONS.has(node.op)) return clean(node.inputs[0]);
    switch (node.op) {
      case "constant":
        return !node.value.data.some((element) => Object.is(element, -0));
      case "add":
        return node.inputs.some(clean);
      case "sub":
        return clean(node.inputs[0]);
      case "cast":
        return !isFloat(node.inputs[0].type.dtype);
      case "select":
      case "concat":
      case "pad":
        return node.inputs.every(clean);
      case "scatter":
        return node.combine === "add" ? clean(node.inputs[0]) : node.inputs.every(clean);
      // A backend may start any sum from 0, so no program can count on a -0 from one.
      case "reduce":
        return node.reducer === "sum";
      default:
        return ["matmul", "conv", "convInput", "convFilter", "abs", "exp"].includes(node.op);
    }
  }
}

function span(a: Range, b: Range): Range {
  return [Math.min(a[0], b[0]), Math.max(a[1], b[1])];
}

function combinedRange(op: OpName, a: Range, b: Range): Range | undefined {
  switch (op) {
    case "add":
      return [a[0] + b[0], a[1] + b[1]];
    case "sub":
      return [a[0] - b[1], a[1] - b[0]];
    case "mul": {
      const corners = a.flatMap((x) => b.map((y) => x * y));
      return [Math.min(...corners), Math.max(...corners)];
    }
    case "min":
    case "max":
      return [Math[op](a[0], b[0]), Math[op](a[1], b[1])];
    case "rem":
      return a[0] >= 0 && b[0] > 0 ? [0, Math.min(a[1], b[1] - 1)] : undefined;
    case "and":
      return b[0] >= 0 ? [0, b[1]] : undefined;
    default:
      return undefined;
  }
}
