// The normalising layers.
import { DYNAMIC, type Inferred, type PartialShape, type Shape, sizeOf } from "@weft/core";
import { option } from "@weft/symbol";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import {
  along,
  axisOf,
  axisOr,
  badOptions,
  badShape,
  count,
  define,
  flag,
  ignored,
  narrow,
} from "./define.ts";
import { requireRank, sameShapes } from "./define.ts";
import { inEitherLayout } from "./layout.ts";

function moments(x: Tensor, axis: readonly number[]): { mean: Tensor; variance: Tensor } {
  const mean = t.mean(x, { axis, keepDims: true });
  return { mean, variance: t.mean(t.square(t.sub(x, mean)), { axis, keepDims: true }) };
}

function standardize(x: Tensor, axis: readonly number[], eps: number): Tensor {
  const { mean, variance } = moments(x, axis);
  return t.mul(t.sub(x, mean), t.rsqrt(t.add(variance, eps)));
}

function affine(x: Tensor, gamma: Tensor, beta: Tensor, axis: number): Tensor {
  const shape = along(x.shape.length, axis);
  return t.add(t.mul(x, t.reshape(gamma, shape)), t.reshape(beta, shape));
}

/** The output is like the data, and each other input has an element for each position along an axis. */
function perChannel(
  [data, ...vectors]: readonly PartialShape[],
  axis: number,
  output: PartialShape,
): Required<Inferred<Shape>> {
  const channels = [data ? data[axisOf(axis, data)] : DYNAMIC];
  return { inputs: [output, ...vectors.map(() => channels)], outputs: [data, channels, channels] };
}

const flops = ([data]: readonly Shape[]): number => 4 * sizeOf(data);
const SCALED = ["data", "gamma", "beta"];
const STATES = ["moving_mean", "moving_var"];
const epsilon = option.number({ min: 0 });

