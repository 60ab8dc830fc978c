// Times one workload. python/timing.py follows the same method.
import type { Tensor } from "@weft/sdk";

/** Does the work once and returns its finished result. */
export type Call = () => Tensor | ArrayLike<number> | number;

export interface Measurement {
  /** The median time of a warm call. */
  readonly ms: number;
  /** The time of the first call, which traces and compiles. */
  readonly firstCallMs: number;
  /** The Euclidean norm of the third call's result, or null if that is not finite. */
  readonly check: number | null;
}

const WARM_UP_MS = 300;
const SAMPLING_MS = 1500;
const LEAST_SAMPLES = 3;
/** Reading the clock would be a good part of a call as short as this, so such calls are timed in batches. */
const SHORT_CALL_MS = 0.1;
const BATCH = 100;

export function measure(call: Call): Measurement {
  const firstCallMs = msPerCall(call, 1);
  call();
  // A training step's third loss has seen two updates, so it checks the gradients and the optimiser too.
  const check = euclideanNorm(call());
  const calls = median(repeatFor(WARM_UP_MS, 1, call, 1)) < SHORT_CALL_MS ? BATCH : 1;
  const ms = median(repeatFor(SAMPLING_MS, LEAST_SAMPLES, call, calls));
  return { ms, firstCallMs, check: Number.isFinite(check) ? check : null };
}

export function euclideanNorm(result: ReturnType<Call>): number {
  const held: unknown = result;
  if (typeof held === "number") return Math.abs(held);
  const values = ArrayBuffer.isView(held) ? (held as Float32Array) : (held as Tensor).dataSync();
  let squares = 0;
  for (const value of values) squares += value * value;
  return Math.sqrt(squares);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

function msPerCall(call: Call, calls: number): number {
  const started = performance.now();
  for (let done = 0; done < calls; done++) call();
  return (performance.now() - started) / calls;
}

function repeatFor(ms: number, least: number, call: Call, calls: number): number[] {
  const times: number[] = [];
  const end = performance.now() + ms;
  while (times.length < least || performance.now() < end) times.push(msPerCall(call, calls));
  return times;
}
