import { gelu, jit, layerNorm, softmax, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";

/** Layer norm, GELU and softmax over 2,048 rows of 1,024. */
export function prepare(): Call {
  const source = new Source();
  const [x, gain, bias] = [source.uniform([2048, 1024]), source.uniform([1024]), source.uniform([1024])];
  const normalise = jit((x: Tensor, gain: Tensor, bias: Tensor) =>
    softmax(gelu(layerNorm(x, { gain, bias, epsilon: 1e-5 }), { approximate: true })),
  );
  return () => normalise(x, gain, bias);
}
