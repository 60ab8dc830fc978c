// An RNN over sequences of different lengths. Each stops at its own end, so no step is spent on padding.
import {
  gradients,
  matmul,
  type Operand,
  randint,
  randn,
  sum,
  tanh,
  tensor,
  type Tensor,
  variable,
  zeros,
} from "@weft/sdk";
import type { Example } from "./example.ts";

/** The sum of each sequence's last state. `sequences` is `[count, longest, features]`. */
export function encode(input: Tensor, recurrent: Tensor, sequences: Tensor, lengths: Tensor): Operand {
  let total: Operand = 0;
  for (let row = 0; row < sequences.length; row++) {
    let state = zeros([recurrent.length]);
    for (let time = 0; time < lengths[row]; time++)
      state = tanh(matmul(sequences[row][time], input) + matmul(state, recurrent));
    total += sum(state);
  }
  return total;
}

/** The gradient of that by the recurrent weights. */
export const rnn: Example = () => {
  const [input, recurrent] = [variable(randn([16, 32]) / 4), variable(randn([32, 32]) / 8)];
  const [sequences, lengths] = [randn([32, 40, 16]), randint([32], { min: 1, max: 41 })];
  return () => {
    const { grads } = gradients(() => encode(input, recurrent, sequences, lengths), [recurrent]);
    return tensor(grads.get(recurrent) ?? 0);
  };
};