export const NORMALIZATION = {
  BatchNorm: define({
    name: "BatchNorm",
    aliases: ["BatchNorm_v1", "CuDNNBatchNorm", "_contrib_SyncBatchNorm"],
    inputs: [...SCALED, ...STATES],
    auxiliary: STATES,
    options: {
      eps: epsilon.or(1e-3),
      momentum: option.number().or(0.9),
      fix_gamma: flag(true),
      use_global_stats: flag(false),
      output_mean_var: flag(false),
      axis: axisOr(1),
      ...{
        cudnn_off: ignored,
        ndev: ignored,
        key: ignored,
        min_calib_range: ignored,
        max_calib_range: ignored,
      },
    },
    outputs: ({ output_mean_var }) => (output_mean_var ? ["output", "mean", "var"] : ["output"]),
    inferShape: (inputs, { axis }, [output]) => perChannel(inputs, axis, output),
    flops,
    compute: ([data, gamma, beta, ...states], options, context) => {
      const { eps, momentum } = options;
      const statistics: Tensor[] = [];
      const output = inEitherLayout([data], ([x], place) => {
        const axis = place(axisOf(options.axis, data.shape));
        let [mean, variance] = states.map((state) => t.stopGradient(state));
        if (context.training && !options.use_global_stats) {
          const batch = moments(x, [...x.shape.keys()].toSpliced(axis, 1));
          [mean, variance] = [batch.mean, batch.variance].map((one) => t.flatten(one));
          [mean, variance].forEach((now, at) => {
            context.update(3 + at, t.add(t.mul(states[at], momentum), t.mul(now, 1 - momentum)));
          });
        }
        // The output that MXNet calls `var` is this inverse of the standard deviation.
        const inverse = t.rsqrt(t.add(variance, eps));
        statistics.push(mean, inverse);
        const centred = t.sub(x, t.reshape(mean, along(x.shape.length, axis)));
        return affine(centred, options.fix_gamma ? inverse : t.mul(inverse, gamma), beta, axis);
      });
      return options.output_mean_var ? [output, ...statistics] : output;
    },
  }),

  LayerNorm: define({
    name: "LayerNorm",
    inputs: SCALED,
    options: { axis: axisOr(-1), eps: epsilon.or(1e-5), output_mean_var: flag(false) },
    outputs: ({ output_mean_var }) => (output_mean_var ? ["output", "mean", "std"] : ["output"]),
    inferShape: (inputs, { axis }, [output]) => {
      const [data] = inputs;
      const reduced = data?.with(axisOf(axis, data), 1);
      return { ...perChannel(inputs, axis, output), outputs: [data, reduced, reduced] };
    },
    flops,
    compute: ([x, gamma, beta], { eps, output_mean_var, axis: given }) => {
      const axis = axisOf(given, x.shape);
      const output = affine(standardize(x, [axis], eps), gamma, beta, axis);
      if (!output_mean_var) return output;
      const { mean, variance } = moments(x, [axis]);
      return [output, mean, t.sqrt(t.add(variance, eps))];
    },
  }),

  InstanceNorm: define({
    name: "InstanceNorm",
    inputs: SCALED,
    options: { eps: epsilon.or(1e-3) },
    inferShape: (inputs, _, [output]) => {
      if (inputs[0]) requireRank(inputs[0], 3, Infinity);
      return perChannel(inputs, 1, output);
    },
    flops,
    compute: ([data, gamma, beta], { eps }) =>
      inEitherLayout([data], ([x], place) =>
        affine(standardize(x, [...x.shape.keys()].slice(2).map(place), eps), gamma, beta, place(1)),
      ),
  }),

  // Before 2.0 its scale and its shift have an element for each group, and from then on for each channel.
  GroupNorm: define({
    name: "GroupNorm",
    inputs: SCALED,
    options: { num_groups: count.or(1), eps: epsilon.or(1e-5), output_mean_var: flag(false) },
    check: ({ output_mean_var }) => {
      if (output_mean_var) throw badOptions("output_mean_var is not supported.", "Leave it out.");
    },
    inferShape: ([data, gamma, beta], { num_groups }, [output]) => {
      if (!data) return { inputs: [output], outputs: [] };
      requireRank(data, 3, Infinity);
      if (data[1] !== DYNAMIC && data[1] % num_groups !== 0)
        throw badShape(data, `has channels that do not divide into ${num_groups} groups`);
      const vector = [(gamma ?? beta)?.[0] === num_groups ? num_groups : data[1]];
      return { inputs: [output, vector, vector], outputs: [data] };
    },
    flops,
    compute: ([x, gamma, beta], { num_groups, eps }) => {
      const standard = standardize(t.reshape(x, [x.shape[0], num_groups, -1]), [2], eps);
      return t.reshape(
        affine(t.reshape(standard, [x.shape[0], gamma.shape[0], -1]), gamma, beta, 1),
        x.shape,
      );
    },
  }),

  L2Normalization: define({
    name: "L2Normalization",
    inputs: ["data"],
    options: { eps: epsilon.or(1e-10), mode: option.choice("instance", "channel", "spatial").or("instance") },
    inferShape: (inputs, options, outputs) => {
      if (inputs[0]) requireRank(inputs[0], options.mode === "spatial" ? 3 : 2, Infinity);
      return sameShapes(inputs, options, outputs);
    },
    flops,
    compute: (inputs, { eps, mode }) =>
      inEitherLayout(inputs, ([x], place) => {
        const axis = (mode === "channel" ? [1] : [...x.shape.keys()].slice(mode === "spatial" ? 2 : 1)).map(
          place,
        );
        return t.div(x, t.sqrt(t.add(t.sum(t.square(x), { axis, keepDims: true }), eps)));
      }),
  }),

  LRN: define({
    name: "LRN",
    inputs: ["data"],
    options: {
      nsize: option.integer({ min: 1, max: 4095 }),
      alpha: option.number().or(1e-4),
      beta: option.number().or(0.75),
      knorm: option.number().or(2),
    },
    check: ({ nsize }) => {
      if (nsize % 2 === 0)
        throw badOptions("nsize is even.", "Give an odd number, so that the window has a centre.");
    },
    inferShape: (inputs, options, outputs) => {
      if (inputs[0]) requireRank(inputs[0], 4);
      return sameShapes(inputs, options, outputs);
    },
    flops: ([data], { nsize }) => (nsize + 4) * sizeOf(data),
    compute: (inputs, { nsize, alpha, beta, knorm }) =>
      inEitherLayout(inputs, ([x], place) => {
        const axis = place(1);
        const squares = t.pad(t.square(x), [0, 0, 0, 0].with(axis, (nsize - 1) / 2));
        const shifts = Array.from({ length: nsize }, (_, at) => narrow(squares, axis, at, x.shape[axis]));
        const total = shifts.reduce((a, b) => t.add(a, b));
        return t.mul(x, t.pow(t.add(t.mul(total, alpha / nsize), knorm), -beta));
      }),
  }),
};
