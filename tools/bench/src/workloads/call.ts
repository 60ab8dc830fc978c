import { jit, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { tabulate } from "./inputs.ts";

/** The cost of a call: next to no work on 8 floats, read back. */
export function prepare(): Call {
  const x = tabulate([8], (position) => position);
  const doublePlusOne = jit((x: Tensor) => x * 2 + 1);
  return () => doublePlusOne(x).dataSync();
}
