// Activation functions. Each is finite, and has a finite gradient, however large its input.
import type { Tensor } from "../runtime/index.ts";
import { customGradient } from "../transforms/custom.ts";
import { type Axes, readAxes, readFlag, readOptions } from "./arguments.ts";
import { elementwise, unary } from "./families.ts";
import { op } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensor } from "./promotion.ts";

/** `max(x, 0)`, with a gradient of 0 at 0. */
export const relu = unary("relu", "number", (x) => p.select(p.le(x, 0), 0, x), "ifOperands");

/** The options of `leakyRelu`. */
export interface LeakyReluOptions {
  /** The slope below 0: 0.01 unless given. */
  readonly slope?: TensorLike;
}

/** `x` where it is positive, and `slope * x` elsewhere. */
export const leakyRelu = op("leakyRelu", (x: TensorLike, options?: LeakyReluOptions): Tensor => {
  const { slope = 0.01 } = readOptions(options, ["slope"]);
  const value = toFloat(x);
  return p.select(p.lt(0, value), value, p.mul(value, toTensor(slope, value.dtype)));
});

/** The options of `elu`. */
export interface EluOptions {
  /** How far below 0 it levels off: 1 unless given. */
  readonly alpha?: TensorLike;
}

/** x above 0, and `alpha * (exp(x) - 1)` below. */
export const elu = op("elu", (x: TensorLike, options?: EluOptions): Tensor => {
  const { alpha = 1 } = readOptions(options, ["alpha"]);
  const value = toFloat(x);
  const isPositive = p.lt(0, value);
  const below = p.expm1(p.select(isPositive, 0, value));
  return p.select(isPositive, value, p.mul(below, toTensor(alpha, value.dtype)));
});

/** `exp(-|x|)`, which cannot overflow. The gradient of abs would be wrong at 0. */
function decay(x: Tensor, isNegative: Tensor): Tensor {
  return p.exp(p.select(isNegative, x, p.neg(x)));
}

/** The exponential may overflow, which suits the value but not its derivative. That is taken from the result. */
const logistic = customGradient(
  (x: Tensor): Tensor => p.div(1, p.add(p.exp(p.neg(x)), 1)),
  (cotangent, _, y) => [p.mul(cotangent, p.mul(y, p.sub(1, y)))] as const,
);

/** `1 / (1 + exp(-x))` */
export const sigmoid = unary("sigmoid", "float", logistic);
/** `x * sigmoid(x)`, also called swish. */
export const silu = unary("silu", "float", (x) => p.mul(x, logistic(x)));

/** `log(1 + exp(x))` */
export const softplus = unary("softplus", "float", (x) => {
  const isNegative = p.lt(x, 0);
  return p.add(p.select(isNegative, 0, x), p.log1p(decay(x, isNegative)));
});

/** `log(sigmoid(x))` */
export const logSigmoid = unary("logSigmoid", "float", (x) => {
  const isNegative = p.lt(x, 0);
  return p.sub(p.select(isNegative, x, 0), p.log1p(decay(x, isNegative)));
});

/** The options of `gelu`. */
export interface GeluOptions {
  /** Whether to use the tanh formula, as JAX does by default. */
  readonly approximate?: boolean;
}

const GELU_LINEAR = Math.sqrt(2 / Math.PI);
const GELU_CUBIC = 0.044715 * GELU_LINEAR;

/** x times the normal distribution function of x. */
export const gelu = op("gelu", (x: TensorLike, options?: GeluOptions): Tensor => {
  const approximate = readFlag("approximate", readOptions(options, ["approximate"]).approximate);
  return elementwise(x, "float", (value) => {
    const curve = approximate
      ? p.tanh(p.mul(value, p.add(p.mul(p.mul(value, value), GELU_CUBIC), GELU_LINEAR)))
      : p.erf(p.mul(value, Math.SQRT1_2));
    return p.mul(value, p.add(p.mul(curve, 0.5), 0.5));
  });
});

/** The options of `softmax` and `logSoftmax`. */
export interface SoftmaxOptions {
  /** The last unless given. */
  readonly axis?: Axes;
}

/** The logits less their greatest, which changes neither a softmax nor its gradient. */
function shifted(x: TensorLike, options: SoftmaxOptions | undefined): [Tensor, number[]] {
  const value = toFloat(x);
  const axes = readAxes(readOptions(options, ["axis"]).axis ?? -1, value.shape);
  return [p.sub(value, p.stopGradient(p.reduce(value, "max", axes, true))), axes];
}

/** `exp(x)`, scaled to add up to 1 along an axis. */
export const softmax = op("softmax", (x: TensorLike, options?: SoftmaxOptions): Tensor => {
  const [logits, axes] = shifted(x, options);
  const weights = p.exp(logits);
  return p.div(weights, p.reduce(weights, "sum", axes, true));
});

/** `log(softmax(x))`, without underflow. */
export const logSoftmax = op("logSoftmax", (x: TensorLike, options?: SoftmaxOptions): Tensor => {
  const [logits, axes] = shifted(x, options);
  return p.sub(logits, p.log(p.reduce(p.exp(logits), "sum", axes, true)));
});
