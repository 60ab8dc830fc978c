// The arithmetic of a resize, on an image seen as a matrix with its channels side by side. The same code runs op
// by op on a whole image and compiled on a tile, so both give the same bits.
import type { DType } from "@weft/core";
import { apply, currentBackend, isTracing, type Tensor } from "@weft/tensor/internal";
import type { Blend } from "./filters.ts";

/** Taps as tensors, with a row for each tap and a column for each output. */
export interface TapTensors {
  readonly positions: Tensor;
  readonly weights: Tensor;
}

/** `taps` are those of the rows and of the columns. The result has the dtype of `matrix`. */
export function blendMatrix(matrix: Tensor, taps: readonly TapTensors[], gain: Tensor, blend: Blend): Tensor {
  const [first, second] = [blend.firstAxis, 1 - blend.firstAxis];
  const half = blendAxis(matrix, first, taps[first], blend);
  const whole = spending(half, blendAxis(half, second, taps[second], blend));
  // The cast truncates and saturates, as TensorFlow's clip and cast do.
  return castTo(blend.rule === "fused" ? update("mul", whole, gain) : whole, matrix.dtype);
}

function blendAxis(
  matrix: Tensor,
  axis: number,
  { positions, weights }: TapTensors,
  { rule }: Blend,
): Tensor {
  const [count, size] = positions.shape;
  const rowOf = (table: Tensor, tap: number, shape: number[]): Tensor =>
    apply({ op: "reshape", shape }, [
      apply({ op: "slice", start: [tap, 0], step: [1, 1], shape: [1, size] }, [table]),
    ]);
  // The product of two float32 numbers is exact in float64.
  const wide =
    rule === "fused" && currentBackend().capabilities.dtypes.includes("float64") ? "float64" : "float32";
  const pick = (tap: number): Tensor =>
    castTo(apply({ op: "gather", axis, batchDims: 0 }, [matrix, rowOf(positions, tap, [size])]), wide);
  const weigh = (x: Tensor, tap: number): Tensor =>
    update("mul", x, castTo(rowOf(weights, tap, axis === 0 ? [size, 1] : [size]), wide));
  let total = castTo(rule === "lerp" ? pick(0) : weigh(pick(0), 0), "float32");
  for (let tap = 1; tap < count; tap++) {
    const term = weigh(rule === "lerp" ? update("sub", pick(tap), total) : pick(tap), tap);
    total = castTo(spending(term, update("add", castTo(total, wide), term)), "float32");
  }
  return total;
}

/** Frees a tensor that has had its last use, so that the next one gets its memory, still in the cache. */
export function spending(spent: Tensor, result: Tensor): Tensor {
  if (!isTracing()) spent.dispose();
  return result;
}

/** `x` is spent. */
export function update(
  op: "add" | "sub" | "mul" | "div" | "min" | "max",
  x: Tensor,
  operand: Tensor,
): Tensor {
  return spending(x, apply({ op }, [x, operand]));
}

function castTo(x: Tensor, dtype: DType): Tensor {
  return x.dtype === dtype ? x : spending(x, apply({ op: "cast", dtype }, [x]));
}
