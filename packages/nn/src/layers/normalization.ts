// Layers that normalise. Each has its features on the last axis.
import { checkOptions, formatShape, ShapeError } from "@weft/core/internal";
import {
  add,
  divide,
  layerNorm,
  maximum,
  mean,
  multiply,
  ones,
  type Operand,
  rsqrt,
  size,
  square,
  stopGradient,
  subtract,
  tensor,
  type Tensor,
  variable,
  type Variable,
  zeros,
} from "@weft/tensor";
import { checkCount, checkFlag, checkLayout, checkNumber, named } from "../arguments.ts";
import { Module } from "../modules/module.ts";
import { buffer } from "../modules/parameters.ts";
import { read } from "../tracked.ts";
import { addBias, makeBias, precisionOf, type PrecisionOptions } from "./weights.ts";

/** The options of a layer that normalises. */
export interface NormLayerOptions extends PrecisionOptions {
  /** Added to the variance: 1e-5 unless given. */
  readonly epsilon?: number;
  /** Whether there is a learnt scale, which starts at 1: true unless given. */
  readonly gain?: boolean;
  /** Whether there is a learnt shift, which starts at 0: true unless given. */
  readonly bias?: boolean;
}

const DEFAULT_EPSILON = 1e-5;

/** The parameters have PyTorch's names, so that its checkpoints load. */
abstract class Norm extends Module {
  /** The gain. */
  weight: Variable | undefined;
  protected readonly features: number;
  protected readonly epsilon: number;

  constructor(layer: string, features: number, options: NormLayerOptions) {
    super();
    this.features = checkCount(layer, "features", features);
    this.epsilon = checkNumber(layer, "epsilon", options.epsilon ?? DEFAULT_EPSILON, "non-negative");
    const dtype = precisionOf(layer, options);
    const hasGain = checkFlag(layer, "gain", options.gain ?? true);
    this.weight = hasGain ? variable(ones([this.features], { dtype })) : undefined;
  }
}

/** Gives each row a mean of 0 and a variance of 1, then scales and shifts it. */
export class LayerNorm extends Norm {
  bias: Variable | undefined;

  constructor(features: number, options?: NormLayerOptions) {
    const given = checkOptions("LayerNorm", options, ["epsilon", "gain", "bias", "dtype"]);
    super("LayerNorm", features, given);
    this.bias = makeBias("LayerNorm", this.features, given);
  }

  forward(x: Operand): Tensor {
    const rows = checkLayout("LayerNorm", x, ["...", this.features]);
    return layerNorm(rows, { gain: read(this, "weight"), bias: read(this, "bias"), epsilon: this.epsilon });
  }
}

/** Divides each row by its root mean square, then scales it by `gain`. */
export function rmsNorm(
  x: Operand,
  options?: { readonly gain?: Operand; readonly epsilon?: number },
): Tensor {
  const { gain, epsilon = DEFAULT_EPSILON } = checkOptions("rmsNorm", options, ["gain", "epsilon"]);
  return named("rmsNorm", () => {
    const rows = divide(tensor(x), 1);
    const scaled = multiply(rows, rsqrt(add(mean(square(rows), { axis: -1, keepDims: true }), epsilon)));
    return gain === undefined ? scaled : multiply(scaled, gain);
  });
}

/** Divides each row by its root mean square, then scales it by a learnt gain. */
export class RMSNorm extends Norm {
  constructor(features: number, options?: Omit<NormLayerOptions, "bias">) {
    super("RMSNorm", features, checkOptions("RMSNorm", options, ["epsilon", "gain", "dtype"]));
  }

  forward(x: Operand): Tensor {
    const rows = checkLayout("RMSNorm", x, ["...", this.features]);
    return rmsNorm(rows, { gain: read(this, "weight"), epsilon: this.epsilon });
  }
}

/** The options of `BatchNorm`. */
export interface BatchNormOptions extends NormLayerOptions {
  /** The share of each batch in the running statistics: 0.1 unless given. */
  readonly momentum?: number;
}

/**
 * Normalises each feature over all other axes: with the batch's statistics while training, and otherwise with
 * running means of those.
 */
export class BatchNorm extends Norm {
  bias: Variable | undefined;
  readonly runningMean: Variable;
  readonly runningVariance: Variable;
  readonly #momentum: number;

  constructor(features: number, options?: BatchNormOptions) {
    const given = checkOptions("BatchNorm", options, ["momentum", "epsilon", "gain", "bias", "dtype"]);
    super("BatchNorm", features, given);
    const dtype = precisionOf("BatchNorm", given);
    this.bias = makeBias("BatchNorm", this.features, given);
    this.runningMean = buffer(zeros([this.features], { dtype }));
    this.runningVariance = buffer(ones([this.features], { dtype }));
    this.#momentum = checkNumber("BatchNorm", "momentum", given.momentum ?? 0.1, "fraction");
  }

  forward(x: Operand): Tensor {
    const batch = checkLayout("BatchNorm", x, ["...", "batch", this.features]);
    const { centred, variance } = this.training
      ? this.#observe(batch)
      : { centred: subtract(batch, this.runningMean), variance: this.runningVariance };
    const scale = multiply(rsqrt(add(variance, this.epsilon)), read(this, "weight") ?? 1);
    return addBias(multiply(centred, scale), read(this, "bias"));
  }

  #observe(batch: Tensor): { centred: Tensor; variance: Tensor } {
    const examples = size(batch);
    if (typeof examples === "number" && examples <= this.features) {
      throw new ShapeError(`BatchNorm: a batch of the shape ${formatShape(batch.shape)} has no variance.`, {
        fix: "Train on two or more examples at a time, or call eval() on the model first.",
      });
    }
    const axis = [...batch.shape.keys()].slice(0, -1);
    const average = mean(batch, { axis });
    const centred = subtract(batch, average);
    const variance = mean(square(centred), { axis });
    const count = divide(examples, this.features);
    this.#track(this.runningMean, average);
    this.#track(this.runningVariance, multiply(variance, divide(count, maximum(subtract(count, 1), 1))));
    return { centred, variance };
  }

  #track(running: Variable, latest: Tensor): void {
    running.assign(
      add(multiply(running, 1 - this.#momentum), multiply(stopGradient(latest), this.#momentum)),
    );
  }
}
