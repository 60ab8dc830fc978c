import { adam, crossEntropy, jit, type Module, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";

/** One Adam step of a classifier on a fixed batch, which gives the loss. */
export function trainingCall(
  model: Module & { forward(x: Tensor): Tensor },
  x: Tensor,
  labels: Tensor,
): Call {
  const optimizer = adam({ lr: 1e-3 });
  const step = jit((x: Tensor, labels: Tensor) =>
    optimizer.minimize(() => crossEntropy(model.forward(x), labels), model.parameters()),
  );
  return () => step(x, labels);
}
