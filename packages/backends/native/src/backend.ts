import {
  type Backend,
  backend,
  BackendError,
  type CompileOptions,
  DTYPES,
  type Executable,
  type Graph,
  type HostArray,
  Logger,
} from "@weft/core";
import { lower } from "@weft/kernel";
import { NativeExecutable } from "./runtime/executable.ts";
import { NativeBuffer } from "./runtime/memory.ts";
import { Runtime } from "./runtime/runtime.ts";

/** Compiles graphs to machine code, through C and the system's compiler. */
@backend({ name: "native", priority: 100, inject: [Logger] })
export class NativeBackend implements Backend<NativeBuffer> {
  readonly capabilities = { dtypes: DTYPES, synchronous: true };
  readonly #logger: Logger;
  #started: Runtime | undefined;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  start(): void {
    this.#started ??= new Runtime(this.#logger);
  }

  upload(array: HostArray): NativeBuffer {
    return this.#runtime.memory.adopt(array);
  }

  read(buffer: NativeBuffer): HostArray {
    return { dtype: buffer.dtype, shape: buffer.shape, data: buffer.view() };
  }

  compile(graph: Graph, options: CompileOptions = {}): Executable<NativeBuffer> {
    const program = lower(graph, this.#runtime.target, { donations: options.donations ?? [] });
    return new NativeExecutable(this.#runtime, program, options);
  }

  dispose(resource: NativeBuffer | Executable<NativeBuffer>): void {
    if (resource instanceof NativeExecutable) resource.dispose();
    // A run may still read a buffer that its effect disposes of, so that one is left to the collector.
    else if (resource instanceof NativeBuffer && !this.#runtime.isRunning)
      this.#runtime.memory.release(resource);
  }

  get #runtime(): Runtime {
    if (this.#started) return this.#started;
    throw new BackendError("The native backend has not been started.", { fix: "Call its start() first." });
  }
}
