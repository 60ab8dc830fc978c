// The list of workloads. Each is loaded only when it is asked for, so that one costs the others nothing.
import type { Call } from "../timing.ts";

interface Workload {
  readonly load: () => Promise<{ prepare(): Call }>;
  /** The check that python/jax_peer.py prints, with JAX 0.10. */
  readonly recordedCheck: number;
}

const MAIN = {
  matmul: { load: product(1024, 1024, 1024), recordedCheck: 10927.48 },
  mlp: { load: () => import("./mlp.ts"), recordedCheck: 2.041772 },
  cnn: { load: () => import("./cnn.ts"), recordedCheck: 2.14876 },
  gpt: { load: () => import("./gpt.ts"), recordedCheck: 4.08213 },
  lstm: { load: () => import("./lstm.ts"), recordedCheck: 0.002715413 },
  mandelbrot: { load: () => import("./mandelbrot.ts"), recordedCheck: 10750.99 },
  collatz: { load: () => import("./collatz.ts"), recordedCheck: 59542 },
  norm: { load: () => import("./norm.ts"), recordedCheck: 1.772347 },
  call: { load: () => import("./call.ts"), recordedCheck: 26.07681 },
} as const satisfies Record<string, Workload>;

/** Shapes that are hard on a compiler which was tuned on round ones. */
const SHAPES = {
  "matmul-odd": { load: product(509, 1021, 767), recordedCheck: 6644.93 },
  "matmul-tall": { load: product(16384, 64, 64), recordedCheck: 2744.516 },
  "matmul-deep": { load: product(64, 16384, 64), recordedCheck: 2726.641 },
  "matmul-thin": { load: product(4096, 1024, 6), recordedCheck: 1673.871 },
  "mlp-odd": { load: shape("oddTraining"), recordedCheck: 1.841311 },
  "batch-one": { load: shape("batchOfOne"), recordedCheck: 1.695203 },
  "conv-strided": { load: shape("stridedConvolution"), recordedCheck: 208.1335 },
  "conv-depthwise": { load: shape("depthwiseConvolution"), recordedCheck: 412.4958 },
  resnet18: { load: () => import("./resnet.ts"), recordedCheck: 0.7101012 },
} as const satisfies Record<string, Workload>;

export const WORKLOADS = { ...MAIN, ...SHAPES };

export type WorkloadName = keyof typeof WORKLOADS;

export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as readonly WorkloadName[];
export const MAIN_WORKLOADS = Object.keys(MAIN) as readonly (keyof typeof MAIN)[];
export const SHAPE_WORKLOADS = Object.keys(SHAPES) as readonly WorkloadName[];

/** The workload that a contender's last argument names. */
export function requestedWorkload(): WorkloadName {
  const name = WORKLOAD_NAMES.find((known) => known === process.argv.at(-1));
  if (name === undefined) throw new Error(`Name one workload: ${WORKLOAD_NAMES.join(", ")}.`);
  return name;
}

function product(rows: number, depth: number, columns: number): Workload["load"] {
  return async () => {
    const { prepare } = await import("./matmul.ts");
    return { prepare: () => prepare(rows, depth, columns) };
  };
}

function shape(name: keyof typeof import("./shapes.ts")): Workload["load"] {
  return async () => ({ prepare: (await import("./shapes.ts"))[name] });
}
