import { DTypeError, formatType, type Shape, type TensorType } from "@weft/core";
import {
  checkAxis,
  checkCount,
  checkKind,
  checkSameDType,
  checkShape,
  mismatch,
  NUMBERS,
  shapesMayAgree,
} from "./checks.ts";
import type { OperationOf, Table } from "./rules.ts";

function pickedShape(
  { op, axis, batchDims }: OperationOf<"gather" | "scatter">,
  x: TensorType,
  indices: TensorType,
): Shape {
  if (indices.dtype !== "int32") {
    throw new DTypeError(`${op}: the indices must be int32, not ${formatType(indices)}.`, {
      fix: "Convert them with cast.",
    });
  }
  checkAxis(op, axis, x.shape);
  const inStep =
    Number.isInteger(batchDims) &&
    batchDims >= 0 &&
    batchDims <= axis &&
    shapesMayAgree(x.shape.slice(0, batchDims), indices.shape.slice(0, batchDims));
  if (!inStep)
    throw mismatch(op, x.shape, indices.shape, `do not share ${batchDims} axes before axis ${axis}`);
  return checkShape(op, [
    ...x.shape.slice(0, axis),
    ...indices.shape.slice(batchDims),
    ...x.shape.slice(axis + 1),
  ]);
}

export const INDEXING: Table<"gather" | "scatter"> = {
  gather: {
    type(operation, inputs) {
      checkCount("gather", inputs, 2);
      return { dtype: inputs[0].dtype, shape: pickedShape(operation, inputs[0], inputs[1]) };
    },
  },
  scatter: {
    type(operation, inputs) {
      checkCount("scatter", inputs, 3);
      const [x, indices, updates] = inputs;
      checkSameDType("scatter", x, updates);
      if (operation.combine === "add") checkKind("scatter", x, NUMBERS);
      const picked = pickedShape(operation, x, indices);
      if (!shapesMayAgree(picked, updates.shape)) {
        throw mismatch("scatter", picked, updates.shape, "of the picked elements and of the updates differ");
      }
      return { dtype: x.dtype, shape: x.shape };
    },
  },
};
