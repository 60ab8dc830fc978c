import { jit, matmul, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";

/** The product of two matrices. */
export function prepare(rows: number, depth: number, columns: number): Call {
  const source = new Source();
  const [left, right] = [source.uniform([rows, depth]), source.uniform([depth, columns])];
  const multiply = jit((left: Tensor, right: Tensor) => matmul(left, right));
  return () => multiply(left, right);
}
