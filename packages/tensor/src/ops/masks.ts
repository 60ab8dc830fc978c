// Indexing by a mask. The length of the result depends on the values, so under `jit` it is a run-time one.
import { isDynamic } from "@weft/core";
import { apply, type Tensor } from "../runtime/index.ts";
import { shapesAgree } from "./agreement.ts";
import { checkRank } from "./arguments.ts";
import { scatterInto } from "./indexing.ts";
import { truthOf } from "./logic.ts";
import { mismatch, op } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toTensor } from "./promotion.ts";
import { flatten } from "./shapes.ts";

/** The int32 positions of the true elements, counted through the flattened tensor. */
export const flatNonzero = op("flatNonzero", (x: TensorLike): Tensor => {
  const flags = p.cast(flatten(truthOf(x)), "int32");
  const ranks = apply({ op: "cumulate", reducer: "sum", axis: 0, reverse: false }, [flags]);
  const count = p.reduce(flags, "sum", [0]);
  // Each true element goes to its rank, and all the false ones to one spare slot at the end.
  const slots = p.select(p.cast(flags, "bool"), p.sub(ranks, 1), count);
  const everyPosition = p.iota(p.extent(flags, 0));
  const placed = scatterInto(p.iota(p.add(count, 1)), slots, everyPosition, {
    axis: 0,
    batchDims: 0,
    combine: "set",
  });
  return apply({ op: "resize" }, [placed, count]);
});

/** The elements or rows where a mask over the first axes is true: NumPy's `x[mask]`. */
export const compress = op("compress", (x: TensorLike, mask: TensorLike): Tensor => {
  const [value, flags] = [toTensor(x), truthOf(mask)];
  checkRank("the mask", flags, 1);
  if (!shapesAgree(value.shape.slice(0, flags.shape.length), flags.shape)) {
    throw mismatch(value.shape, flags.shape, "do not start alike", "Give the mask the tensor's first sizes.");
  }
  const rows = flatten(value, { endAxis: flags.shape.length - 1 });
  const flat = flatten(flags);
  // Broadcasting checks that two run-time lengths agree.
  const checked =
    isDynamic(rows.shape) || isDynamic(flat.shape) ? p.and(flat, p.le(0, p.iota(p.extent(rows, 0)))) : flat;
  return p.gather(rows, flatNonzero(checked), 0);
});
