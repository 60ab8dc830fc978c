// Where a cotangent counts. A value that only an untaken branch used has a cotangent of zero, which must stay zero
// even if a derivative on its way back is infinite. So such a cotangent travels with a condition: a bool that is
// false where no use ran. It is a scalar, or has the leading axes of a batch whose examples parted ways.
// Leaving a condition out is always sound: it only gives up that protection.
import { BINARY_OPS, type Node, sameShape, type Shape, UNARY_OPS, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { range } from "../ir/range.ts";

/** Undefined stands for "everywhere". */
export type Condition = Value | undefined;

const ELEMENT_BY_ELEMENT = new Set<string>([...UNARY_OPS, ...BINARY_OPS, "select", "cast", "broadcast"]);

function leadsWith(value: Value, prefix: Shape): boolean {
  return sameShape(value.type.shape.slice(0, prefix.length), prefix);
}

/** A condition with axes of size 1 after its own, so that it broadcasts along a value's first axes. */
function widen(e: Emitter, when: Value, rank: number): Value {
  const { shape } = when.type;
  return shape.length === 0
    ? when
    : e.reshape(
        when,
        range(rank).map((axis) => shape.at(axis) ?? 1),
      );
}

function join(e: Emitter, op: "and" | "or", a: Value, b: Value): Value {
  const rank = Math.max(a.type.shape.length, b.type.shape.length);
  return a === b ? a : e.binary(op, widen(e, a, rank), widen(e, b, rank));
}

export function either(e: Emitter, a: Condition, b: Condition): Condition {
  return a && b && join(e, "or", a, b);
}

/** A cotangent's condition in a given shape, to pass through a region. A missing cotangent counts nowhere. */
export function conditionAs(
  e: Emitter,
  cotangent: { readonly when?: Condition } | undefined,
  shape: Shape,
): Value {
  const when = cotangent?.when ?? e.scalar(cotangent !== undefined, "bool");
  const coarse = e.reduce("max", when, range(when.type.shape.length).slice(shape.length));
  return e.broadcast(widen(e, coarse, shape.length), shape);
}

/** `x` where the condition holds, and else zero. */
export function onlyWhen(e: Emitter, when: Value, x: Value): Value {
  return e.select(widen(e, when, x.type.shape.length), x, 0);
}

/** A select that stands for a branch which each example takes or not. Its marker tells it from a user's `where`. */
export function chooseByExample(e: Emitter, mask: Value, a: Value, b: Value): Value {
  return e.select(widen(e, e.emit({ op: "stopGradient" }, [mask]), a.type.shape.length), a, b);
}

/** The mask of a node that `chooseByExample` made. */
export function exampleMaskOf(e: Emitter, node: Node | undefined): Condition {
  if (node?.op !== "select") return undefined;
  const [[test], [output]] = [node.inputs, node.outputs];
  let source = e.definitionOf(test);
  if (source?.op === "reshape") source = e.definitionOf(source.inputs[0]);
  if (source?.op !== "stopGradient") return undefined;
  const [mask] = source.outputs;
  const expected = output.type.shape.map((_, axis) => mask.type.shape.at(axis) ?? 1);
  const isAligned = sameShape(test.type.shape, expected) && leadsWith(output, mask.type.shape);
  return isAligned && mask.type.shape.every((size) => size > 0) ? mask : undefined;
}

/** Where an input's share of a node's cotangent counts. */
export function conditionOfInput(e: Emitter, node: Node, position: number, given: Condition): Condition {
  const [input, output] = [node.inputs[position], node.outputs[0]];
  let when = given;
  const mask = exampleMaskOf(e, node);
  if (mask) {
    const side = position === 1 ? mask : e.unary("not", mask);
    when = when ? join(e, "and", when, side) : side;
  }
  const rank = when?.type.shape.length ?? 0;
  if (!when || rank === 0) return when;
  const keepsExamplesApart =
    node.op === "reshape" ||
    (node.op === "reduce" && node.axes.every((axis) => axis >= rank)) ||
    (ELEMENT_BY_ELEMENT.has(node.op) && input.type.shape.length === output.type.shape.length);
  return keepsExamplesApart && leadsWith(input, when.type.shape) ? when : undefined;
}
