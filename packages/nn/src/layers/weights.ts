// The options that layers with weights share, and the making of their parameters.
import {
  ArgumentError,
  checkChoice,
  describe,
  type DType,
  formatShape,
  sameShape,
  type Shape,
  ShapeError,
} from "@weft/core/internal";
import { add, cast, type Operand, tensor, type Tensor, variable, type Variable, zeros } from "@weft/tensor";
import { checkFlag } from "../arguments.ts";
import { type Initializer, lecunInit } from "../initializers.ts";

/** The options of every layer with parameters. */
export interface PrecisionOptions {
  /** Of the parameters: float32 unless given. */
  readonly dtype?: "float32" | "float64";
}

/** The options of every layer with weights. */
export interface WeightOptions extends PrecisionOptions {
  /** Whether there is a bias, which starts at 0: true unless given. */
  readonly bias?: boolean;
  /** Draws the weights. */
  readonly init?: Initializer;
}

export const WEIGHT_OPTIONS = ["bias", "init", "dtype"] as const;

export function precisionOf(layer: string, { dtype = "float32" }: PrecisionOptions): DType {
  return checkChoice(layer, "the dtype", dtype, ["float32", "float64"]);
}

export function makeWeight(layer: string, shape: Shape, options: WeightOptions): Variable {
  const { init = lecunInit() } = options;
  const dtype = precisionOf(layer, options);
  const fix =
    "An initialiser takes a shape and returns a tensor of it. Call Weft's to get one, as in heInit().";
  if (typeof init !== "function") throw new ArgumentError(`${layer}: init is ${describe(init)}.`, { fix });
  let drawn: Tensor;
  try {
    drawn = tensor(init(shape, { dtype }));
  } catch (cause) {
    if (!(cause instanceof ArgumentError)) throw cause;
    throw new ArgumentError(`${layer}: init failed: ${cause.message.split("\n")[0]}`, { fix, cause });
  }
  if (sameShape(drawn.shape, shape)) return variable(cast(drawn, dtype));
  const problem = `init was asked for ${formatShape(shape)}, but gave ${formatShape(drawn.shape)}`;
  throw new ShapeError(`${layer}: ${problem}.`, { fix });
}

export function makeBias(layer: string, size: number, options: WeightOptions): Variable | undefined {
  if (!checkFlag(layer, "bias", options.bias ?? true)) return undefined;
  return variable(zeros([size], { dtype: precisionOf(layer, options) }));
}

export function addBias(x: Tensor, bias: Operand | undefined): Tensor {
  return bias === undefined ? x : add(x, bias);
}
