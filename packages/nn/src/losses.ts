// Losses besides `crossEntropy`, which is an op. Each averages over all elements unless told otherwise.
import { checkChoice, checkOptions, formatShape, sameShape, ShapeError } from "@weft/core/internal";
import {
  abs,
  add,
  clip,
  divide,
  equal,
  log,
  logSoftmax,
  mean,
  multiply,
  negative,
  type Operand,
  softplus,
  square,
  subtract,
  sum,
  tensor,
  type Tensor,
  where,
} from "@weft/tensor";
import { checkNumber, named } from "./arguments.ts";

/** The options of every loss. */
export interface LossOptions {
  /** What to make of the separate losses: "mean" unless given. */
  readonly reduction?: "mean" | "sum" | "none";
}

/** Broadcasting `[n, 1]` against `[n]` would give a wrong loss in silence, so only a scalar target stretches. */
function loss(
  name: string,
  operands: readonly [Operand | boolean, Operand | boolean],
  { reduction = "mean" }: LossOptions,
  pointwise: (prediction: Tensor, target: Operand) => Tensor,
): Tensor {
  checkChoice(name, "the reduction", reduction, ["mean", "sum", "none"]);
  return named(name, () => {
    // Dividing makes floats of integers, whose differences could wrap, and leaves a number a number.
    const [prediction, target] = [divide(tensor(operands[0]), 1), divide(operands[1], 1)];
    if (target.shape.length > 0 && !sameShape(prediction.shape, target.shape)) {
      const shapes = `${formatShape(prediction.shape)} and ${formatShape(target.shape)}`;
      throw new ShapeError(`${name}: the prediction and the target have the shapes ${shapes}.`, {
        fix: "Reshape one of them, so that they are equal.",
      });
    }
    const losses = pointwise(prediction, target);
    return reduction === "none" ? losses : reduction === "sum" ? sum(losses) : mean(losses);
  });
}

/** The square of each difference, averaged unless `reduction` says otherwise. */
export function meanSquaredError(prediction: Operand, target: Operand, options?: LossOptions): Tensor {
  const given = checkOptions("meanSquaredError", options, ["reduction"]);
  return loss("meanSquaredError", [prediction, target], given, (x, y) => square(subtract(x, y)));
}

/** The magnitude of each difference, averaged unless `reduction` says otherwise. */
export function meanAbsoluteError(prediction: Operand, target: Operand, options?: LossOptions): Tensor {
  const given = checkOptions("meanAbsoluteError", options, ["reduction"]);
  return loss("meanAbsoluteError", [prediction, target], given, (x, y) => abs(subtract(x, y)));
}

/** Half the squared error up to an error of `delta`, which is 1 unless given, and linear beyond it. */
export function huberLoss(
  prediction: Operand,
  target: Operand,
  options?: LossOptions & { readonly delta?: number },
): Tensor {
  const given = checkOptions("huberLoss", options, ["reduction", "delta"]);
  const delta = checkNumber("huberLoss", "delta", given.delta ?? 1, "positive");
  return loss("huberLoss", [prediction, target], given, (x, y) => {
    const error = subtract(x, y);
    const slope = clip(error, -delta, delta);
    return multiply(slope, subtract(error, multiply(slope, 0.5)));
  });
}

/** Of logits, not probabilities, against targets from 0 to 1. `positiveWeight` scales the positive term. */
export function binaryCrossEntropy(
  logits: Operand,
  targets: Operand | boolean,
  options?: LossOptions & { readonly positiveWeight?: Operand },
): Tensor {
  const given = checkOptions("binaryCrossEntropy", options, ["reduction", "positiveWeight"]);
  return loss("binaryCrossEntropy", [logits, targets], given, (x, y) => {
    const positive = multiply(multiply(y, given.positiveWeight ?? 1), softplus(negative(x)));
    return add(positive, multiply(subtract(1, y), softplus(x)));
  });
}

/** The divergence of `softmax(logits)` from target probabilities over the last axis, for each example. */
export function klDivergence(logits: Operand, probabilities: Operand, options?: LossOptions): Tensor {
  const given = checkOptions("klDivergence", options, ["reduction"]);
  return loss("klDivergence", [logits, probabilities], given, (x, p) => {
    // A class with no probability adds nothing, whatever its logit.
    const isAbsent = equal(p, 0);
    const logRatio = subtract(log(where(isAbsent, 1, p)), where(isAbsent, 0, logSoftmax(x)));
    return sum(multiply(p, logRatio), { axis: -1 });
  });
}
