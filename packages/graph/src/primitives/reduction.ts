// Primitives that work along whole axes. No derivative divides by an element, so zeros in a product are safe.
import { formatShape, ShapeError, type TensorType, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { checkAxis, checkCount, checkKind, NUMBERS } from "./checks.ts";
import { onlyTangent } from "./families.ts";
import { recur, shift } from "./recurrence.ts";
import type { Applied, OperationOf, Table } from "./rules.ts";

function checkReducer(
  { op, reducer }: OperationOf<"reduce" | "cumulate">,
  inputs: readonly TensorType[],
): void {
  checkCount(op, inputs, 1);
  if (reducer === "sum" || reducer === "prod") checkKind(reducer, inputs[0], NUMBERS);
}

/** A reduction's result, with the reduced axes of x back in place at size 1. */
function unreduce(e: Emitter, reduced: Value, x: Value, axes: readonly number[]): Value {
  return e.reshape(
    reduced,
    x.type.shape.map((size, axis) => (axes.includes(axis) ? 1 : size)),
  );
}

/** For each element, the product of all the others that it is reduced with. */
function productOfOthers(e: Emitter, x: Value, axes: readonly number[]): Value {
  let others = e.scalar(1, x.type.dtype);
  let rest = x;
  for (const axis of axes) {
    for (const reverse of [false, true]) {
      const running = e.emit({ op: "cumulate", reducer: "prod", axis, reverse }, [rest]);
      others = e.mul(others, shift(e, running, { axis, reverse }, 1));
    }
    rest = unreduce(e, e.reduce("prod", rest, [axis]), rest, [axis]);
  }
  return others;
}

/** Multiplies `g`, which broadcasts against x, by each element's effect on a reduction's result. */
function weigh(
  e: Emitter,
  { reducer, axes, inputs: [x], outputs: [y] }: Applied<OperationOf<"reduce">>,
  g: Value,
): Value {
  if (reducer === "sum") return e.broadcastLike(g, x);
  if (reducer === "prod") return e.broadcastLike(e.mul(g, productOfOthers(e, x, axes)), x);
  const isExtreme = e.binary("eq", x, unreduce(e, y, x, axes));
  const ties = e.reduce("sum", e.cast(isExtreme, x.type.dtype), axes);
  // A NaN equals nothing, and so has no ties at all.
  return e.select(isExtreme, e.div(g, unreduce(e, e.binary("max", ties, 1), x, axes)), 0);
}

/** The derivative of a running product or extreme, as `dy[i] = carry[i] * dy[i - 1] + own[i] * dx[i]`. */
function stepWeights(e: Emitter, node: Applied<OperationOf<"cumulate">>): { carry: Value; own: Value } {
  const [[x], [y]] = [node.inputs, node.outputs];
  if (node.reducer === "prod") return { carry: x, own: shift(e, y, node, 1) };
  const own = e.cast(e.binary("eq", x, y), x.type.dtype);
  return { carry: e.sub(1, own), own };
}

export const REDUCTION: Table<"reduce" | "cumulate" | "argsort"> = {
  reduce: {
    type(operation, inputs) {
      checkReducer(operation, inputs);
      const { reducer, axes } = operation;
      const [{ dtype, shape }] = inputs;
      axes.forEach((axis, at) => {
        checkAxis(reducer, axis, shape);
        if (at > 0 && axis <= axes[at - 1]) {
          throw new ShapeError(
            `${reducer}: the axes [${axes.join(", ")}] of ${formatShape(shape)} do not ascend.`,
          );
        }
      });
      return { dtype, shape: shape.filter((_, axis) => !axes.includes(axis)) };
    },
    derivative: {
      jvp: (e, node, tangents) => e.reduce("sum", weigh(e, node, onlyTangent(tangents)), node.axes),
      vjp: (e, node, g) =>
        weigh(e, node, g.type.shape.length === 0 ? g : unreduce(e, g, node.inputs[0], node.axes)),
    },
    batch: (e, { reducer, axes }, [x]) =>
      e.reduce(
        reducer,
        x.value,
        axes.map((axis) => axis + 1),
      ),
  },
  cumulate: {
    type(operation, inputs) {
      checkReducer(operation, inputs);
      checkAxis("cumulate", operation.axis, inputs[0].shape);
      return { dtype: inputs[0].dtype, shape: inputs[0].shape };
    },
    derivative: {
      jvp(e, node, tangents) {
        if (node.reducer === "sum") return e.emit(node, [onlyTangent(tangents)]);
        const { carry, own } = stepWeights(e, node);
        return recur(e, carry, e.mul(own, onlyTangent(tangents)), node);
      },
      vjp(e, node, g) {
        const back = { axis: node.axis, reverse: !node.reverse };
        if (node.reducer === "sum") return e.emit({ ...node, ...back }, [g]);
        const { carry, own } = stepWeights(e, node);
        return e.mul(own, recur(e, shift(e, carry, back, 0), g, back));
      },
    },
    batch: (e, node, [x]) => e.emit({ ...node, axis: node.axis + 1 }, [x.value]),
  },
  argsort: {
    type({ op }, inputs) {
      checkCount(op, inputs, 1);
      checkAxis(op, 0, inputs[0].shape);
      return { dtype: "int32", shape: inputs[0].shape };
    },
    batch: (e, node, [x]) => e.emit(node, [x.value]),
  },
};
