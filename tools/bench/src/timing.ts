// Times one workload. python/timing.py follows the same method.
import { createInterface } from "node:readline";

type Finished = { dataSync(): ArrayLike<number> } | ArrayLike<number> | number;

/** Does the work once and returns its finished result. */
export type Call = () => Finished;
export type AsyncCall = () => Promise<Finished>;

export interface Measurement {
  /** The median time of a warm call. */
  readonly ms: number;
  /** The mean, which also counts the calls that had to wait for a core. */
  readonly meanMs?: number;
  /** The time of the first call, which traces and compiles. */
  readonly firstCallMs: number;
  /** The Euclidean norm of the third call's result, or null if that is not finite. */
  readonly check: number | null;
  readonly peakMegabytes: number;
}

const WARM_UP_MS = 250;
const SAMPLING_MS = 750;
const LEAST_SAMPLES = 2;
/** Reading the clock would be a good part of a call as short as this, so such calls are timed in batches. */
const SHORT_CALL_MS = 0.1;
const BATCH = 100;

/** Prints a measurement, as a line of JSON, for each line of standard input. */
export async function serve(call: Call | AsyncCall): Promise<void> {
  const firstCallMs = await msPerCall(call, 1);
  await call();
  // A training step's third loss has seen two updates, so it checks the gradients and the optimiser too.
  const norm = euclideanNorm(await call());
  const check = Number.isFinite(norm) ? norm : null;
  for await (const _ of createInterface({ input: process.stdin })) {
    const calls = median(await repeatFor(WARM_UP_MS, 1, call, 1)) < SHORT_CALL_MS ? BATCH : 1;
    const times = await repeatFor(SAMPLING_MS, LEAST_SAMPLES, call, calls);
    const [ms, meanMs] = [median(times), times.reduce((a, b) => a + b) / times.length];
    const peakMegabytes = process.resourceUsage().maxRSS / 1024;
    console.log(JSON.stringify({ ms, meanMs, firstCallMs, check, peakMegabytes } satisfies Measurement));
  }
}

export function euclideanNorm(result: Finished): number {
  if (typeof result === "number") return Math.abs(result);
  const values = "dataSync" in result ? result.dataSync() : result;
  let squares = 0;
  for (let at = 0; at < values.length; at++) squares += values[at] * values[at];
  return Math.sqrt(squares);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

async function msPerCall(call: Call | AsyncCall, calls: number): Promise<number> {
  const started = performance.now();
  for (let done = 0; done < calls; done++) {
    const result = call();
    if (result instanceof Promise) await result;
  }
  return (performance.now() - started) / calls;
}

async function repeatFor(
  ms: number,
  least: number,
  call: Call | AsyncCall,
  calls: number,
): Promise<number[]> {
  const times: number[] = [];
  const end = performance.now() + ms;
  while (times.length < least || performance.now() < end) times.push(await msPerCall(call, calls));
  return times;
}
