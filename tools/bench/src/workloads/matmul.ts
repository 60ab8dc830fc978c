import { jit, matmul, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";

/** The product of two 1024×1024 matrices. */
export function prepare(): Call {
  const source = new Source();
  const [left, right] = [source.uniform([1024, 1024]), source.uniform([1024, 1024])];
  const multiply = jit((left: Tensor, right: Tensor) => matmul(left, right));
  return () => multiply(left, right);
}
