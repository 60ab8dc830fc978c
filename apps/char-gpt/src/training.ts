import {
  arange,
  crossEntropy,
  expandDims,
  jit,
  type Operand,
  type Optimizer,
  randint,
  take,
  type Tensor,
} from "@weft/sdk";
import type { CharGpt } from "./model.ts";

/** In nats a character, over the windows of the text that begin at `starts`. */
function lossAt(model: CharGpt, text: Tensor, starts: Operand): Tensor {
  const positions = expandDims(starts, 1) + arange(model.size.context, { dtype: "int32" });
  return crossEntropy(model.forward(take(text, positions)), take(text, positions + 1));
}

/** A compiled step, on windows that it draws itself. */
export function stepper(
  { model, optimizer }: { model: CharGpt; optimizer: Optimizer },
  text: Tensor,
  batchSize: number,
): () => Tensor {
  return jit(() => {
    const starts = randint([batchSize], { max: text.length - model.size.context });
    return optimizer.minimize(() => lossAt(model, text, starts), model);
  });
}

/** Over windows laid end to end, so the first characters of each have little to go on. */
export const meanLoss = jit((model: CharGpt, text: Tensor) => {
  const { context } = model.size;
  const windows = Math.floor((text.length - 1) / context);
  let total: Operand = 0;
  for (const window of arange(windows, { dtype: "int32" }))
    total += lossAt(model, text, expandDims(window * context, 0));
  return total / windows;
});
