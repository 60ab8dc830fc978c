// Kernels that combine the elements along axes.
import type {
  ArgMaxAttrs,
  CumsumAttrs,
  LRNAttrs,
  MaxAttrs,
  SoftmaxAttrs,
  SumAttrs,
} from "@tensorflow/tfjs-core";
import { rangeOf, type Reducer, sizeOf } from "@weft/core";
import { softmax, type Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { asFloat, asNumber, axesOf, frame, positionsAlong, tabulate } from "./arrays.ts";
import type { Kernel, Kernels } from "./kernel.ts";

function reduction(reducer: Reducer, prepare = (x: Tensor): Tensor => x): Kernel<SumAttrs> {
  return ({ x }, { axis, keepDims }) => p.reduce(prepare(x), reducer, axesOf(axis, x.shape), keepDims);
}

/** The first position of the extreme. A NaN is passed over, unless it comes first. */
function positionOf(reducer: "min" | "max"): Kernel<ArgMaxAttrs> {
  return (inputs, attributes) => {
    const x = asNumber(inputs.x);
    const [axis] = axesOf(attributes.axis, x.shape);
    const isFloat = x.dtype === "float32";
    const worst = rangeOf(x.dtype)[reducer === "max" ? 0 : 1];
    const best = p.reduce(isFloat ? p.select(p.eq(x, x), x, worst) : x, reducer, [axis], true);
    const positions = positionsAlong(x.shape, axis);
    const wins = isFloat ? p.or(p.eq(x, best), p.and(p.not(p.eq(x, x)), p.eq(positions, 0))) : p.eq(x, best);
    return p.reduce(p.select(wins, positions, x.shape[axis]), "min", [axis]);
  };
}

function running(reducer: "sum" | "prod"): Kernel<CumsumAttrs> {
  return (inputs, { axis: given, exclusive, reverse }) => {
    const x = asNumber(inputs.x);
    const [axis] = axesOf(given, x.shape);
    const shift = reverse ? -1 : 1;
    const widths = x.shape.map((_, at) => (exclusive && at === axis ? ([shift, -shift] as const) : NONE));
    return p.cumulate(frame(x, widths, reducer === "sum" ? 0 : 1), reducer, axis, Boolean(reverse));
  };
}

const NONE = [0, 0] as const;

/** For each channel, the sum over those within `radius` of it. */
function neighbourSum(x: Tensor, radius: number): Tensor {
  const channels = x.shape[3];
  const reach = Math.min(radius, Math.max(channels - 1, 0));
  const padded = p.pad(x, [NONE, NONE, NONE, [reach, reach]], 0);
  return tabulate(2 * reach + 1, (shift) => shift)
    .map((shift) => p.narrow(padded, 3, shift, channels))
    .reduce((sum, part) => p.add(sum, part));
}

function responseNorm(x: Tensor, { depthRadius, bias, alpha }: LRNAttrs): Tensor {
  return p.add(p.mul(neighbourSum(p.mul(x, x), depthRadius), Number(alpha)), Number(bias));
}

export const REDUCTIONS: Kernels = {
  All: reduction("min"),
  Any: reduction("max"),
  ArgMax: positionOf("max"),
  ArgMin: positionOf("min"),
  Cumprod: running("prod"),
  Cumsum: running("sum"),
  LRN: ({ x }, attributes: LRNAttrs) =>
    p.cast(p.mul(asFloat(x), p.pow(responseNorm(asFloat(x), attributes), -attributes.beta)), x.dtype),
  LRNGrad({ x, y, dy }, attributes: LRNAttrs) {
    const { depthRadius, alpha, beta } = attributes;
    const norm = responseNorm(x, attributes);
    const throughNorms = neighbourSum(p.div(p.mul(dy, y), norm), depthRadius);
    return p.add(p.mul(dy, p.pow(norm, -beta)), p.mul(p.mul(x, -2 * alpha * beta), throughNorms));
  },
  Max: (inputs, { reductionIndices, keepDims }: MaxAttrs) =>
    reduction("max")(inputs, { axis: reductionIndices, keepDims }),
  Mean({ x }, { axis, keepDims }: SumAttrs) {
    const axes = axesOf(axis, x.shape);
    return p.div(p.reduce(asFloat(x), "sum", axes, keepDims), sizeOf(axes.map((at) => x.shape[at])));
  },
  Min: reduction("min"),
  Prod: reduction("prod", asNumber),
  Softmax: ({ logits }, { dim }: SoftmaxAttrs) =>
    sizeOf(logits.shape) === 0 ? logits : softmax(logits, { axis: dim }),
  Sum: reduction("sum", asNumber),
};
