import { argmax, crossEntropy, jit, type Optimizer, permutation, sum, take, type Tensor } from "@weft/sdk";
import type { Digits } from "./digits.ts";
import type { DigitNet } from "./model.ts";

export interface Settings {
  readonly epochs: number;
  readonly batchSize: number;
}

/** Trains the model, and yields after each step. */
export function* train(
  model: DigitNet,
  { images, labels }: Digits,
  { epochs, batchSize }: Settings,
  optimizerFor: (steps: number) => Optimizer,
): Generator<{ loss: number; done: number }> {
  const count = labels.shape[0];
  const steps = epochs * Math.floor(count / batchSize);
  const optimizer = optimizerFor(steps);

  // Picking the batch, the forward and backward passes and the update compile into one native call.
  const step = jit((batch: Tensor) =>
    optimizer.minimize(() => {
      const logits = model.forward(take(images, batch));
      return crossEntropy(logits, take(labels, batch), { labelSmoothing: 0.1 });
    }, model),
  );

  let taken = 0;
  for (let epoch = 0; epoch < epochs; epoch++) {
    const order = permutation(count);
    for (let start = 0; start + batchSize <= count; start += batchSize) {
      const loss = step(order.slice(start, start + batchSize));
      yield { loss: loss.item(), done: ++taken / steps };
    }
  }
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
