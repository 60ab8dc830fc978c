import { ArgumentError } from "@weft/core";
import { add, multiply, subtract } from "@weft/tensor";
import { checkFlag, checkNumber } from "../arguments.ts";
import type { Gradients } from "./gradients.ts";
import { Optimizer, type OptimizerOptions, type Update } from "./optimizer.ts";

/** The settings of `sgd`, which each group of parameters may override. */
export interface SgdSettings {
  /** The share of the velocity that each step keeps: 0 unless given. */
  readonly momentum: number;
  /** Whether to step as if the momentum had been applied already. */
  readonly nesterov: boolean;
  /** Adds this multiple of each parameter to its gradient. */
  readonly weightDecay: number;
}

class Sgd extends Optimizer<SgdSettings> {
  protected override checkSettings({ momentum, nesterov, weightDecay }: SgdSettings): void {
    checkNumber("sgd", "momentum", momentum, "below-one");
    checkNumber("sgd", "weightDecay", weightDecay, "non-negative");
    if (checkFlag("sgd", "nesterov", nesterov) && momentum === 0) {
      throw new ArgumentError("sgd: nesterov needs a momentum.", { fix: "Add one, such as momentum: 0.9." });
    }
  }

  protected update(grads: Gradients, { lr, momentum, nesterov, weightDecay }: Update<SgdSettings>): void {
    for (const [parameter, grad] of grads) {
      let direction = weightDecay === 0 ? grad : add(grad, multiply(parameter, weightDecay));
      if (momentum !== 0) {
        const velocity = this.state(parameter, "velocity");
        const next = add(multiply(velocity, momentum), direction);
        velocity.assign(next);
        direction = nesterov ? add(direction, multiply(next, momentum)) : next;
      }
      parameter.assign(subtract(parameter, multiply(direction, lr)));
    }
  }
}

/** Stochastic gradient descent, with momentum if asked. */
export function sgd(options: OptimizerOptions<SgdSettings>): Optimizer<SgdSettings> {
  return new Sgd(options, { momentum: 0, nesterov: false, weightDecay: 0 }, "sgd");
}
