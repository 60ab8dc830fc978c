import { add, divide, multiply, type Operand, pow, sqrt, square, subtract, type Tensor } from "@weft/tensor";
import { checkNumber } from "../arguments.ts";
import type { Gradients } from "./gradients.ts";
import { asNumber, Optimizer, type OptimizerOptions, stateOf, type Update } from "./optimizer.ts";

/** The settings of `adam` and `adamw`, which each group of parameters may override. */
export interface AdamSettings {
  /** How slowly the mean of the gradient moves: 0.9 unless given. */
  readonly beta1: number;
  /** How slowly the mean of its square moves: 0.999 unless given. */
  readonly beta2: number;
  /** 1e-8 unless given. */
  readonly epsilon: number;
  /** 0 for `adam` and 0.01 for `adamw`, unless given. */
  readonly weightDecay: number;
}

const DEFAULTS = { beta1: 0.9, beta2: 0.999, epsilon: 1e-8 };

class Adam extends Optimizer<AdamSettings> {
  protected override checkSettings({ beta1, beta2, epsilon, weightDecay }: AdamSettings): void {
    checkNumber(this.kind, "beta1", beta1, "below-one");
    checkNumber(this.kind, "beta2", beta2, "below-one");
    checkNumber(this.kind, "epsilon", epsilon, "non-negative");
    checkNumber(this.kind, "weightDecay", weightDecay, "non-negative");
  }

  protected update(grads: Gradients, settings: Update<AdamSettings>): void {
    const { lr, step, beta1, beta2, weightDecay } = settings;
    // Both bias corrections move into two scalars, which leaves each element one root and one division.
    const correctionsAt = (count: Operand): { stepSize: Tensor; epsilon: Tensor } => {
      const root = sqrt(subtract(1, pow(beta2, count)));
      const stepSize = multiply(lr, divide(root, subtract(1, pow(beta1, count))));
      return { stepSize, epsilon: multiply(root, settings.epsilon) };
    };
    const shared = correctionsAt(step);
    const isDecoupled = this.kind === "adamw";
    const shrink = isDecoupled && weightDecay !== 0 ? subtract(1, multiply(lr, weightDecay)) : undefined;

    for (const [parameter, given] of grads) {
      const grad = isDecoupled || weightDecay === 0 ? given : add(given, multiply(parameter, weightDecay));
      const [mean, meanSquare] = [this.state(parameter, "mean"), this.state(parameter, "meanSquare")];
      const ownCount = stateOf(this).countLateUpdate(parameter);
      const { stepSize, epsilon } = ownCount === undefined ? shared : correctionsAt(asNumber(ownCount));
      mean.assign(movingAverage(mean, grad, beta1));
      meanSquare.assign(movingAverage(meanSquare, square(grad), beta2));
      const change = divide(multiply(mean, stepSize), add(sqrt(meanSquare), epsilon));
      parameter.assign(subtract(shrink === undefined ? parameter : multiply(parameter, shrink), change));
    }
  }
}

function movingAverage(average: Operand, latest: Operand, beta: number): Tensor {
  return add(multiply(average, beta), multiply(latest, 1 - beta));
}

/** Adam. A `weightDecay` adds that multiple of each parameter to its gradient. */
export function adam(options: OptimizerOptions<AdamSettings>): Optimizer<AdamSettings> {
  return new Adam(options, { ...DEFAULTS, weightDecay: 0 }, "adam");
}

/** Adam that also shrinks each parameter by `lr * weightDecay`, where `weightDecay` is 0.01 unless given. */
export function adamw(options: OptimizerOptions<AdamSettings>): Optimizer<AdamSettings> {
  return new Adam(options, { ...DEFAULTS, weightDecay: 0.01 }, "adamw");
}
