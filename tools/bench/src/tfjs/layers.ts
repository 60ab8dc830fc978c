// The parts that the TensorFlow.js workloads are made of. They use the fused ops where there is one.
import * as tf from "@tensorflow/tfjs";
import { Draws } from "../workloads/draws.ts";

export type Layer = (x: tf.Tensor) => tf.Tensor;

/** Draws a workload's inputs, and keeps the list of its parameters. */
export class Model {
  readonly variables: tf.Variable[] = [];
  readonly #draws = new Draws();

  uniform(shape: number[], bound?: number): tf.Tensor {
    return tf.tensor(this.#draws.uniform(shape, bound), shape);
  }

  labels(shape: number[], classes: number): tf.Tensor {
    return tf.tensor(this.#draws.labels(shape, classes), shape, "int32");
  }

  weights(shape: number[]): tf.Tensor {
    return tf.tensor(this.#draws.weights(shape), shape);
  }

  parameter(initial: tf.Tensor): tf.Variable {
    const made = tf.variable(initial);
    initial.dispose();
    this.variables.push(made);
    return made;
  }

  dense(inputs: number, outputs: number, activation?: "relu"): Layer {
    const [b, bias] = [this.parameter(this.weights([inputs, outputs])), this.parameter(tf.zeros([outputs]))];
    return (a) => tf.fused.matMul({ a, b, bias, activation });
  }

  /** A 3×3 convolution, a ReLU and a 2×2 pooling. */
  convolution(inputs: number, outputs: number): Layer {
    const filter = this.parameter(this.weights([3, 3, inputs, outputs])) as tf.Tensor as tf.Tensor4D;
    const bias = this.parameter(tf.zeros([outputs]));
    return (image) => {
      const x = image as tf.Tensor4D;
      const features = tf.fused.conv2d({ x, filter, bias, strides: 1, pad: "same", activation: "relu" });
      return tf.maxPool(features, 2, 2, "valid");
    };
  }

  layerNorm(width: number): Layer {
    const [gain, bias] = [this.parameter(tf.ones([width])), this.parameter(tf.zeros([width]))];
    return (x) => layerNorm(x, gain, bias);
  }

  /** One Adam step of a classifier, which gives the loss. */
  trainer(logitsOf: Layer): (x: tf.Tensor, labels: tf.Tensor) => tf.Tensor {
    const optimizer = tf.train.adam(1e-3, 0.9, 0.999, 1e-8);
    return (x, labels) =>
      optimizer.minimize(() => crossEntropy(logitsOf(x), labels), true, this.variables) as tf.Scalar;
  }
}

export function inSequence(layers: readonly Layer[]): Layer {
  return (x) => layers.reduce((hidden, layer) => layer(hidden), x);
}

/** The wasm backend's `oneHot` is right only for int32. */
export function oneHotRows(labels: tf.Tensor, classes: number): tf.Tensor {
  return tf.cast(tf.oneHot(tf.reshape(labels, [-1]), classes), "float32");
}

function crossEntropy(logits: tf.Tensor, labels: tf.Tensor): tf.Scalar {
  return tf.losses.softmaxCrossEntropy(oneHotRows(labels, logits.shape[1] as number), logits);
}

export function layerNorm(x: tf.Tensor, gain: tf.Tensor, bias: tf.Tensor): tf.Tensor {
  const deviation = tf.sub(x, tf.mean(x, -1, true));
  const scale = tf.rsqrt(tf.add(tf.mean(tf.square(deviation), -1, true), 1e-5));
  return tf.add(tf.mul(tf.mul(deviation, scale), gain), bias);
}

/** The tanh approximation. */
export function gelu(x: tf.Tensor): tf.Tensor {
  const slope = Math.sqrt(2 / Math.PI);
  const inner = tf.mul(x, tf.add(tf.mul(tf.square(x), 0.044715 * slope), slope));
  return tf.mul(tf.mul(x, 0.5), tf.add(tf.tanh(inner), 1));
}
