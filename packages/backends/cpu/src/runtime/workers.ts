// The worker threads. They get a message for each module, and after that hear of its launches through the
// shared memory alone. Nothing ever waits for one to start, so one that cannot start only does not help.
import { builtinModule } from "@weft/core/internal";
import { HOST, PROGRESS } from "../emit/interface.ts";
import { MODULE_NUMBERS } from "../emit/pool.ts";
import type { CompiledModule, LinearMemory } from "./engine.ts";
import { startThread, type Thread } from "./threads.ts";

/**
 * A worker stays in one module's `work` until a launch is another's. If it does not have that one yet, it
 * returns to its event loop, where the module is on its way.
 */
const WORKER = `
const works = new Map();
let thread, host, wanted;
function receive(message) {
  if (message.memory) {
    const unused = Object.fromEntries(${JSON.stringify(Object.keys(HOST))}.map((name) => [name, () => 0]));
    host = { ...unused, memory: message.memory, rem: (a, b) => a % b };
    thread = message.thread;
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

export class Workers {
  readonly #memory: LinearMemory;
  readonly #count: number;
  #threads: Thread[] | undefined;
  #shared = 0;

  constructor(memory: LinearMemory, count: number) {
    this.#memory = memory;
    this.#count = count;
    // A browser starts a worker only once the page has yielded, which a training loop may never do.
    if (!builtinModule) this.#threads = this.#start();
  }

  /** Gives the number that they know it by, which is never 0. In Node, the first module starts them. */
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
    while (threads.length < this.#count) {
      const thread = startThread(WORKER);
      if (!thread) break;
      thread.postMessage({ memory: this.#memory, thread: threads.push(thread) });
    }
    return threads;
  }
}
