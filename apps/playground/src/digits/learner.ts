// The digit model and its optimiser. Every read is awaited, so the same code serves both backends.
import { DigitNet } from "@weft/mnist/model";
import {
  adam,
  argmax,
  cosineDecay,
  crossEntropy,
  jit,
  permutation,
  setSeed,
  softmax,
  type Tensor,
  tensor,
} from "@weft/sdk";
import type { Digits } from "./download.ts";
import type { Plan } from "./messages.ts";
import { PIXELS, SIDE } from "./sets.ts";

export interface Learner {
  /** Takes the step with some number, and gives its loss. */
  step(number: number): Tensor;
  /** The digit that the model sees in each image. */
  read(images: Uint8Array): Promise<number[]>;
  /** The chance of each digit, for one image. */
  probabilities(image: Uint8Array): Promise<number[]>;
}

/** Call it on a synchronous backend. The seed is fixed, so runs on different backends can be compared. */
export function makeLearner(digits: Digits, { batchSize, steps }: Plan): Learner {
  setSeed(0);
  const model = new DigitNet();
  const optimizer = adam({ lr: cosineDecay({ lr: 0.004, steps, warmup: Math.floor(steps / 10) }) });
  const count = digits.labels.length;
  const epochs = Array.from({ length: Math.ceil((steps * batchSize) / count) }, () => permutation(count));
  const order = epochs.flatMap((epoch) => epoch.toArray() as number[]);

  const update = jit((images: Tensor, labels: Tensor) =>
    optimizer.minimize(() => crossEntropy(model.forward(images), labels), model),
  );
  const guess = jit((images: Tensor) => argmax(model.forward(images), { axis: 1 }));
  const weigh = jit((images: Tensor) => softmax(model.forward(images)));

  return {
    step(number) {
      const picked = order.slice(number * batchSize, (number + 1) * batchSize);
      const images = new Uint8Array(batchSize * PIXELS);
      picked.forEach((at, row) =>
        images.set(digits.images.subarray(at * PIXELS, (at + 1) * PIXELS), row * PIXELS),
      );
      return update(stacked(images), tensor(Int32Array.from(picked, (at) => digits.labels[at])));
    },
    read: async (images) => [...(await guess(stacked(images)).data())],
    probabilities: async (image) => [...(await weigh(stacked(image)).data())],
  };
}

function stacked(images: Uint8Array): Tensor {
  return tensor(images, { shape: [images.length / PIXELS, SIDE, SIDE] });
}
