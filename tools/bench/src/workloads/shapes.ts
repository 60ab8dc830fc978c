// Small models at shapes that the main workloads lack.
import { Conv2d, jit, relu, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";
import { perceptron, prepare as training } from "./mlp.ts";

export const oddTraining = (): Call => training(77, [301, 257, 131, 7]);

export function batchOfOne(): Call {
  const source = new Source();
  const model = perceptron(source, [1024, 1024, 1024, 1000]);
  const [predict, x] = [jit((x: Tensor) => model.forward(x)), source.uniform([1, 1024])];
  return () => predict(x);
}

export const stridedConvolution = (): Call => convolution(64, { stride: 2 });
export const depthwiseConvolution = (): Call => convolution(128, { groups: 128 });

function convolution(features: number, options: { stride?: number; groups?: number }): Call {
  const source = new Source();
  const x = source.uniform([8, 56, 56, features]);
  const layer = new Conv2d(features, 128, { size: 3, padding: 1, init: source.weights, ...options });
  const apply = jit((x: Tensor) => relu(layer.forward(x)));
  return () => apply(x);
}
