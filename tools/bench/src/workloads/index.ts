// The list of workloads. Each is loaded only when it is asked for, so that one costs the others nothing.
import type { Call } from "../timing.ts";

interface Workload {
  readonly load: () => Promise<{ prepare(): Call }>;
  /** The check that python/jax_peer.py prints, with JAX 0.10. */
  readonly recordedCheck: number;
}

export const WORKLOADS = {
  matmul: { load: () => import("./matmul.ts"), recordedCheck: 10927.48 },
  mlp: { load: () => import("./mlp.ts"), recordedCheck: 2.041772 },
  cnn: { load: () => import("./cnn.ts"), recordedCheck: 2.14876 },
  gpt: { load: () => import("./gpt.ts"), recordedCheck: 4.08213 },
  lstm: { load: () => import("./lstm.ts"), recordedCheck: 0.002715413 },
  mandelbrot: { load: () => import("./mandelbrot.ts"), recordedCheck: 10750.99 },
  collatz: { load: () => import("./collatz.ts"), recordedCheck: 59542 },
  norm: { load: () => import("./norm.ts"), recordedCheck: 1.772347 },
  call: { load: () => import("./call.ts"), recordedCheck: 26.07681 },
} as const satisfies Record<string, Workload>;

export type WorkloadName = keyof typeof WORKLOADS;

export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as readonly WorkloadName[];
