// Activations, the softmaxes and dropout.
import type { Inferred, PartialShape, Shape } from "@weft/core";
import { option } from "@weft/symbol";
import * as t from "@weft/tensor";
import type { Operand, Tensor } from "@weft/tensor";
import { along, axesOf, axisOf, axisOr, define, dtypeNamed, dtypeOption, family, ignored } from "./define.ts";
import { requireRank, sameShapes } from "./define.ts";
import { mish, pointwise, softsign } from "./elementwise.ts";
import { inEitherLayout } from "./layout.ts";

const ACTIVATIONS = {
  ...{ relu: t.relu, sigmoid: t.sigmoid, tanh: t.tanh, softrelu: t.softplus },
  ...{ softsign, log_sigmoid: t.logSigmoid, mish },
};

const SELU = { alpha: 1.6732632423543772, scale: 1.0507009873554805 };

function leaky(x: Tensor, slope: Operand): Tensor {
  return t.where(t.greater(x, 0), x, t.mul(x, slope));
}

/** The slopes lie along the channels, or along the batch and the channels. A size of 1 stretches. */
function slopeShape(data: PartialShape, gamma: PartialShape): PartialShape {
  if (!data) return gamma;
  if (!gamma) return [data[1] ?? 1];
  const axes = data.slice(0, gamma.length < 2 ? 2 : gamma.length).slice(-Math.max(gamma.length, 1));
  return gamma.length === 0 ? gamma : axes.map((size, axis) => (gamma[axis] === 1 ? 1 : size));
}

/** Softmax over all the axes but the first. */
export function softmaxOfInstances(x: Tensor): Tensor {
  return t.reshape(
    t.softmax(t.flatten(x.shape.length > 1 ? x : t.expandDims(x, 1), { startAxis: 1 })),
    x.shape,
  );
}

export function dropout(x: Tensor, p: number, shape: Shape = x.shape): Tensor {
  if (p === 0) return x;
  return p === 1 ? t.zerosLike(x) : t.where(t.less(t.rand(shape), p), 0, t.div(x, 1 - p));
}

const softmaxes = family(
  {
    softmax: t.softmax,
    log_softmax: t.logSoftmax,
    softmin: (x: Tensor, options: { axis: number }) => t.softmax(t.negative(x), options),
  },
  (name, formula) =>
    define({
      name,
      options: {
        axis: axisOr(-1),
        temperature: option.number().or(null),
        dtype: dtypeOption.or(null),
        use_length: option.boolean().or(null),
      },
      inputs: ({ use_length }) => (use_length ? ["data", "length"] : ["data"]),
      inferShape: ([data], { axis }, [output]): Inferred<Shape> => ({
        inputs: [output, data?.toSpliced(axisOf(axis, data), 1)],
        outputs: [data],
      }),
      inferDType: ([data], { dtype }) => ({ outputs: [dtype ? dtypeNamed(dtype) : data] }),
      compute: ([data, length], options) => {
        const axis = axisOf(options.axis, data.shape);
        const x = t.div(
          options.dtype ? t.cast(data, dtypeNamed(options.dtype)) : data,
          options.temperature ?? 1,
        );
        if (!options.use_length) return formula(x, { axis });
        const positions = t.reshape(t.arange(x.shape[axis]), along(x.shape.length, axis));
        const isInside = t.less(positions, t.expandDims(t.cast(length, "int32"), axis));
        // An empty row keeps its first element, so that it has no NaN to pass back.
        const isCounted = t.logicalOr(isInside, t.equal(positions, 0));
        return t.where(
          isInside,
          formula(t.where(isCounted, x, name === "softmin" ? Infinity : -Infinity), { axis }),
          0,
        );
      },
    }),
);

export const ACTIVATION = {
  ...softmaxes,

  Activation: define({
    name: "Activation",
    inputs: ["data"],
    options: { act_type: option.choice(...(Object.keys(ACTIVATIONS) as (keyof typeof ACTIVATIONS)[])) },
    inferShape: sameShapes,
    compute: (inputs, { act_type }) => pointwise(inputs, ACTIVATIONS[act_type]),
  }),

  LeakyReLU: define({
    name: "LeakyReLU",
    options: {
      act_type: option
        .choice("leaky", "prelu", "rrelu", "elu", "selu", "gelu", "gelu_erf", "gelu_tanh")
        .or("leaky"),
      slope: option.number().or(0.25),
      lower_bound: option.number().or(0.125),
      upper_bound: option.number().or(0.334),
    },
    inputs: ({ act_type }) => (act_type === "prelu" ? ["data", "gamma"] : ["data"]),
    inferShape: ([data, gamma], _, [output]) => ({
      inputs: [output, slopeShape(data, gamma)],
      outputs: [data],
    }),
    compute: ([data, gamma], { act_type, slope, lower_bound: min, upper_bound: max }, { training }) => {
      if (act_type === "prelu") {
        const rank = data.shape.length;
        if (gamma.shape.length !== 1 || rank === 1) {
          const shape = data.shape.map((_, axis) => gamma.shape[axis] ?? 1);
          return leaky(data, t.reshape(gamma, shape));
        }
        return inEitherLayout([data], ([x], place) => leaky(x, t.reshape(gamma, along(rank, place(1)))));
      }
      return pointwise([data], (x) => {
        switch (act_type) {
          case "leaky":
            return leaky(x, slope);
          case "rrelu":
            return leaky(x, training ? t.rand(x.shape, { min, max, dtype: x.dtype }) : (min + max) / 2);
          case "elu":
            return t.elu(x, { alpha: slope });
          case "selu":
            return t.mul(t.elu(x, { alpha: SELU.alpha }), SELU.scale);
          case "gelu":
          case "gelu_erf":
          case "gelu_tanh":
            return t.gelu(x, { approximate: act_type === "gelu_tanh" });
        }
      });
    },
  }),

  SoftmaxActivation: define({
    name: "SoftmaxActivation",
    inputs: ["data"],
    options: { mode: option.choice("instance", "channel").or("instance") },
    inferShape: (inputs, options, outputs) => {
      if (inputs[0] && options.mode === "channel") requireRank(inputs[0], 2, Infinity);
      return sameShapes(inputs, options, outputs);
    },
    compute: ([data], { mode }) =>
      mode === "instance"
        ? softmaxOfInstances(data)
        : inEitherLayout([data], ([x], place) => t.softmax(x, { axis: place(1) })),
  }),

  Dropout: define({
    name: "Dropout",
    inputs: ["data"],
    options: {
      p: option.number({ min: 0, max: 1 }).or(0.5),
      mode: option.choice("training", "always").or("training"),
      axes: option.tuple(option.integer()).or([]),
      cudnn_off: ignored,
    },
    inferShape: sameShapes,
    compute: ([x], { p, mode, axes }, { training }) => {
      const shared = axesOf(axes, x.shape);
      const shape = x.shape.map((size, axis) => (shared.includes(axis) ? 1 : size));
      return training || mode === "always" ? dropout(x, p, shape) : x;
    },
  }),
};
