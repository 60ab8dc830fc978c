// Moves transpositions down past the nodes that do not mind them. Each convolution ends in one and begins with its
// inverse, so they meet and cancel, and a network stays in ONNX's own layout from its first layer to its last.
import { BINARY_OPS, COMPARE_OPS, isDynamic, sizeOf, UNARY_OPS } from "@weft/core";
import { reshape, transpose } from "../model/shapes.ts";
import type { GraphWriter, Term, Typed } from "../model/writer.ts";
import type { PureNode } from "./lengths.ts";

const ELEMENTWISE = new Set<string>([...UNARY_OPS, ...BINARY_OPS, ...COMPARE_OPS, "select", "cast"]);

/** Writes the node by `write`, on what its inputs were before they were transposed if that saves work. */
export function belowTransposes(
  w: GraphWriter,
  node: PureNode,
  inputs: readonly Typed[],
  write: (node: PureNode, inputs: readonly Typed[]) => Term,
): Term {
  const { type } = node.outputs[0];
  const rank = Math.max(0, ...inputs.map(({ shape }) => shape.length));
  const perm = inputs.find(({ term, shape }) => term.transposes && shape.length === rank)?.term.transposes
    ?.perm;
  const isFree = ({ term, shape }: Typed): boolean =>
    term.constant !== undefined || isLine(shape) || term.transposes?.perm.join() === perm?.join();
  if (!perm || [type, ...inputs].some(({ shape }) => isDynamic(shape)) || !inputs.every(isFree)) {
    return write(node, inputs);
  }

  const inverse = perm.map((_, axis) => perm.indexOf(axis));
  const undo = (items: readonly number[]): number[] => inverse.map((axis) => items[axis]);
  let moved: PureNode;
  let redo = perm;
  let shape;
  if (node.op === "reshape") {
    const parts = splitOf(inputs[0].shape, type.shape);
    if (!parts) return write(node, inputs);
    const order = inverse.flatMap((axis) => parts[axis]);
    redo = order.map((_, axis) => order.indexOf(axis));
    shape = order.map((axis) => type.shape[axis]);
    moved = { ...node, shape };
  } else if (node.op === "reduce") {
    const axes = node.axes.map((axis) => perm[axis]).sort((a, b) => a - b);
    const kept = perm.filter((axis) => !axes.includes(axis));
    const ascending = kept.toSorted((a, b) => a - b);
    redo = kept.map((axis) => ascending.indexOf(axis));
    shape = ascending.map((axis) => type.shape[kept.indexOf(axis)]);
    moved = { ...node, axes };
  } else if (node.op === "slice" || node.op === "pad") {
    moved = { ...node, start: undo(node.start), step: undo(node.step), shape: undo(node.shape) };
  } else if (node.op === "concat") moved = { ...node, axis: perm[node.axis] };
  else if (ELEMENTWISE.has(node.op)) moved = node;
  else return write(node, inputs);

  const restored = inputs.map((input): Typed => {
    if (input.shape.length === 0) return input;
    const full = [...new Array<number>(rank - input.shape.length).fill(1), ...input.shape];
    const isUndone = input.term.transposes && input.shape.length === rank;
    if (!isUndone && isLine(full)) return { term: reshape(w, input.term, undo(full)), shape: undo(full) };
    return {
      term: transpose(w, isUndone ? input.term : reshape(w, input.term, full), inverse),
      shape: undo(full),
    };
  });
  const outputs = [{ type: { dtype: type.dtype, shape: shape ?? undo(type.shape) } }];
  return transpose(w, write({ ...moved, outputs }, restored), redo);
}

/** The axes that each one becomes, if a reshape only splits them, as pooling and upsampling do. */
function splitOf(from: readonly number[], to: readonly number[]): number[][] | undefined {
  let next = 0;
  const parts = from.map((size, axis) => {
    const own: number[] = [];
    const isShort = (): boolean => sizeOf(own.map((part) => to[part])) < size;
    while (next < to.length && (isShort() || axis === from.length - 1)) own.push(next++);
    return own;
  });
  const fits = parts.every((own, axis) => sizeOf(own.map((part) => to[part])) === from[axis]);
  return fits && !from.includes(0) ? parts : undefined;
}

/** Whether the elements lie along one axis, so that every transposition is a reshape. */
function isLine(shape: readonly number[]): boolean {
  return sizeOf(shape) === Math.max(1, ...shape);
}
