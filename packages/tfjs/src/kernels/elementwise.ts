// Kernels that work element by element. As in TensorFlow.js, most keep the dtype of their first input, whatever
// they compute in.
import { backend_util, type ClipByValueAttrs, type CastAttrs, type fused } from "@tensorflow/tfjs-core";
import type { FusedBatchNormAttrs, LeakyReluAttrs, StepAttrs } from "@tensorflow/tfjs-core";
import { ArgumentError, type DType } from "@weft/core";
import * as weft from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { asFloat, asNumber, filled, lying, upcast } from "./arrays.ts";
import type { Inputs, Kernel, Kernels } from "./kernel.ts";

type Unary = (x: Tensor) => Tensor;
type Binary = (a: Tensor, b: Tensor) => Tensor;

const inFloats =
  (compute: Unary): Unary =>
  (x) =>
    p.cast(compute(asFloat(x)), x.dtype);

const inNumbers =
  (compute: Unary): Unary =>
  (x) =>
    p.cast(compute(asNumber(x)), x.dtype);

const onlyOnFloats =
  (compute: Unary): Unary =>
  (x) =>
    x.dtype === "float32" ? compute(x) : x;

const isNaN: Unary = (x) => p.not(p.eq(x, x));
const relu = inNumbers((x) => p.select(p.le(x, 0), 0, x));
const relu6 = inNumbers((x) => p.select(p.le(6, x), 6, relu(x)));
const elu = inFloats((x) => weft.elu(x));
const sigmoid = inFloats((x) => weft.sigmoid(x));
const leaky = (x: Tensor, slope: weft.Operand): Tensor =>
  p.select(p.le(asFloat(x), 0), p.mul(asFloat(x), slope), asFloat(x));

const UNARY: Record<string, Unary> = {
  Abs: inNumbers(p.abs),
  Acos: inFloats(weft.acos),
  Acosh: inFloats(weft.acosh),
  Asin: inFloats(weft.asin),
  Asinh: inFloats(weft.asinh),
  Atan: inFloats(weft.atan),
  Atanh: inFloats(weft.atanh),
  Ceil: onlyOnFloats(weft.ceil),
  Cos: inFloats(p.cos),
  Cosh: inFloats(weft.cosh),
  Elu: elu,
  Erf: inFloats(p.erf),
  Exp: (x) => p.exp(asFloat(x)),
  Expm1: inFloats(p.expm1),
  Floor: onlyOnFloats(p.floor),
  IsFinite: (x) => p.lt(p.abs(asFloat(x)), Infinity),
  IsInf: (x) => p.eq(p.abs(asFloat(x)), Infinity),
  IsNan: isNaN,
  Log: inFloats(p.log),
  Log1p: inFloats(p.log1p),
  LogicalNot: (x) => p.not(p.cast(x, "bool")),
  Neg: inNumbers(p.neg),
  Reciprocal: inFloats((x) => p.div(1, x)),
  Relu: relu,
  Relu6: relu6,
  Round: onlyOnFloats(weft.rint),
  Rsqrt: inFloats((x) => p.div(1, p.sqrt(x))),
  Selu: inFloats((x) =>
    p.select(
      p.lt(0, x),
      p.mul(x, backend_util.SELU_SCALE),
      p.mul(p.expm1(p.min(x, 0)), backend_util.SELU_SCALEALPHA),
    ),
  ),
  Sigmoid: sigmoid,
  Sign: inNumbers((x) => p.sub(p.cast(p.lt(0, x), x.dtype), p.cast(p.lt(x, 0), x.dtype))),
  Sin: inFloats(p.sin),
  Sinh: inFloats(weft.sinh),
  Softplus: inFloats(weft.softplus),
  Sqrt: inFloats(p.sqrt),
  Square: inNumbers((x) => p.mul(x, x)),
  Tan: inFloats(weft.tan),
  Tanh: inFloats(p.tanh),
};

const arithmetic =
  (compute: Binary): Binary =>
  (a, b) =>
    p.cast(compute(...upcast(asNumber(a), asNumber(b))), a.dtype);

const comparison =
  (compute: Binary): Binary =>
  (a, b) =>
    compute(...upcast(a, b));

/** Whether truncating `a / b`, which leaves `rest`, went up. */
const wasRoundedUp = (rest: Tensor, b: Tensor): Tensor => p.select(p.lt(b, 0), p.lt(0, rest), p.lt(rest, 0));

function floorDivide(a: Tensor, b: Tensor): Tensor {
  if (a.dtype === "float32") return p.floor(p.div(a, b));
  return p.sub(p.div(a, b), p.cast(wasRoundedUp(p.rem(a, b), b), "int32"));
}

