import { ArgumentError, cosineDecay, lookup, type Optimizer, parseCall } from "@weft/sdk";

/**
 * The optimiser that `--optimizer` names, where `{steps}` stands for the run's length. If it has no rate of its
 * own, it warms up to `--lr` and then follows a cosine down.
 */
export function makeOptimizer(
  flags: { readonly optimizer: string; readonly lr?: number },
  steps: number,
  defaultLr: number,
): Optimizer {
  const call = parseCall(flags.optimizer.trim().replaceAll("{steps}", String(steps)));
  const make = lookup<Optimizer>(call, {}, { prefix: "optimizers." });
  if (call.args.length === 0 && !("lr" in call.kwargs)) {
    // A schedule counts updates, of which there are fewer than steps if gradients are accumulated.
    const updates = Math.ceil(steps / (Math.max(1, Number(call.kwargs.accumulate)) || 1));
    return make({
      lr: cosineDecay({ lr: flags.lr ?? defaultLr, steps: updates, warmup: Math.floor(updates / 10) }),
    });
  }
  if (flags.lr === undefined) return make();
  throw new ArgumentError("Both --optimizer and --lr give a learning rate.", { fix: "Leave one out." });
}
