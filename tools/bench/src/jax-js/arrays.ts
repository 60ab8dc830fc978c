// The workloads' inputs as jax-js arrays. An op consumes its operands there, so each further use takes a `.ref`.
import { numpy as np } from "@jax-js/jax";
import type { AsyncCall, Call } from "../timing.ts";
import { Draws } from "../workloads/draws.ts";

/** Reads a result: at once, or by waiting, which is the only way that uses jax-js's threads. */
export type Read = (array: np.Array) => ArrayLike<number> | Promise<ArrayLike<number>>;

// The types that jax-js declares for these name Float16Array, which this project's library lacks.
export const readNow = (array: np.Array): ArrayLike<number> => array.dataSync() as ArrayLike<number>;
export const readLater = (array: np.Array): Promise<ArrayLike<number>> =>
  array.data() as Promise<ArrayLike<number>>;

export type Workload = (read: Read) => Call | AsyncCall;

export function arrayOf(values: Float32Array | Int32Array, shape: number[]): np.Array {
  const dtype = values instanceof Int32Array ? np.int32 : np.float32;
  return np.array(values as Float32Array<ArrayBuffer>, { shape, dtype });
}

export class Source {
  readonly #draws = new Draws();

  uniform(shape: number[], bound?: number): np.Array {
    return arrayOf(this.#draws.uniform(shape, bound), shape);
  }

  labels(shape: number[], classes: number): np.Array {
    return arrayOf(this.#draws.labels(shape, classes), shape);
  }

  weights(shape: number[]): np.Array {
    return arrayOf(this.#draws.weights(shape), shape);
  }
}
