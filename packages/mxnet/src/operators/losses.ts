// Loss layers. Their output is a prediction. MXNet defines only their gradients, and each `loss` here is the
// scalar that has that gradient.
import { type Inferred, type PartialShape, sameShape, type Shape, sizeOf } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import { isKnown } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Operand, Tensor } from "@weft/tensor";
import { softmaxOfInstances } from "./activations.ts";
import {
  badOptions,
  define,
  family,
  firstDType,
  flag,
  free,
  indexedBy,
  product,
  requireRank,
  sameShapes,
} from "./define.ts";

const labelled = { inputs: ["data", "label"], labels: ["label"], inferDType: firstDType };
const grad_scale = option.number().or(1);
const normalization = option.choice("null", "batch", "valid").or("null");

/** A label may have any shape with the right number of elements. */
function withLabel(
  data: PartialShape,
  label: PartialShape,
  wanted: PartialShape,
  output: PartialShape,
): Inferred<Shape> {
  const fits = label && (!isKnown(label) || !isKnown(wanted) || sizeOf(label) === sizeOf(wanted));
  const hasItsOwn = fits && (label.length !== wanted?.length || isKnown(label));
  return { inputs: [output, hasItsOwn ? label : wanted], outputs: [data] };
}

const SOFTMAX = {
  grad_scale,
  normalization,
  ignore_label: option.number().or(-1),
  use_ignore: flag(false),
  multi_output: flag(false),
  preserve_shape: flag(false),
  out_grad: flag(false),
  smooth_alpha: option.number({ min: 0, max: 1 }).or(0),
};

type SoftmaxOptions = ParsedOptions<typeof SOFTMAX>;

/** One row of logits for each label. */
function rowsOf(x: Tensor, { multi_output, preserve_shape }: SoftmaxOptions): Tensor {
  if (!multi_output && !preserve_shape) return t.reshape(x, [x.shape[0], sizeOf(x.shape.slice(1))]);
  const last = multi_output ? t.moveAxis(x, 1, -1) : x;
  return t.reshape(last, [-1, ...last.shape.slice(-1)]);
}

function targetsOf(labels: Tensor, classes: number): Tensor {
  return indexedBy("label", () => t.oneHot(labels, classes, { dtype: "bool" }));
}

function softmaxLoss([data, label]: Tensor[], options: SoftmaxOptions): Tensor {
  if (options.out_grad) {
    throw badOptions(
      "out_grad is not supported.",
      "Use softmax, and weigh the loss yourself before MakeLoss.",
    );
  }
  const logits = rowsOf(data, options);
  if (sameShape(label.shape, data.shape)) {
    const matches = t.sum(t.mul(rowsOf(label, options), logits), { axis: 1 });
    return t.mul(t.sum(t.sub(t.logsumexp(logits, { axis: 1 }), matches)), options.grad_scale);
  }
  const [rows, classes] = logits.shape;
  const given = t.cast(t.flatten(label), "int32");
  const isValid = t.notEqual(given, Math.trunc(options.ignore_label));
  const isCounted = options.use_ignore ? isValid : true;
  const logs = t.logSoftmax(logits);
  const isTarget = targetsOf(t.where(isCounted, given, 0), classes);
  let likelihoods = t.sum(t.where(isTarget, logs, 0), { axis: 1 });
  const alpha = options.multi_output ? 0 : options.smooth_alpha;
  if (alpha > 0) {
    const others = t.sum(t.where(isTarget, 0, logs), { axis: 1 });
    likelihoods = t.add(t.mul(likelihoods, 1 - alpha), t.mul(others, alpha / Math.max(classes - 1, 1)));
  }
  const divisors: Record<SoftmaxOptions["normalization"], Operand> = {
    null: options.multi_output ? sizeOf(data.shape.slice(2)) : 1,
    batch: rows,
    valid: t.maximum(t.sum(t.cast(isValid, logits.dtype)), 1),
  };
  return t.div(
    t.mul(t.sum(t.where(isCounted, likelihoods, 0)), -options.grad_scale),
    divisors[options.normalization],
  );
}

interface Regression {
  predict(x: Tensor): Tensor;
  loss(x: Tensor, label: Tensor): Tensor;
}

const REGRESSIONS = {
  LinearRegressionOutput: { predict: (x) => x, loss: (x, label) => t.mul(t.square(t.sub(x, label)), 0.5) },
  MAERegressionOutput: { predict: (x) => x, loss: (x, label) => t.abs(t.sub(x, label)) },
  LogisticRegressionOutput: { predict: t.sigmoid, loss: (x, label) => t.sub(t.softplus(x), t.mul(x, label)) },
} satisfies Record<string, Regression>;

export const LOSSES = {
  ...family(REGRESSIONS, (name, regression: Regression) =>
    define({
      ...labelled,
      name,
      options: { grad_scale },
      inferShape: ([data, label], _, [output]) =>
        withLabel(data, label, data?.length === 2 && data[1] === 1 ? [data[0]] : data, output),
      compute: ([x]) => regression.predict(x),
      loss: ([x, label], options) =>
        t.mul(
          t.sum(regression.loss(x, t.reshape(label, x.shape))),
          options.grad_scale / sizeOf(x.shape.slice(1)),
        ),
    }),
  ),

  SoftmaxOutput: define({
    ...labelled,
    name: "SoftmaxOutput",
    aliases: ["Softmax"],
    options: SOFTMAX,
    inferShape: ([data, label], { multi_output, preserve_shape }, [output]) => {
      if (!data) return { inputs: [output], outputs: [] };
      requireRank(data, multi_output ? 2 : 1, Infinity);
      // A label with the data's shape holds probabilities.
      if (label && sameShape(label, data)) return { outputs: [data] };
      const wanted = multi_output
        ? [data[0], product(data.slice(2))]
        : data.slice(0, preserve_shape ? -1 : 1);
      return withLabel(data, label, wanted, output);
    },
    compute: ([x], { multi_output, preserve_shape }) =>
      multi_output || preserve_shape ? t.softmax(x, { axis: multi_output ? 1 : -1 }) : softmaxOfInstances(x),
    loss: softmaxLoss,
  }),

  SVMOutput: define({
    ...labelled,
    name: "SVMOutput",
    options: {
      margin: option.number().or(1),
      regularization_coefficient: option.number().or(1),
      use_linear: flag(false),
    },
    inferShape: ([data, label], _, [output]) => {
      if (data) requireRank(data, 2);
      return withLabel(data, label, data?.slice(0, 1), output);
    },
    compute: ([x]) => x,
    loss: ([x, label], { margin, regularization_coefficient, use_linear }) => {
      const isTarget = targetsOf(t.cast(t.flatten(label), "int32"), x.shape[1]);
      const hinges = t.relu(t.add(t.where(isTarget, t.negative(x), x), margin));
      return t.mul(t.sum(use_linear ? hinges : t.square(hinges)), regularization_coefficient);
    },
  }),

  MakeLoss: define({
    ...free,
    name: "MakeLoss",
    aliases: ["make_loss"],
    inputs: ["data"],
    options: { grad_scale, normalization, valid_thresh: option.number().or(0) },
    inferShape: sameShapes,
    compute: ([x]) => x,
    loss: ([x], options) => {
      const valid = t.maximum(t.sum(t.cast(t.greater(x, options.valid_thresh), x.dtype)), 1);
      return t.div(
        t.mul(t.sum(x), options.grad_scale),
        { null: 1, batch: x.shape[0] ?? 1, valid }[options.normalization],
      );
    },
  }),
};
