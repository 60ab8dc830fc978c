import { Conv2d, Linear, maxPool2d, relu, reshape, Sequential } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";
import { trainingCall } from "./training.ts";

/** A training step of two convolutions and two linear layers, on 64 images of 28×28. */
export function prepare(): Call {
  const source = new Source();
  const init = source.weights;
  const model = new Sequential([
    new Conv2d(1, 32, { size: 3, padding: "same", init }),
    (x) => maxPool2d(relu(x), { size: 2 }),
    new Conv2d(32, 64, { size: 3, padding: "same", init }),
    (x) => maxPool2d(relu(x), { size: 2 }),
    (x) => reshape(x, [x.shape[0], -1]),
    new Linear(7 * 7 * 64, 128, { init }),
    relu,
    new Linear(128, 10, { init }),
  ]);
  return trainingCall(model, source.uniform([64, 28, 28, 1]), source.labels([64], 10));
}
