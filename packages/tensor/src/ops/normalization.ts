import { sameShape } from "@weft/core";
import type { Tensor } from "../runtime/index.ts";
import { type Axes, readAxes, readOptions } from "./arguments.ts";
import { add, multiply } from "./arithmetic.ts";
import { mismatch, op } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensor } from "./promotion.ts";
import { average } from "./reductions.ts";

/** The options of `layerNorm`. */
export interface LayerNormOptions {
  /** Multiplies the normalised values. */
  readonly gain?: TensorLike;
  /** Is added after the gain. */
  readonly bias?: TensorLike;
  /** Added to the variance: 1e-5 unless given. */
  readonly epsilon?: number;
  /** The last unless given. */
  readonly axis?: Axes;
}

/** Gives each row a mean of 0 and a variance of 1, then scales it by `gain` and shifts it by `bias`. */
export const layerNorm = op("layerNorm", (x: TensorLike, options?: LayerNormOptions): Tensor => {
  const { gain, bias, epsilon = 1e-5, axis = -1 } = readOptions(options, ["gain", "bias", "epsilon", "axis"]);
  const value = toFloat(x);
  const axes = readAxes(axis, value.shape);
  // Two passes: the mean square less the squared mean cancels to nothing far from 0.
  const centred = p.sub(value, average(value, axes, true));
  const variance = average(p.mul(centred, centred), axes, true);
  let result = p.mul(centred, p.div(1, p.sqrt(p.add(variance, toTensor(epsilon, value.dtype)))));
  if (gain !== undefined) result = multiply(result, gain);
  if (bias !== undefined) result = add(result, bias);
  if (sameShape(result.shape, value.shape)) return result;
  throw mismatch(
    value.shape,
    result.shape,
    "of the input and the result differ",
    "Give gain and bias the shape of a row.",
  );
});
