// The workloads that are straight-line code. Those of the same name in ../workloads say what each is.
import * as tf from "@tensorflow/tfjs";
import { tabulated } from "../workloads/draws.ts";
import { gelu, inSequence, type Layer, layerNorm, Model, oneHotRows } from "./layers.ts";
import type { Workload } from "./workload.ts";

export function matmul(): Workload {
  const model = new Model();
  const inputs = [model.uniform([1024, 1024]), model.uniform([1024, 1024])];
  return { inputs, step: (left, right) => tf.matMul(left, right) };
}

export function mlp(): Workload {
  const model = new Model();
  const layers = [model.dense(784, 512, "relu"), model.dense(512, 256, "relu"), model.dense(256, 10)];
  const inputs = [model.uniform([128, 784]), model.labels([128], 10)];
  return { inputs, step: model.trainer(inSequence(layers)) };
}

export function cnn(): Workload {
  const model = new Model();
  const layers: Layer[] = [
    model.convolution(1, 32),
    model.convolution(32, 64),
    (x) => tf.reshape(x, [x.shape[0], -1]),
    model.dense(7 * 7 * 64, 128, "relu"),
    model.dense(128, 10),
  ];
  const inputs = [model.uniform([64, 28, 28, 1]), model.labels([64], 10)];
  return { inputs, step: model.trainer(inSequence(layers)) };
}

const [VOCABULARY, BATCH, CONTEXT, WIDTH, HEADS] = [65, 16, 64, 128, 4];

/** It works on one row for each token, which keeps every linear layer a plain matrix product. */
function transformerBlock(model: Model, mask: tf.Tensor): Layer {
  const project = inSequence([model.layerNorm(WIDTH), model.dense(WIDTH, 3 * WIDTH)]);
  const merge = model.dense(WIDTH, WIDTH);
  const feedForward = inSequence([
    model.layerNorm(WIDTH),
    model.dense(WIDTH, 4 * WIDTH),
    gelu,
    model.dense(4 * WIDTH, WIDTH),
  ]);
  return (rows) => {
    const heads = tf.reshape(project(rows), [BATCH, CONTEXT, 3, HEADS, WIDTH / HEADS]);
    const [query, key, value] = tf.unstack(tf.transpose(heads, [2, 0, 3, 1, 4]));
    const scores = tf.mul(tf.matMul(query, key, false, true), 1 / Math.sqrt(WIDTH / HEADS));
    const mixed = tf.transpose(tf.matMul(tf.softmax(tf.add(scores, mask)), value), [0, 2, 1, 3]);
    const attended = tf.add(rows, merge(tf.reshape(mixed, rows.shape)));
    return tf.add(attended, feedForward(attended));
  };
}

export function gpt(): Workload {
  const model = new Model();
  const table = model.parameter(model.uniform([VOCABULARY, WIDTH], 0.1));
  const positions = model.parameter(model.uniform([CONTEXT, WIDTH], 0.1));
  const square = [CONTEXT, CONTEXT];
  const mask = tf.tensor(
    tabulated(square, (at) => (at % CONTEXT > Math.floor(at / CONTEXT) ? -1e9 : 0)),
    square,
  );
  // A product, because the wasm backend has no kernel for the gradient of `gather`.
  const embed: Layer = (tokens) => {
    const embedded = tf.reshape(tf.matMul(oneHotRows(tokens, VOCABULARY), table), [BATCH, CONTEXT, WIDTH]);
    return tf.reshape(tf.add(embedded, positions), [-1, WIDTH]);
  };
  const blocks = Array.from({ length: 4 }, () => transformerBlock(model, mask));
  const layers = [embed, ...blocks, model.layerNorm(WIDTH), model.dense(WIDTH, VOCABULARY)];
  const batch = (): tf.Tensor => model.labels([BATCH, CONTEXT], VOCABULARY);
  return { inputs: [batch(), batch()], step: model.trainer(inSequence(layers)) };
}

const HIDDEN = 128;

function lstmLoss(weight: tf.Tensor, bias: tf.Tensor, sequence: readonly tf.Tensor[]): tf.Tensor {
  let hidden = tf.zeros([sequence[0].shape[0], HIDDEN]);
  let cell = hidden;
  for (const x of sequence) {
    const gates = tf.fused.matMul({ a: tf.concat([x, hidden], 1), b: weight, bias });
    const [write, forget, candidate, output] = tf.split(gates, 4, 1);
    cell = tf.add(tf.mul(tf.sigmoid(forget), cell), tf.mul(tf.sigmoid(write), tf.tanh(candidate)));
    hidden = tf.mul(tf.sigmoid(output), tf.tanh(cell));
  }
  return tf.mean(tf.square(hidden));
}

export function lstm(): Workload {
  const model = new Model();
  return {
    inputs: [model.weights([64 + HIDDEN, 4 * HIDDEN]), tf.zeros([4 * HIDDEN]), model.uniform([64, 32, 64])],
    step(weight, bias, sequence) {
      const rows = tf.unstack(sequence);
      return tf.valueAndGrads((weight, bias) => lstmLoss(weight, bias, rows))([weight, bias]).grads[0];
    },
  };
}

export function norm(): Workload {
  const model = new Model();
  const inputs = [model.uniform([2048, 1024]), model.uniform([1024]), model.uniform([1024])];
  return { inputs, step: (x, gain, bias) => tf.softmax(gelu(layerNorm(x, gain, bias))) };
}

export function call(): Workload {
  const [one, two] = [tf.scalar(1), tf.scalar(2)];
  return { inputs: [tf.range(0, 8)], step: (x) => tf.add(tf.mul(x, two), one) };
}
