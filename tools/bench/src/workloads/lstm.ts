import {
  concat,
  jit,
  matmul,
  mean,
  type Operand,
  sigmoid,
  split,
  tanh,
  type Tensor,
  valueAndGrad,
  zeros,
} from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";

const HIDDEN = 128;

function lossOf({ weight, bias }: { weight: Tensor; bias: Tensor }, sequence: Tensor): Tensor {
  let hidden: Operand = zeros([sequence.shape[1], HIDDEN]);
  let cell: Operand = hidden;
  for (const x of sequence) {
    const gates = matmul(concat([x, hidden], { axis: 1 }), weight) + bias;
    const [write, forget, candidate, output] = split(gates, 4, { axis: 1 });
    cell = sigmoid(forget) * cell + sigmoid(write) * tanh(candidate);
    hidden = sigmoid(output) * tanh(cell);
  }
  return mean(hidden * hidden);
}

/** The loss and its gradient through a loop of 64 LSTM steps, on a batch of 32. */
export function prepare(): Call {
  const source = new Source();
  const gates = { weight: source.weights([64 + HIDDEN, 4 * HIDDEN]), bias: zeros([4 * HIDDEN]) };
  const sequence = source.uniform([64, 32, 64]);
  const lossAndGrad = jit(valueAndGrad(lossOf));
  return () => lossAndGrad(gates, sequence)[1].weight;
}
