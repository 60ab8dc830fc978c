// The parts that the jax-js networks are made of, and their training step.
import { blockUntilReady, jit, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";
import type { AsyncCall } from "../timing.ts";
import { arrayOf, readLater, Source } from "./arrays.ts";

/** It consumes `x`, and only borrows the parameters. */
export type Layer = (x: np.Array, parameters: readonly np.Array[]) => np.Array;

const ADAM = { rate: 1e-3, first: 0.9, second: 0.999, epsilon: 1e-8 };

export class Model extends Source {
  readonly #initial: np.Array[] = [];

  /** Adds a parameter, and gives the way to get it from a step's list of them. */
  parameter(initial: np.Array): (parameters: readonly np.Array[]) => np.Array {
    const position = this.#initial.push(initial) - 1;
    return (parameters) => parameters[position].ref;
  }

  dense(inputs: number, outputs: number): Layer {
    const weight = this.parameter(this.weights([inputs, outputs]));
    const bias = this.parameter(filled(outputs, 0));
    return (x, parameters) => np.matmul(x, weight(parameters)).add(bias(parameters));
  }

  /** A 3×3 convolution, a ReLU and a 2×2 pooling. A product of patches is many times faster than `lax.conv`. */
  convolution(inputs: number, outputs: number): Layer {
    const project = this.dense(9 * inputs, outputs);
    return (image, parameters) => {
      const [count, height, width] = image.shape;
      const framed = np.pad(image, [
        [0, 0],
        [1, 1],
        [1, 1],
        [0, 0],
      ]);
      const taps = Array.from({ length: 9 }, (_, tap) => {
        const [top, left] = [Math.floor(tap / 3), tap % 3];
        return (tap < 8 ? framed.ref : framed).slice([], [top, top + height], [left, left + width]);
      });
      const features = nn.relu(project(np.concatenate(taps, 3).reshape([-1, 9 * inputs]), parameters));
      return features.reshape([count, height / 2, 2, width / 2, 2, outputs]).max([2, 4]);
    };
  }

  layerNorm(width: number): Layer {
    const [gain, bias] = [1, 0].map((value) => this.parameter(filled(width, value)));
    return (x, parameters) => layerNorm(x, gain(parameters), bias(parameters));
  }

  /** One Adam step of a classifier, which gives the loss. */
  trainer(logitsOf: Layer, x: np.Array, labels: np.Array): AsyncCall {
    const step = jit((state: np.Array[][], rate: np.Array, x: np.Array, labels: np.Array) => {
      const [loss, gradients] = valueAndGrad((parameters: np.Array[]) => {
        const logits = logitsOf(x, parameters);
        tree.dispose(parameters);
        return crossEntropy(logits, labels);
      })(state.map(([parameter]) => parameter.ref));
      const next = state.map(([parameter, mean, power], at) => {
        const gradient = gradients[at];
        const newMean = mean.mul(ADAM.first).add(gradient.ref.mul(1 - ADAM.first));
        const newPower = power.mul(ADAM.second).add(np.square(gradient).mul(1 - ADAM.second));
        const change = newMean.ref.mul(rate.ref).div(np.sqrt(newPower.ref).add(ADAM.epsilon));
        return [parameter.sub(change), newMean, newPower];
      });
      rate.dispose();
      return { next, loss };
    });
    const zerosLike = ({ size, shape }: np.Array): np.Array => arrayOf(new Float32Array(size), shape);
    let state = this.#initial.map((initial) => [initial, zerosLike(initial), zerosLike(initial)]);
    let steps = 0;
    return async () => {
      steps++;
      const rate = (ADAM.rate * Math.sqrt(1 - ADAM.second ** steps)) / (1 - ADAM.first ** steps);
      const { next, loss } = step(state, arrayOf(Float32Array.of(rate), []), x.ref, labels.ref);
      // It computes only what is asked for, and the loss does not need the update.
      state = await blockUntilReady(next);
      return readLater(loss);
    };
  }
}

export function inSequence(layers: readonly Layer[]): Layer {
  return (x, parameters) => layers.reduce((hidden, layer) => layer(hidden, parameters), x);
}

export function filled(length: number, value: number): np.Array {
  return arrayOf(new Float32Array(length).fill(value), [length]);
}

export function layerNorm(x: np.Array, gain: np.Array, bias: np.Array): np.Array {
  return nn.standardize(x, -1, { epsilon: 1e-5 }).mul(gain).add(bias);
}

export const relu = (x: np.Array): np.Array => nn.relu(x);
export const gelu = (x: np.Array): np.Array => nn.gelu(x, { approximate: true });

function crossEntropy(logits: np.Array, labels: np.Array): np.Array {
  const [count, classes] = logits.shape;
  const picked = nn.oneHot(labels.reshape([count]), classes).mul(nn.logSoftmax(logits, -1));
  return picked.sum().div(-count);
}
