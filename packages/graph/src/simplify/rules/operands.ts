// Rules that leave out a copy which the consumer can do without.
import { sameShape, type Shape, sizeOf, type Value } from "@weft/core";
import { isElementwise } from "../facts.ts";
import type { Rule, Writer } from "../writer.ts";

/** An elementwise op stretches its operands itself. If all were stretched, it works on the small ones first. */
export const broadcastLast: Rule = (node, writer) => {
  if (!isElementwise(node)) return undefined;
  const small = node.inputs.map((input) => unstretched(input, writer));
  if (small.every((input, at) => input === node.inputs[at])) return undefined;
  return writer.broadcast(writer.emit(node, small), node.outputs[0].type.shape);
};

function unstretched(value: Value, writer: Writer): Value {
  return writer.producer(value, "broadcast")?.inputs[0] ?? value;
}

function swapsLastTwo(perm: readonly number[]): boolean {
  const last = perm.length - 1;
  return perm.every((from, axis) => from === (axis < last - 1 ? axis : 2 * last - 1 - axis));
}

export const transposeAsFlag: Rule = (node, writer) => {
  if (node.op !== "matmul") return undefined;
  const [a, b] = node.inputs.map((input) => {
    const transpose = writer.producer(input, "transpose");
    return transpose && swapsLastTwo(transpose.perm) ? transpose.inputs[0] : undefined;
  });
  if (!a && !b) return undefined;
  const flags = { transposeA: node.transposeA !== Boolean(a), transposeB: node.transposeB !== Boolean(b) };
  return writer.emit({ op: "matmul", ...flags }, [a ?? node.inputs[0], b ?? node.inputs[1]]);
};

export function withRank(shape: Shape, rank: number): Shape {
  return [...new Array<number>(rank - shape.length).fill(1), ...shape];
}

/** A matmul stretches its batch axes itself. */
export const dropBatchBroadcast: Rule = (node, writer) => {
  if (node.op !== "matmul") return undefined;
  const small = node.inputs.map((input) => {
    const x = unstretched(input, writer);
    const shape = withRank(x.type.shape, input.type.shape.length);
    const onlyBatch = sameShape(shape.slice(-2), input.type.shape.slice(-2));
    return onlyBatch && sizeOf(shape) < sizeOf(input.type.shape) ? writer.reshape(x, shape) : input;
  });
  if (small.every((input, at) => input === node.inputs[at])) return undefined;
  return writer.broadcast(writer.emit(node, small), node.outputs[0].type.shape);
};
