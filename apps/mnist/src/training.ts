import { argmax, crossEntropy, jit, type Optimizer, sum, take, type Tensor } from "@weft/sdk";
import { type Digits, shuffledBatches } from "./digits.ts";
import type { DigitNet } from "./model.ts";

/** A function that takes the training step with some number, and gives its loss. */
export function stepper(
  { model, optimizer }: { model: DigitNet; optimizer: Optimizer },
  { images, labels }: Digits,
  flags: { batchSize: number; seed: number },
): (number: number) => Tensor {
  // Picking the batch, the forward and backward passes and the update compile into one native call.
  const step = jit((batch: Tensor) =>
    optimizer.minimize(() => {
      const logits = model.forward(take(images, batch));
      return crossEntropy(logits, take(labels, batch), { labelSmoothing: 0.1 });
    }, model),
  );

  const batchAt = shuffledBatches(labels.shape[0], flags);
  return (number) => step(batchAt(number));
}

/** The share of the digits that the model reads right. */
export function accuracyOf(model: DigitNet, { images, labels }: Digits): number {
  const countRight = jit((images: Tensor, labels: Tensor) =>
    sum(argmax(model.forward(images), { axis: 1 }) === labels),
  );
  const count = labels.shape[0];
  let right = 0;
  for (let start = 0; start < count; start += 500) {
    const stop = Math.min(start + 500, count);
    right += countRight(images.slice(start, stop), labels.slice(start, stop)).item();
  }
  return right / count;
}
