// MAML: a gradient through an inner loop of gradient descent, which runs until its task is learnt.
import { grad, matmul, mean, type Operand, rand, randn, sin, tanh, tensor, type Tensor } from "@weft/sdk";
import type { Example } from "./example.ts";

/** Rows: the hidden layer's weights, its biases, and the output's weights. */
type Weights = Tensor;

function errorOf(weights: Weights, x: Tensor, y: Operand): Operand {
  return mean((matmul(tanh(x.expandDims(1) * weights[0] + weights[1]), weights[2]) - y) ** 2);
}

/** The error at fresh points, after adapting to each wave. `points` has the inputs to adapt on, and to test on. */
export function adaptedError(weights: Weights, phases: Tensor, points: Tensor): Operand {
  let total: Operand = 0;
  for (const phase of phases) {
    const loss = (own: Weights): Operand => errorOf(own, points[0], sin(points[0] + phase));
    let own = weights;
    for (let step = 0; step < 20 && loss(own) > 0.05; step++) own = tensor(own - 0.02 * grad(loss)(own));
    total += errorOf(own, points[1], sin(points[1] + phase));
  }
  return total / phases.length;
}

export const maml: Example = () => {
  const [weights, phases, points] = [tensor(randn([3, 16]) / 2), tensor(rand([8]) * Math.PI), randn([2, 10])];
  return () => grad(adaptedError)(weights, phases, points);
};
