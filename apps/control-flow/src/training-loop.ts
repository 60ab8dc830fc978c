// A whole training run in one graph: the weights' first values, the batches, Adam and early stopping.
import {
  adam,
  Linear,
  meanSquaredError,
  type Operand,
  randint,
  randn,
  Sequential,
  sin,
  take,
  tanh,
} from "@weft/sdk";
import type { Example } from "./example.ts";

/** The loss on all the points when it stops. */
export const trainingLoop: Example = () => {
  const x = randn([256, 1]);
  const y = sin(2 * x);
  return () => {
    const model = new Sequential([new Linear(1, 32), tanh, new Linear(32, 1)]);
    const optimizer = adam({ lr: 0.02 });
    let loss: Operand = Infinity;
    for (let epoch = 0; epoch < 200 && loss > 0.005; epoch++) {
      for (const batch of randint([8, 32], { max: 256 }))
        optimizer.minimize(() => meanSquaredError(model.forward(take(x, batch)), take(y, batch)), model);
      loss = meanSquaredError(model.forward(x), y);
    }
    return loss;
  };
};
