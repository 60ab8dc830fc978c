// The workloads in TensorFlow.js, with the inputs and the checks of Weft's. They load in a browser too, and run on
// whichever backend is active when one is made.
import type { MAIN_WORKLOADS } from "../workloads/index.ts";
import { collatz, mandelbrot } from "./loops.ts";
import { call, cnn, gpt, lstm, matmul, mlp, norm } from "./networks.ts";
import type { Workload } from "./workload.ts";

export { callLater, callNow, type Workload } from "./workload.ts";

export const TFJS_WORKLOADS: Record<(typeof MAIN_WORKLOADS)[number], () => Workload> = {
  matmul,
  mlp,
  cnn,
  gpt,
  lstm,
  mandelbrot,
  collatz,
  norm,
  call,
};
