// Rules that find a result without running the graph.
import {
  allocate,
  type HostArray,
  isFloat,
  type Shape,
  sizeOf,
  stridesOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { isElementwise, type PureNode, SMALL } from "../facts.ts";
import { scalarFunction } from "../scalars.ts";
import type { Rule, Writer } from "../writer.ts";

export const emptyResult: Rule = (node, writer) => {
  const { type } = node.outputs[0];
  if (node.op === "constant" || sizeOf(type.shape) > 0 || writer.mayFault(node)) return undefined;
  return writer.emit({ op: "constant", value: { ...type, data: allocate(type) } }, []);
};

/** A constant of one repeated number is a broadcast scalar, which the other rules know. */
export const uniformConstant: Rule = (node, writer) => {
  if (node.op !== "constant" || node.value.data.length < 2) return undefined;
  const { data } = node.value;
  // NaNs may differ in their bits, which a bitcast shows.
  const isUniform = data.every((element) => element === data[0] && Object.is(element, data[0]));
  return isUniform ? writer.filled(data[0], node.value) : undefined;
};

export const foldElementwise: Rule = (node, writer) => {
  if (!isElementwise(node) || node.op === "bitcast") return undefined;
  const { type } = node.outputs[0];
  const operands = node.inputs.flatMap((input) => writer.constant(input) ?? []);
  if (operands.length < node.inputs.length || sizeOf(type.shape) > SMALL) return undefined;
  const compute = scalarFunction(node, operands[0].dtype);
  return tabulate(type, writer, (index) => {
    const [a, b, c] = operands.map((operand) => elementAt(operand, index));
    return compute(a, b, c);
  });
};

export const foldView: Rule = (node, writer) => {
  const x = node.inputs.length === 1 ? writer.constant(node.inputs[0]) : undefined;
  const { type } = node.outputs[0];
  if (!x || sizeOf(type.shape) > SMALL) return undefined;
  switch (node.op) {
    case "reshape":
      return writer.emit({ op: "constant", value: { ...type, data: x.data } }, []);
    case "slice":
      return tabulate(type, writer, (index) =>
        elementAt(
          x,
          node.start.map((start, axis) => start + index[axis] * node.step[axis]),
        ),
      );
    case "transpose":
      return tabulate(type, writer, (index) =>
        elementAt(
          x,
          index.map((_, axis) => index[node.perm.indexOf(axis)]),
        ),
      );
    default:
      return undefined;
  }
};

export const extremeOfUniform: Rule = (node, writer) => {
  if (node.op !== "reduce" || (node.reducer !== "min" && node.reducer !== "max")) return undefined;
  const [x] = node.inputs;
  const number = sizeOf(x.type.shape) > 0 ? writer.uniform(x) : undefined;
  return number === undefined ? undefined : writer.filled(number, node.outputs[0].type);
};

/** Tests and clamps that the ranges of whole numbers decide, such as those on a loop's counter. */
export const decideByRange: Rule = (node, writer) => {
  if (!isElementwise(node)) return undefined;
  const [x, y] = node.inputs;
  const a = writer.range(x);
  if (a && node.op === "floor") return x;
  const b = y && writer.range(y);
  if (!a || !b) return undefined;
  const { type } = node.outputs[0];
  if (node.op === "min" || node.op === "max") {
    // Where floats touch, 0 and -0 may meet.
    const gap = isFloat(type.dtype) ? 1 : 0;
    const order = a[1] + gap <= b[0] ? [x, y] : b[1] + gap <= a[0] ? [y, x] : undefined;
    return order && writer.broadcast(order[node.op === "min" ? 0 : 1], type.shape);
  }
  const outcome = compareRanges(node, a, b);
  return outcome === undefined ? undefined : writer.filled(Number(outcome), type);
};

function compareRanges(
  { op, inputs }: PureNode,
  a: readonly number[],
  b: readonly number[],
): boolean | undefined {
  if (op !== "lt" && op !== "le" && op !== "eq") return undefined;
  if (inputs[0] === inputs[1]) return op !== "lt";
  if (a[1] < b[0]) return op !== "eq";
  if (a[0] > b[1] || (op === "lt" && a[0] === b[1])) return false;
  return op === "le" && a[1] === b[0] ? true : undefined;
}

/** The element of a tensor that is stretched to the index's rank. */
function elementAt({ shape, data }: HostArray, index: Shape): number {
  const skipped = index.length - shape.length;
  const offsets = stridesOf(shape).map((stride, axis) =>
    shape[axis] === 1 ? 0 : stride * index[skipped + axis],
  );
  return data[offsets.reduce((sum, offset) => sum + offset, 0)];
}

function tabulate(type: TensorType, writer: Writer, element: (index: Shape) => number): Value {
  const data = allocate(type);
  const strides = stridesOf(type.shape);
  for (let at = 0; at < data.length; at++) {
    data[at] = element(strides.map((stride, axis) => Math.floor(at / stride) % type.shape[axis]));
  }
  return writer.emit({ op: "constant", value: { ...type, data } }, []);
}
