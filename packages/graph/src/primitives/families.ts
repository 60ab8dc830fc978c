// Shapes of derivative that many primitives share, so that each states only what is its own.
import { GraphError, isFloat, type PureOperation, type Value } from "@weft/core";
import type { Derivative } from "./rules.ts";

/** The tangent of a primitive that has one float input. */
export function onlyTangent([tangent]: readonly (Value | undefined)[]): Value {
  if (!tangent) throw new GraphError("A derivative was asked for with no tangent.");
  return tangent;
}

/** Linear in all its float inputs together, as `concat` is. */
export function linear<Op extends PureOperation>(vjp: Derivative<Op>["vjp"]): Derivative<Op> {
  return {
    isLinear: true,
    jvp: (e, node, tangents) =>
      e.emit(
        node,
        node.inputs.map(
          (input, at) => tangents[at] ?? (isFloat(input.type.dtype) ? e.zerosLike(input) : input),
        ),
      ),
    vjp,
  };
}

/** Linear in each of its two inputs, as `matmul` is. */
export function bilinear<Op extends PureOperation>(vjp: Derivative<Op>["vjp"]): Derivative<Op> {
  return {
    jvp: (e, node, tangents) =>
      e.total(tangents.map((tangent, at) => tangent && e.emit(node, node.inputs.with(at, tangent)))),
    vjp,
  };
}
