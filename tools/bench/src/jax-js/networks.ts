// The workloads that are straight-line code. Those of the same name in ../workloads say what each is.
import { blockUntilReady, jit, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";
import type { Call } from "../timing.ts";
import { tabulated } from "../workloads/draws.ts";
import { arrayOf, type Read, readLater, readNow, Source, type Workload } from "./arrays.ts";
import { filled, gelu, inSequence, type Layer, layerNorm, Model, relu } from "./layers.ts";

function compiled(read: Read, inputs: np.Array[], compute: (...inputs: np.Array[]) => np.Array): Call {
  const run = jit(compute);
  return (() => read(run(...inputs.map((input) => input.ref)))) as Call;
}

export const matmul: Workload = (read) => {
  const source = new Source();
  const inputs = [source.uniform([1024, 1024]), source.uniform([1024, 1024])];
  return compiled(read, inputs, (left, right) => np.matmul(left, right));
};

export const mlp: Workload = () => {
  const model = new Model();
  const layers = [model.dense(784, 512), relu, model.dense(512, 256), relu, model.dense(256, 10)];
  return model.trainer(inSequence(layers), model.uniform([128, 784]), model.labels([128], 10));
};

export const cnn: Workload = () => {
  const model = new Model();
  const layers: Layer[] = [
    model.convolution(1, 32),
    model.convolution(32, 64),
    (x) => x.reshape([x.shape[0], -1]),
    model.dense(7 * 7 * 64, 128),
    relu,
    model.dense(128, 10),
  ];
  return model.trainer(inSequence(layers), model.uniform([64, 28, 28, 1]), model.labels([64], 10));
};

const [VOCABULARY, BATCH, CONTEXT, WIDTH, HEADS] = [65, 16, 64, 128, 4];

function attend(packed: np.Array): np.Array {
  const [query, key, value] = np.split(packed, 3, 1).map((part) => part.reshape([BATCH, CONTEXT, HEADS, -1]));
  return nn.dotProductAttention(query, key, value, { isCausal: true }).reshape([-1, WIDTH]);
}

function residual(layers: readonly Layer[]): Layer {
  const inner = inSequence(layers);
  return (x, parameters) => inner(x.ref, parameters).add(x);
}

/** It works on one row for each token, which keeps every linear layer a plain matrix product. */
export const gpt: Workload = () => {
  const model = new Model();
  const [table, positions] = [VOCABULARY, CONTEXT].map((rows) =>
    model.parameter(model.uniform([rows, WIDTH], 0.1)),
  );
  const layers: Layer[] = [
    (tokens, parameters) =>
      np.take(table(parameters), tokens, 0).add(positions(parameters)).reshape([-1, WIDTH]),
  ];
  for (let block = 0; block < 4; block++) {
    layers.push(
      residual([model.layerNorm(WIDTH), model.dense(WIDTH, 3 * WIDTH), attend, model.dense(WIDTH, WIDTH)]),
      residual([model.layerNorm(WIDTH), model.dense(WIDTH, 4 * WIDTH), gelu, model.dense(4 * WIDTH, WIDTH)]),
    );
  }
  layers.push(model.layerNorm(WIDTH), model.dense(WIDTH, VOCABULARY));
  const batch = (): np.Array => model.labels([BATCH, CONTEXT], VOCABULARY);
  return model.trainer(inSequence(layers), batch(), batch());
};

const HIDDEN = 128;

/** Tracing unrolls the loop. */
function lstmLoss([weight, bias]: np.Array[], sequence: np.Array): np.Array {
  let hidden = np.zeros([sequence.shape[1], HIDDEN]);
  let cell = hidden.ref;
  for (const x of np.unstack(sequence)) {
    const gates = np.matmul(np.concatenate([x, hidden], 1), weight.ref).add(bias.ref);
    const [write, forget, candidate, output] = np.split(gates, 4, 1);
    cell = nn
      .sigmoid(forget)
      .mul(cell)
      .add(nn.sigmoid(write).mul(np.tanh(candidate)));
    hidden = nn.sigmoid(output).mul(np.tanh(cell.ref));
  }
  tree.dispose([weight, bias, cell]);
  return np.mean(np.square(hidden));
}

export const lstm: Workload = () => {
  const source = new Source();
  const gates = [source.weights([64 + HIDDEN, 4 * HIDDEN]), filled(4 * HIDDEN, 0)];
  const sequence = source.uniform([64, 32, 64]);
  const lossAndGrad = jit(valueAndGrad(lstmLoss));
  return async () => {
    const [loss, [ofWeight, ofBias]] = await blockUntilReady(lossAndGrad(tree.ref(gates), sequence.ref));
    tree.dispose([loss, ofBias]);
    return readLater(ofWeight);
  };
};

export const norm: Workload = (read) => {
  const source = new Source();
  const inputs = [source.uniform([2048, 1024]), source.uniform([1024]), source.uniform([1024])];
  return compiled(read, inputs, (x, gain, bias) => nn.softmax(gelu(layerNorm(x, gain, bias)), -1));
};

/** Threads have nothing to give here, so it never waits. */
export const call: Workload = () => {
  const counting = arrayOf(
    tabulated([8], (position) => position),
    [8],
  );
  return compiled(readNow, [counting], (x) => x.mul(2).add(1));
};
