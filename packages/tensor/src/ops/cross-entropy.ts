import { ArgumentError, isFloat } from "@weft/core";
import { isTensor, type Tensor } from "../runtime/index.ts";
import { checkRank, readChoice, readInteger, readNumber, readOptions } from "./arguments.ts";
import { logSoftmax } from "./activations.ts";
import { shapesAgree } from "./agreement.ts";
import { toIndices } from "./indices.ts";
import { mismatch, op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensor } from "./promotion.ts";
import { average } from "./reductions.ts";

/** The options of `crossEntropy`. */
export interface CrossEntropyOptions {
  /** How the examples' losses are combined: "mean" unless given. */
  readonly reduction?: "mean" | "sum" | "none";
  /** The share of each label that is spread evenly over all classes. */
  readonly labelSmoothing?: number;
  /** A label whose examples, such as padding, count for nothing. */
  readonly ignoreIndex?: number;
}

/** Reads only the labelled logit of each row, so the log-probabilities are never stored. */
function lossOfClasses(logits: Tensor, classes: Tensor): Tensor {
  const axis = classes.shape.length;
  const peak = p.stopGradient(p.reduce(logits, "max", [axis]));
  const weights = p.exp(p.sub(logits, p.reshape(peak, [...peak.shape, 1])));
  return p.add(p.log(p.reduce(weights, "sum", [axis])), p.sub(peak, p.gather(logits, classes, axis, axis)));
}

function lossOfDistributions(logits: Tensor, probabilities: Tensor): Tensor {
  const logs = logSoftmax(logits);
  // A class that is masked out and has no probability adds nothing, not 0 * Infinity.
  const finite = p.select(p.and(p.eq(probabilities, 0), p.eq(logs, -Infinity)), 0, logs);
  return p.neg(p.reduce(p.mul(probabilities, finite), "sum", [logits.shape.length - 1]));
}

/**
 * The softmax cross-entropy of logits `[..., classes]`, averaged over the examples. The labels are class
 * numbers `[...]`, or probabilities of the logits' shape. A class number out of range is an error.
 */
export const crossEntropy = op(
  "crossEntropy",
  (logits: TensorLike, labels: TensorLike, options?: CrossEntropyOptions): Tensor => {
    const given = readOptions(options, ["reduction", "labelSmoothing", "ignoreIndex"]);
    const reduction = readChoice("the reduction", given.reduction ?? "mean", ["mean", "sum", "none"]);
    const smoothing = readNumber("labelSmoothing", given.labelSmoothing ?? 0);
    if (!(smoothing >= 0 && smoothing <= 1)) {
      throw opError(ArgumentError, `labelSmoothing cannot be ${smoothing}.`, "Give a number from 0 to 1.");
    }
    const scores = toFloat(logits);
    checkRank("the logits", scores, 1, Infinity, "[..., classes]");
    const { dtype, shape } = isTensor(labels) ? labels : toTensor(labels);
    let losses: Tensor;
    let counted: Tensor | undefined;
    if (shapesAgree(shape, scores.shape.slice(0, -1))) {
      const classes = toIndices(labels);
      if (given.ignoreIndex !== undefined)
        counted = p.not(p.eq(classes, readInteger("ignoreIndex", given.ignoreIndex)));
      losses = lossOfClasses(scores, counted ? p.select(counted, classes, 0) : classes);
    } else if (shapesAgree(shape, scores.shape) && given.ignoreIndex === undefined && isFloat(dtype)) {
      losses = lossOfDistributions(scores, toTensor(labels, scores.dtype));
    } else {
      throw mismatch(
        scores.shape,
        shape,
        "of the logits and the labels do not fit",
        "Give one class number for each row of logits, or float probabilities of the logits' shape.",
      );
    }
    if (smoothing > 0) {
      const spread = average(logSoftmax(scores), [scores.shape.length - 1], false);
      losses = p.sub(p.mul(losses, 1 - smoothing), p.mul(spread, smoothing));
    }
    if (counted) losses = p.select(counted, losses, 0);
    const axes = [...losses.shape.keys()];
    if (reduction !== "mean") return p.reduce(losses, "sum", reduction === "sum" ? axes : []);
    if (!counted) return average(losses, axes, false);
    return p.div(
      p.reduce(losses, "sum", axes),
      p.max(p.reduce(p.cast(counted, losses.dtype), "sum", axes), 1),
    );
  },
);
