import { formatShape, ShapeError, type TensorType } from "@weft/core";
import { checkAxis, checkCount, checkKind, NUMBERS } from "./checks.ts";
import type { OperationOf, Table } from "./rules.ts";

function checkReducer(
  { op, reducer }: OperationOf<"reduce" | "cumulate">,
  inputs: readonly TensorType[],
): void {
  checkCount(op, inputs, 1);
  if (reducer === "sum" || reducer === "prod") checkKind(reducer, inputs[0], NUMBERS);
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
  },
  cumulate: {
    type(operation, inputs) {
      checkReducer(operation, inputs);
      checkAxis("cumulate", operation.axis, inputs[0].shape);
      return { dtype: inputs[0].dtype, shape: inputs[0].shape };
    },
  },
  argsort: {
    type({ op }, inputs) {
      checkCount(op, inputs, 1);
      checkAxis(op, 0, inputs[0].shape);
      return { dtype: "int32", shape: inputs[0].shape };
    },
  },
};
