import { Linear, relu, Sequential } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";
import { trainingCall } from "./training.ts";

export function perceptron(source: Source, widths: readonly number[]): Sequential {
  const layers = widths.slice(1).map((width, at) => new Linear(widths[at], width, { init: source.weights }));
  return new Sequential(layers.flatMap((layer, at) => (at === 0 ? [layer] : [relu, layer])));
}

/** A training step of a perceptron. */
export function prepare(batch = 128, widths = [784, 512, 256, 10]): Call {
  const source = new Source();
  const model = perceptron(source, widths);
  return trainingCall(
    model,
    source.uniform([batch, widths[0]]),
    source.labels([batch], widths[widths.length - 1]),
  );
}