const BINARY: Record<string, Binary> = {
  Add: arithmetic(p.add),
  Atan2: arithmetic((a, b) => p.atan2(asFloat(a), asFloat(b))),
  BitwiseAnd: p.and,
  Equal: comparison(p.eq),
  FloorDiv: (a, b) => p.cast(floorDivide(...upcast(asNumber(a), asNumber(b))), "int32"),
  Greater: comparison((a, b) => p.lt(b, a)),
  GreaterEqual: comparison((a, b) => p.le(b, a)),
  Less: comparison(p.lt),
  LessEqual: comparison(p.le),
  LogicalAnd: p.and,
  LogicalOr: p.or,
  Maximum: arithmetic(p.max),
  Minimum: arithmetic(p.min),
  // It takes the sign of the divisor.
  Mod: arithmetic((a, b) => {
    const rest = p.rem(a, b);
    return p.select(wasRoundedUp(rest, b), p.add(rest, b), rest);
  }),
  Multiply: arithmetic(p.mul),
  NotEqual: comparison((a, b) => p.not(p.eq(a, b))),
  Pow: arithmetic(p.pow),
  RealDiv: arithmetic(p.div),
  SquaredDifference: arithmetic((a, b) => UNARY.Square(p.sub(a, b))),
  Sub: arithmetic(p.sub),
};

export interface Epilogue {
  readonly activation?: fused.Activation;
  readonly leakyreluAlpha?: number;
  readonly dataFormat?: string;
}

/** The bias and the activation of a fused kernel. */
export function finish(product: Tensor, inputs: Inputs, epilogue: Epilogue): Tensor {
  const perChannel = (vector: Tensor): Tensor =>
    epilogue.dataFormat === "NCHW" && vector.shape.length === 1
      ? p.reshape(vector, lying(vector.shape[0], 0, 3))
      : vector;
  const x = "bias" in inputs ? BINARY.Add(product, perChannel(inputs.bias)) : product;
  const { activation = "linear", leakyreluAlpha = 0.2 } = epilogue;
  if (activation === "linear") return x;
  if (activation === "prelu") return leaky(x, perChannel(asFloat(inputs.preluActivationWeights)));
  if (activation === "leakyrelu") return leaky(x, Number(leakyreluAlpha));
  const activate = ({ relu, relu6, elu, sigmoid } as Partial<Record<string, Unary>>)[activation];
  if (activate) return activate(x);
  throw new ArgumentError(`There is no fused activation ${JSON.stringify(activation)}.`, {
    fix: "Use linear, relu, relu6, elu, prelu, leakyrelu or sigmoid.",
  });
}

function tableOf<Body>(bodies: Record<string, Body>, kernel: (body: Body) => Kernel): Kernels {
  return Object.fromEntries(Object.entries(bodies).map(([name, body]) => [name, kernel(body)]));
}

/** The kernels whose every element is one formula of the inputs' elements, and of no attribute. */
export const FORMULAS: ReadonlySet<string> = new Set([...Object.keys(UNARY), ...Object.keys(BINARY)]);

export const ELEMENTWISE: Kernels = {
  ...tableOf(UNARY, (body) => (inputs) => body(inputs.x)),
  ...tableOf(BINARY, (body) => (inputs) => body(inputs.a, inputs.b)),
  AddN: (inputs) => Object.values(inputs).reduce((sum, x) => BINARY.Add(sum, x)),
  Cast({ x }, { dtype }: CastAttrs) {
    // Only zero is false: NaN is true.
    if (dtype === "bool" && x.dtype === "float32") return p.not(p.eq(x, 0));
    return p.cast(x, dtype as DType);
  },
  ClipByValue({ x }, { clipValueMin, clipValueMax }: ClipByValueAttrs) {
    const whole = (value: number): number => Math.min(Math.max(value, -(2 ** 31)), 2 ** 31 - 1);
    const [least, most] = [clipValueMin, clipValueMax].map((value) =>
      x.dtype === "float32" ? filled([], value, "float32") : filled([], whole(value), "int32"),
    );
    return inNumbers((y) => p.select(p.lt(most, y), most, p.select(p.lt(y, least), least, y)))(x);
  },
  EluGrad: ({ dy, y }) => p.select(p.le(0, y), dy, p.mul(dy, p.add(y, 1))),
  FusedBatchNorm(inputs, { varianceEpsilon }: FusedBatchNormAttrs) {
    const { x, mean, variance, scale, offset } = inputs;
    const spread = p.sqrt(p.add(asFloat(variance), varianceEpsilon ?? 0.001));
    const factor = p.div("scale" in inputs ? asFloat(scale) : 1, spread);
    const scaled = p.mul(p.sub(asFloat(x), asFloat(mean)), factor);
    return p.cast("offset" in inputs ? p.add(scaled, asFloat(offset)) : scaled, x.dtype);
  },
  LeakyRelu: ({ x }, { alpha }: LeakyReluAttrs) => leaky(x, Number(alpha)),
  Prelu: ({ x, alpha }) => leaky(x, asFloat(alpha)),
  Select: ({ condition, t, e }) => p.select(condition, ...upcast(t, e)),
  Step: ({ x }, { alpha }: StepAttrs) =>
    inFloats((y) => p.select(p.lt(0, y), 1, p.select(p.le(y, 0), Number(alpha), y)))(x),
};
