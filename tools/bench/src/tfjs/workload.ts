// A TensorFlow.js workload, and the two ways to call one: reading at once, or waiting for each read.
import * as tf from "@tensorflow/tfjs";

/** Yields each scalar that it branches on, and is sent whether that is true. So one text serves every backend. */
export type Steering = Generator<tf.Tensor, tf.Tensor, boolean>;

export interface Workload {
  readonly inputs: readonly tf.Tensor[];
  readonly step: (...inputs: tf.Tensor[]) => tf.Tensor | Steering;
}

export type Values = Float32Array | Int32Array | Uint8Array;

/** Runs the step once and reads its result. */
export function callNow({ inputs, step }: Workload): Values {
  tf.engine().startScope();
  try {
    const work = step(...inputs);
    if (work instanceof tf.Tensor) return work.dataSync();
    let next = work.next();
    while (!next.done) next = work.next(next.value.dataSync()[0] !== 0);
    return next.value.dataSync();
  } finally {
    tf.engine().endScope();
  }
}

/** As `callNow`, for a backend that cannot read without waiting. Calls must not overlap. */
export async function callLater({ inputs, step }: Workload): Promise<Values> {
  tf.engine().startScope();
  try {
    const work = step(...inputs);
    if (work instanceof tf.Tensor) return await work.data();
    let next = work.next();
    while (!next.done) next = work.next((await next.value.data())[0] !== 0);
    return await next.value.data();
  } finally {
    tf.engine().endScope();
  }
}
