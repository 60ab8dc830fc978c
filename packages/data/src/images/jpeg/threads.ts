// The threads that decode JPEGs. They start when there is work, and end when there has been none for a while, which
// gives their memory back. A job's memory and its result's are moved to the thread and back.
import type { Worker } from "node:worker_threads";
import { adopt, giveBack } from "../../spare-memory.ts";
import { BINARY } from "./binary.ts";

/** The thread that hands jobs out could not keep more of them busy. */
const MOST_THREADS = 8;
const IDLE_MILLISECONDS = 10_000;
/** WebAssembly's memory cannot shrink, so a thread is replaced once it has had this much to spare for so many jobs. */
const MOST_SPARE_BYTES = 64 * 2 ** 20;
const PATIENCE = 32;

/** It is text, so that no bundler need know of it. A trap is how the decoder refuses a file. */
const SCRIPT = `
const { parentPort, workerData } = process.getBuiltinModule("node:worker_threads");
const { memory, reserve, run } = new WebAssembly.Instance(workerData).exports;
parentPort.on("message", ([job, size, result]) => {
  let spareBytes;
  try {
    const address = reserve(size);
    new Uint8Array(memory.buffer).set(new Uint8Array(job, 0, size), address);
    const start = run(address);
    new Uint8Array(result).set(new Uint8Array(memory.buffer, start, result.byteLength));
    spareBytes = memory.buffer.byteLength - start - result.byteLength;
  } catch {}
  parentPort.postMessage([job, result, spareBytes], [job, result]);
});`;

/** A job that was refused has no `spareBytes`. */
type Reply = [job: ArrayBuffer, result: ArrayBuffer, spareBytes: number | undefined];

interface Thread {
  readonly worker: Worker;
  /** Those who wait for its jobs, in order. */
  readonly waiting: ((result: ArrayBuffer | undefined) => void)[];
  readonly idleness: NodeJS.Timeout;
  /** How many jobs in a row have left too much memory unused. */
  smallJobs: number;
}

const threads = new Set<Thread>();
let module: unknown;
/** Node's permissions or flags may forbid threads or WebAssembly. */
let mostThreads: number | undefined;

/** It takes both arrays over. It gives the result's memory, on loan, or nothing if the job was refused. */
export function runOnThread(job: Uint8Array, result: ArrayBufferView): Promise<ArrayBuffer | undefined> {
  const thread = leastBusy();
  if (!thread) return Promise.resolve(undefined);
  const buffers = [job.buffer, result.buffer] as ArrayBuffer[];
  return new Promise((resolve) => {
    thread.worker.postMessage([job.buffer, job.length, result.buffer], buffers);
    if (thread.waiting.push(resolve) === 1) thread.worker.ref();
  });
}

function leastBusy(): Thread | undefined {
  mostThreads ??= Math.min(process.getBuiltinModule("node:os").availableParallelism(), MOST_THREADS);
  let best: Thread | undefined;
  for (const thread of threads) if (!best || thread.waiting.length < best.waiting.length) best = thread;
  if (best?.waiting.length === 0 || threads.size >= mostThreads) return best;
  try {
    return startThread();
  } catch {
    mostThreads = threads.size;
    return best;
  }
}

function startThread(): Thread {
  const { WebAssembly } = globalThis as unknown as {
    WebAssembly: { Module: new (bytes: Uint8Array) => unknown };
  };
  module ??= new WebAssembly.Module(Buffer.from(BINARY, "base64"));
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  // By default each reserves half a gigabyte of addresses, and V8 ends the process if a limit forbids that.
  const resourceLimits = { codeRangeSizeMb: 16 };
  // With the options of this process, it would load the program's loaders too.
  const worker = new Worker(SCRIPT, {
    eval: true,
    workerData: module,
    execArgv: [],
    env: {},
    resourceLimits,
  });
  // The global one may be a simulated page's.
  const idleness = process
    .getBuiltinModule("node:timers")
    .setTimeout(() => {
      if (thread.waiting.length === 0 && threads.delete(thread)) void worker.terminate();
    }, IDLE_MILLISECONDS)
    .unref();
  const thread: Thread = { worker, waiting: [], idleness, smallJobs: 0 };
  worker.on("message", (reply: Reply) => receive(thread, reply));
  worker.on("error", () => undefined);
  worker.on("exit", () => {
    // What has ended this one would end the next.
    if (threads.delete(thread)) mostThreads = threads.size;
    for (const resolve of thread.waiting.splice(0)) resolve(undefined);
  });
  threads.add(thread);
  return thread;
}

function receive(thread: Thread, [job, result, spareBytes]: Reply): void {
  const { worker, waiting, idleness } = thread;
  const isDone = spareBytes !== undefined;
  if (isDone) thread.smallJobs = spareBytes > MOST_SPARE_BYTES ? thread.smallJobs + 1 : 0;
  if (thread.smallJobs >= PATIENCE) threads.delete(thread);
  giveBack(new Uint8Array(adopt(job)));
  adopt(result);
  if (!isDone) giveBack(new Uint8Array(result));
  waiting.shift()?.(isDone ? result : undefined);
  if (waiting.length > 0) return;
  worker.unref();
  if (threads.has(thread)) idleness.refresh();
  else void worker.terminate();
}
