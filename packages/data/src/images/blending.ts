// The arithmetic of a resize, on an image seen as a matrix with its channels side by side. The same code runs op
// by op on a whole image and compiled on a tile, so both give the same bits.
import type { DType } from "@weft/core";
import { apply, currentBackend, isTracing, scalar, type Tensor } from "@weft/tensor/internal";
import type { Blend } from "./filters.ts";

/** Taps as tensors, with a row for each tap and a column for each output. */
export interface TapTensors {
  readonly positions: Tensor;
  readonly weights: Tensor;
}

/** `taps` are those of the rows and of the columns. The result has the dtype of `matrix`. */
export function blendMatrix(matrix: Tensor, taps: readonly TapTensors[], gain: Tensor, blend: Blend): Tensor {
  const [first, second] = [blend.firstAxis, 1 - blend.firstAxis];
  const packs = isTracing() && first === 1 && matrix.dtype === "uint8" && matrix.shape[0] % PACKED === 0;
  const half = packs
    ? blendPackedColumns(matrix, taps[1], blend)
    : blendAxis(matrix, first, taps[first], blend);
  const whole = spending(half, blendAxis(half, second, taps[second], blend));
  // The cast truncates and saturates, as TensorFlow's clip and cast do.
  return castTo(blend.rule === "fused" ? update("mul", whole, gain) : whole, matrix.dtype);
}

function blendAxis(matrix: Tensor, axis: number, { positions, weights }: TapTensors, blend: Blend): Tensor {
  return weighed((tap) => gather(matrix, axis, rowOf(positions, tap)), axis, weights, blend);
}

/** The bytes in a word. */
const PACKED = 4;

/**
 * Columns are gathered element by element, which is most of a resize's time. So the bytes of four rows go into one
 * word first, and are gathered together.
 */
function blendPackedColumns(matrix: Tensor, { positions, weights }: TapTensors, blend: Blend): Tensor {
  const [height, width] = matrix.shape;
  const bytes = Array.from({ length: PACKED }, (_, byte) => byte);
  const withNumber = (op: "shl" | "shr" | "and", x: Tensor, number: number): Tensor =>
    apply({ op }, [x, scalar(number, "int32")]);
  const words = bytes
    .map((byte) => {
      const rows = { start: [byte, 0], step: [PACKED, 1], shape: [height / PACKED, width] };
      return withNumber("shl", castTo(apply({ op: "slice", ...rows }, [matrix]), "int32"), 8 * byte);
    })
    .reduce((word, byte) => apply({ op: "or" }, [word, byte]));
  const picks = Array.from({ length: positions.shape[0] }, (_, tap) =>
    gather(words, 1, rowOf(positions, tap)),
  );
  const parts = bytes.map((byte) =>
    weighed((tap) => withNumber("and", withNumber("shr", picks[tap], 8 * byte), 255), 1, weights, blend),
  );
  return reshape(apply({ op: "concat", axis: 1 }, parts), [height, positions.shape[1]]);
}

/** Puts together what each tap has picked along an axis, which is spent. */
function weighed(pickOf: (tap: number) => Tensor, axis: number, weights: Tensor, { rule }: Blend): Tensor {
  const [count, size] = weights.shape;
  // The product of two float32 numbers is exact in float64.
  const wide =
    rule === "fused" && currentBackend().capabilities.dtypes.includes("float64") ? "float64" : "float32";
  const pick = (tap: number): Tensor => castTo(pickOf(tap), wide);
  const weigh = (x: Tensor, tap: number): Tensor =>
    update("mul", x, castTo(rowOf(weights, tap, axis === 0 ? [size, 1] : [size]), wide));
  let total = castTo(rule === "lerp" ? pick(0) : weigh(pick(0), 0), "float32");
  for (let tap = 1; tap < count; tap++) {
    const term = weigh(rule === "lerp" ? update("sub", pick(tap), total) : pick(tap), tap);
    total = castTo(spending(term, update("add", castTo(total, wide), term)), "float32");
  }
  return total;
}

function gather(matrix: Tensor, axis: number, positions: Tensor): Tensor {
  return apply({ op: "gather", axis, batchDims: 0 }, [matrix, positions]);
}

function rowOf(table: Tensor, row: number, shape = [table.shape[1]]): Tensor {
  const window = { start: [row, 0], step: [1, 1], shape: [1, table.shape[1]] };
  return reshape(apply({ op: "slice", ...window }, [table]), shape);
}

function reshape(x: Tensor, shape: number[]): Tensor {
  return apply({ op: "reshape", shape }, [x]);
}

/** Frees a tensor that has had its last use, so that the next one gets its memory, still in the cache. */
export function spending(spent: Tensor, result: Tensor): Tensor {
  if (!isTracing()) spent.dispose();
  return result;
}

export type Arithmetic = "add" | "sub" | "mul" | "div" | "min" | "max";

/** `x` is spent. */
export function update(op: Arithmetic, x: Tensor, operand: Tensor): Tensor {
  return spending(x, apply({ op }, [x, operand]));
}

function castTo(x: Tensor, dtype: DType): Tensor {
  return x.dtype === dtype ? x : spending(x, apply({ op: "cast", dtype }, [x]));
}
