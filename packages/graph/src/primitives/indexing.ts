// Reading and writing elements at run-time positions. Each is the other's gradient.
import {
  DTypeError,
  DYNAMIC,
  formatType,
  type Indexing,
  isDynamic,
  type Shape,
  sizeOf,
  type TensorType,
  type Value,
} from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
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
import { linear } from "./families.ts";
import { type Applied, type Operand, type OperationOf, spread, type Table } from "./rules.ts";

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

/** Drops from the picked cotangents those of updates that a later one, with the same index, overwrote. */
function keepLastWrites(
  e: Emitter,
  { axis, batchDims, inputs: [x, indices] }: Applied<OperationOf<"scatter">>,
  picked: Value,
): Value {
  const { shape } = indices.type;
  if (shape.slice(batchDims).every((size) => size === 1) || picked.type.shape.includes(0)) return picked;
  const flat = e.reshape(indices, [isDynamic(shape) ? DYNAMIC : sizeOf(shape)]);
  const writers = e.reshape(e.positions(flat, 0), shape);
  const slots = [...x.type.shape.slice(0, batchDims), x.type.shape[axis]];
  const blank = e.emit({ op: "broadcast", shape: slots }, [
    e.scalar(0, "int32"),
    ...(isDynamic(slots) ? [e.length(x)] : []),
  ]);
  const indexing = { axis: batchDims, batchDims };
  const table = e.emit({ op: "scatter", combine: "set", ...indexing }, [blank, indices, writers]);
  const isLast = e.binary("eq", e.emit({ op: "gather", ...indexing }, [table, indices]), writers);
  const isIndexAxis = (at: number): boolean =>
    at < batchDims || (at >= axis && at < axis + shape.length - batchDims);
  return e.select(
    e.reshape(
      isLast,
      picked.type.shape.map((size, at) => (isIndexAxis(at) ? size : 1)),
    ),
    picked,
    0,
  );
}

/** The indexing of a batched x, and the indices to go with it. */
function batchedIndexing(
  e: Emitter,
  { axis, batchDims }: Indexing,
  indices: Operand,
  size: number,
): [Indexing, Value] {
  if (!indices.batched && batchDims === 0) return [{ axis: axis + 1, batchDims }, indices.value];
  return [{ axis: axis + 1, batchDims: batchDims + 1 }, spread(e, indices, size)];
}

export const INDEXING: Table<"gather" | "scatter"> = {
  gather: {
    type(operation, inputs) {
      checkCount("gather", inputs, 2);
      return { dtype: inputs[0].dtype, shape: pickedShape(operation, inputs[0], inputs[1]) };
    },
    derivative: linear((e, { axis, batchDims, inputs }, g) => ({
      addTo: (sum) => e.emit({ op: "scatter", combine: "add", axis, batchDims }, [sum, inputs[1], g]),
    })),
    batch(e, node, [x, indices], size) {
      if (!x.batched) {
        const picked = e.emit(node, [x.value, e.moveAxis(indices.value, 0, node.batchDims)]);
        return e.moveAxis(picked, node.axis, 0);
      }
      const [indexing, positions] = batchedIndexing(e, node, indices, size);
      return e.emit({ op: "gather", ...indexing }, [x.value, positions]);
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
    derivative: linear((e, node, g, position) => {
      const { axis, batchDims, combine } = node;
      const [, indices, updates] = node.inputs;
      if (position === 0) return combine === "add" ? g : e.emit(node, [g, indices, e.zerosLike(updates)]);
      const picked = e.emit({ op: "gather", axis, batchDims }, [g, indices]);
      return e.reshape(combine === "add" ? picked : keepLastWrites(e, node, picked), updates.type.shape);
    }),
    batch(e, node, [x, indices, updates], size) {
      const [indexing, positions] = batchedIndexing(e, node, indices, size);
      return e.emit({ op: "scatter", combine: node.combine, ...indexing }, [
        spread(e, x, size),
        positions,
        spread(e, updates, size),
      ]);
    },
  },
};
