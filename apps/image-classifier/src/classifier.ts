// The model, its compiled training step and its test.
import { formatShape, ShapeError } from "@weft/core";
import { lookup } from "@weft/registry";
import {
  argmax,
  crossEntropy,
  type Dataset,
  jit,
  type Optimizer,
  type Sequential,
  sum,
  type Tensor,
} from "@weft/sdk";
import type { Batch } from "./images.ts";

export class Classifier {
  readonly model: Sequential;
  readonly optimizer: Optimizer;
  readonly #classes: number;

  constructor(layers: string, classes: number, optimizer: Optimizer) {
    const args = [layers.replaceAll("{classes}", String(classes))];
    this.model = lookup<Sequential>({ name: "layers.sequential", args, kwargs: {} })();
    this.optimizer = optimizer;
    this.#classes = classes;
  }

  /** Learns from a batch, and gives its loss. */
  readonly step = jit(({ image, label }: Batch) =>
    this.optimizer.minimize(() => crossEntropy(this.#logits(image), label), this.model),
  );

  readonly #countRight = jit(({ image, label }: Batch) =>
    sum(argmax(this.#logits(image), { axis: 1 }) === label),
  );

  /** The share of the images that it gets right, if there are any. */
  async accuracyOn(batches: Dataset<Batch>): Promise<number | null> {
    let [right, count] = [0, 0];
    this.model.eval();
    // With a seed of its own, a test leaves the training's random stream alone.
    for await (const batch of batches.iterator({ seed: 0 })) {
      right += this.#countRight(batch).item();
      count += batch.label.shape[0];
    }
    this.model.train();
    return count === 0 ? null : right / count;
  }

  #logits(images: Tensor): Tensor {
    const logits = this.model.forward(images);
    if (logits.shape.length === 2 && logits.shape[1] === this.#classes) return logits;
    throw new ShapeError(
      `The model gives ${formatShape(logits.shape)} for ${formatShape(images.shape)}, but there are ${this.#classes} classes.`,
      { fix: "End it with flatten or global_avg_pool, and then linear(..., {classes})." },
    );
  }
}
