// Gathers and scatters. ONNX counts a negative index from the end, and leaves the order of repeated ones open.
import type { NodeOf } from "@weft/core";
import type { Checks } from "../model/checks.ts";
import { expand, product, range, reshape, type Size, sizesOf } from "../model/shapes.ts";
import type { GraphWriter, Term, Typed } from "../model/writer.ts";
import { widened } from "./integers.ts";
import { faultIn } from "./lengths.ts";

type Access = NodeOf<"gather" | "scatter">;

/** The indices as int64s, once they are known to be in range. */
export function checkedIndices(
  w: GraphWriter,
  checks: Checks,
  node: Access,
  [x, { term }]: readonly Typed[],
): Term {
  const size = sizesOf(w, x)[node.axis];
  const indices = w.cast(term, "int64");
  const known = term.constant?.data;
  if (typeof size === "number" && known?.every((index) => index >= 0 && index < size)) return indices;
  const isWrong = w.op("Or", [w.op("Less", [indices, 0]), w.op("LessOrEqual", [size, indices])]);
  checks.refuse(isWrong, faultIn(node, "IndexError", "an index is out of range"));
  return checks.delayInteger(indices);
}

/** x as a matrix, and the row of it that each index picks, for each position before the axis. */
function asRows(
  w: GraphWriter,
  { axis, batchDims }: Access,
  x: Typed,
  indices: Typed,
): { rows: Term; picked: Term; height: Size; width: Size; count: Size; picksPerBatch: Size } {
  const sizes = sizesOf(w, x);
  const [batches, between, height, width] = [
    sizes.slice(0, batchDims),
    sizes.slice(batchDims, axis),
    sizes.slice(0, axis + 1),
    sizes.slice(axis + 1),
  ].map((some) => product(w, some));
  const picksPerBatch = product(w, sizesOf(w, indices).slice(batchDims));
  const count = product(w, [batches, between, picksPerBatch]);
  let picked = indices.term;
  if (axis > 0) {
    const firsts = w.op("Mul", [range(w, product(w, [batches, between])), sizes[axis]]);
    const offsets = reshape(w, picked, [batches, 1, picksPerBatch]);
    picked = w.op("Add", [reshape(w, firsts, [batches, between, 1]), offsets]);
  }
  const rows = reshape(w, x.term, [height, width]);
  return { rows, picked: reshape(w, picked, [count]), height, width, count, picksPerBatch };
}

export function gather(
  w: GraphWriter,
  node: NodeOf<"gather">,
  x: Typed,
  indices: Typed,
  sizes: Size[],
): Term {
  if (node.batchDims === 0) return w.op("Gather", [x.term, indices.term], { axis: node.axis });
  const { rows, picked } = asRows(w, node, x, indices);
  return reshape(w, w.op("Gather", [rows, picked]), sizes);
}

export function scatter(
  w: GraphWriter,
  node: NodeOf<"scatter">,
  [x, indices, updates]: readonly Typed[],
  sizes: Size[],
): Term {
  const { rows, picked, height, width, count, picksPerBatch } = asRows(w, node, x, indices);
  const changes = reshape(w, updates.term, [count, width]);
  const column = reshape(w, picked, [count, 1]);
  let result;
  if (node.combine === "add") {
    const args = [widened(w, rows), expand(w, column, [count, width]), widened(w, changes)];
    result = w.cast(w.op("ScatterElements", args, { reduction: "add" }), rows.dtype);
  } else if (picksPerBatch === 1) {
    result = w.op("ScatterND", [rows, column, changes]);
  } else {
    // Of several updates to one row the last wins, and it is the one with the greatest position.
    const positions = w.op("Add", [range(w, count), height]);
    const sources = w.op("ScatterElements", [range(w, height), picked, positions], { reduction: "max" });
    result = w.op("Gather", [w.op("Concat", [rows, changes], { axis: 0 }), sources]);
  }
  return reshape(w, result, sizes);
}
