// Times one workload in jax-js's WebAssembly backend; on threads with --threads. It needs Node 24.
import { serve } from "../timing.ts";
import { requestedWorkload, type WorkloadName } from "../workloads/index.ts";
import type { Workload } from "./arrays.ts";
import { WebWorker } from "./web-worker.ts";

const hasThreads = process.argv.includes("--threads");
if (hasThreads) Object.assign(globalThis, { Worker: WebWorker });
const { defaultDevice, init } = await import("@jax-js/jax");
await init("wasm");
defaultDevice("wasm");

const { readLater, readNow } = await import("./arrays.ts");
const workloads: Partial<Record<WorkloadName, Workload>> = {
  ...(await import("./networks.ts")),
  ...(await import("./loops.ts")),
};
const workload = workloads[requestedWorkload()];
if (!workload) throw new Error(`There is no ${requestedWorkload()} for jax-js.`);
await serve(workload(hasThreads ? readLater : readNow));
// Its workers cannot be stopped.
process.exit();
