import { Linear, relu, Sequential } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";
import { trainingCall } from "./training.ts";

/** A training step of a 784-512-256-10 perceptron, on a batch of 128. */
export function prepare(): Call {
  const source = new Source();
  const init = source.weights;
  const model = new Sequential([
    new Linear(784, 512, { init }),
    relu,
    new Linear(512, 256, { init }),
    relu,
    new Linear(256, 10, { init }),
  ]);
  return trainingCall(model, source.uniform([128, 784]), source.labels([128], 10));
}
