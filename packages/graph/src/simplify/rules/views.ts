// Rules for primitives that only move elements.
import { isDynamic, type NodeOf, sameShape, type Shape, sizeOf, type Value } from "@weft/core";
import { isStatic } from "../facts.ts";
import type { Rule, Writer } from "../writer.ts";
import { withRank } from "./operands.ts";

export const dropIdentity: Rule = (node) => {
  const [x] = node.inputs;
  if (!x || !sameShape(x.type.shape, node.outputs[0].type.shape)) return undefined;
  const { shape } = x.type;
  switch (node.op) {
    case "reshape":
      return x;
    case "broadcast":
      return isDynamic(shape) ? undefined : x;
    case "transpose":
      return node.perm.every((from, axis) => from === axis) ? x : undefined;
    case "slice":
    case "pad":
      return node.step.every((step, axis) => step === 1 || shape[axis] === 1) ? x : undefined;
    case "concat":
      return node.inputs.length === 1 || isStatic(node) ? x : undefined;
    case "reduce":
      return x;
    default:
      return undefined;
  }
};

export const composeViews: Rule = (node, writer) => {
  const [x] = node.inputs;
  switch (node.op) {
    case "reshape":
    case "broadcast": {
      const inner = writer.producer(x, node.op);
      return inner && writer.emit(node, inner.inputs);
    }
    case "transpose": {
      const inner = writer.producer(x, "transpose");
      return (
        inner &&
        writer.emit({ op: "transpose", perm: node.perm.map((axis) => inner.perm[axis]) }, inner.inputs)
      );
    }
    case "slice": {
      const inner = writer.producer(x, "slice");
      if (!inner) return undefined;
      const start = node.start.map((first, axis) => inner.start[axis] + first * inner.step[axis]);
      const step = node.step.map((jump, axis) => (node.shape[axis] === 1 ? 1 : jump * inner.step[axis]));
      return writer.emit({ op: "slice", start, step, shape: node.shape }, inner.inputs);
    }
    default:
      return undefined;
  }
};

/** Moving, adding or reducing axes of size 1 leaves the elements in their order. */
export const unitAxesAsReshape: Rule = (node, writer) => {
  if (node.op !== "transpose" && node.op !== "broadcast" && node.op !== "reduce") return undefined;
  const [x] = node.inputs;
  const { shape } = node.outputs[0].type;
  if (sizeOf(shape) !== sizeOf(x.type.shape)) return undefined;
  if (node.op === "transpose") {
    const moved = node.perm.filter((axis) => x.type.shape[axis] !== 1);
    if (moved.some((axis, at) => at > 0 && axis < moved[at - 1])) return undefined;
  }
  return writer.reshape(x, shape);
};

function withoutUnitAxes(shape: Shape): Shape {
  return shape.filter((size) => size !== 1);
}

/** A view of a broadcast is a broadcast of a smaller view, which its user may then leave out. */
export const viewBeforeBroadcast: Rule = (node, writer) => {
  if (node.op === "broadcast") {
    // One element is stretched from a scalar, so that equal fills are one node.
    const [x] = node.inputs;
    const isWrapped = x.type.shape.length > 0 && sizeOf(x.type.shape) === 1;
    return isWrapped ? writer.broadcast(writer.reshape(x, []), node.shape) : undefined;
  }
  if (node.op !== "reshape" && node.op !== "transpose" && node.op !== "slice") return undefined;
  const inner = writer.producer(node.inputs[0], "broadcast");
  if (!inner) return undefined;
  const [x] = inner.inputs;
  const { shape } = node.outputs[0].type;
  if (x.type.shape.length === 0) return writer.broadcast(x, shape);
  const small = withRank(x.type.shape, inner.shape.length);

  if (node.op === "reshape") {
    if (!sameShape(withoutUnitAxes(shape), withoutUnitAxes(inner.shape))) return undefined;
    const sizes = small.filter((_, axis) => inner.shape[axis] !== 1).reverse();
    const reshaped = shape.map((size) => (size === 1 ? 1 : (sizes.pop() ?? 1)));
    return writer.broadcast(writer.reshape(x, reshaped), shape);
  }
  const unstretch = (entries: readonly number[], unit: number): number[] =>
    entries.map((entry, axis) => (small[axis] === 1 ? unit : entry));
  const view =
    node.op === "transpose"
      ? node
      : {
          op: node.op,
          start: unstretch(node.start, 0),
          step: unstretch(node.step, 1),
          shape: unstretch(shape, 1),
        };
  return writer.broadcast(writer.emit(view, [writer.reshape(x, small)]), shape);
};

/** A slice that lies inside one part of a concat, or inside what was padded, is a slice of that. */
export const sliceOfJoin: Rule = (node, writer) => {
  if (node.op !== "slice") return undefined;
  const pad = writer.producer(node.inputs[0], "pad");
  if (pad?.step.every((step) => step === 1)) return sliceOfPart(node, pad.inputs[0], pad.start, writer);
  const concat = writer.producer(node.inputs[0], "concat");
  if (!concat) return undefined;
  const starts = partStarts(concat);
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (starts[middle] <= node.start[concat.axis]) low = middle;
    else high = middle - 1;
  }
  const corner = node.start.map((_, axis) => (axis === concat.axis ? starts[low] : 0));
  return sliceOfPart(node, concat.inputs[low], corner, writer);
};

/** Kept, because a concat of n parts may be sliced n times. */
const PART_STARTS = new WeakMap<NodeOf<"concat">, readonly number[]>();

function partStarts(concat: NodeOf<"concat">): readonly number[] {
  let end = 0;
  const starts =
    PART_STARTS.get(concat) ??
    concat.inputs.map(({ type }) => {
      end += type.shape[concat.axis];
      return end - type.shape[concat.axis];
    });
  PART_STARTS.set(concat, starts);
  return starts;
}

function sliceOfPart(slice: NodeOf<"slice">, part: Value, corner: Shape, writer: Writer): Value | undefined {
  const start = slice.start.map((first, axis) => first - corner[axis]);
  const isInside = start.every((first, axis) => {
    const last = first + (slice.shape[axis] - 1) * slice.step[axis];
    return Math.min(first, last) >= 0 && Math.max(first, last) < part.type.shape[axis];
  });
  return isInside ? writer.emit({ ...slice, start }, [part]) : undefined;
}

export const constantIndexAsSlice: Rule = (node, writer) => {
  if (node.op !== "gather" || writer.mayFault(node)) return undefined;
  const [x, indices] = node.inputs;
  const index = sizeOf(indices.type.shape) === 1 ? writer.uniform(indices) : undefined;
  if (index === undefined) return undefined;
  const { shape } = x.type;
  const start = shape.map((_, axis) => (axis === node.axis ? index : 0));
  const row = writer.emit({ op: "slice", start, step: shape.map(() => 1), shape: shape.with(node.axis, 1) }, [
    x,
  ]);
  return writer.reshape(row, node.outputs[0].type.shape);
};
