// The worker threads. They get a message for each module, and after that hear of its launches through the
// shared memory alone. Nothing ever waits for one to start, so one that cannot start only does not help.
import { builtinModule } from "@weft/kernel/host";
import { PROGRESS } from "../emit/interface.ts";
import { MODULE_NUMBERS } from "../emit/pool.ts";
import type { CompiledModule, LinearMemory } from "./engine.ts";

/**
 * A worker stays in one module's `work` until a launch is another's. If it does not have that one yet, it
 * returns to its event loop, where the module is on its way. This is text, so that no bundler need know of it.
 */
const WORKER = `
const works = new Map();
let thread, host, wanted;
function receive(message) {
  if (message.memory) {
    const nothing = () => 0;
    thread = message.thread;
    host = { memory: message.memory, rem: (a, b) => a % b, tell: nothing, grow: nothing, share: nothing, time: nothing };
    return;
  }
  if (!message.module) return void works.delete(message.number);
  works.set(message.number, new WebAssembly.Instance(message.module, { host, Math }).exports.work);
  wanted ??= message.number;
  try {
    while (works.has(wanted)) wanted = works.get(wanted)(thread, wanted);
  } catch (error) {
    Atomics.store(new Int32Array(host.memory.buffer), ${PROGRESS.isBroken / 4}, 1);
    throw error;
  }
}
`;

interface Thread {
  postMessage(message: unknown): void;
  terminate(): unknown;
}

export class Workers {
  readonly #memory: LinearMemory;
  readonly #count: number;
  #threads: Thread[] | undefined;
  #shared = 0;

  constructor(memory: LinearMemory, count: number) {
    this.#memory = memory;
    this.#count = count;
  }

  /** Gives the number that they know it by, which is never 0. The first module starts them. */
  share(module: CompiledModule): number {
    const number = (this.#shared++ % (MODULE_NUMBERS - 1)) + 1;
    for (const thread of (this.#threads ??= this.#start())) thread.postMessage({ number, module });
    return number;
  }

  forget(number: number): void {
    for (const thread of this.#threads ?? []) thread.postMessage({ number });
  }

  stop(): void {
    for (const thread of this.#threads ?? []) thread.terminate();
  }

  #start(): Thread[] {
    const threads: Thread[] = [];
    try {
      while (threads.length < this.#count) {
        const thread = startThread();
        thread.postMessage({ memory: this.#memory, thread: threads.push(thread) });
      }
    } catch {
      // A page's policy or Node's permissions may forbid workers.
    }
    return threads;
  }
}

function startThread(): Thread {
  if (builtinModule) {
    const source = `${WORKER}process.getBuiltinModule("node:worker_threads").parentPort.on("message", receive);`;
    // With the options of this process, it would load the program's loaders too.
    const worker = new (builtinModule("node:worker_threads").Worker)(source, {
      eval: true,
      execArgv: [],
      env: {},
    });
    worker.on("error", () => undefined).unref();
    return worker;
  }
  const { Worker } = globalThis as unknown as { Worker: new (url: string) => Thread };
  const source = new Blob([WORKER, "onmessage = ({ data }) => receive(data);"], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(source));
}
