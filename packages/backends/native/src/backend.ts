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
  type PureOperation,
  type TensorType,
} from "@weft/core";
import { applyEagerly } from "@weft/kernel";
import { NativeDevice } from "./runtime/device.ts";
import { NativeExecutable } from "./runtime/executable.ts";
import { NativeBuffer } from "./runtime/memory.ts";
import { recallOrBuild } from "./runtime/recall.ts";
import { Runtime } from "./runtime/runtime.ts";

/** Compiles graphs to machine code, through C and the system's compiler. */
@backend({ name: "native", priority: 100, inject: [Logger] })
export class NativeBackend implements Backend<NativeBuffer> {
  readonly capabilities = { dtypes: DTYPES, synchronous: true };
  readonly #logger: Logger;
  #parts: { readonly runtime: Runtime; readonly device: NativeDevice } | undefined;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  start(): void {
    if (this.#parts) return;
    const runtime = new Runtime(this.#logger);
    this.#parts = { runtime, device: new NativeDevice(runtime) };
  }

  upload(array: HostArray): NativeBuffer {
    return this.#started.runtime.memory.adopt(array);
  }

  read(buffer: NativeBuffer): HostArray {
    return { dtype: buffer.dtype, shape: buffer.shape, data: buffer.view() };
  }

  compile(graph: Graph, options: CompileOptions = {}): Executable<NativeBuffer> {
    const { runtime } = this.#started;
    return new NativeExecutable(runtime, recallOrBuild(runtime, graph, options));
  }

  apply(operation: PureOperation, inputs: readonly NativeBuffer[], type: TensorType): NativeBuffer {
    return applyEagerly(this.#started.device, operation, inputs, type);
  }

  dispose(resource: NativeBuffer | Executable<NativeBuffer>): void {
    const { runtime } = this.#started;
    if (resource instanceof NativeExecutable) resource.dispose();
    // A run may still read a buffer that its effect disposes of, so that one is left to the collector.
    else if (resource instanceof NativeBuffer && !runtime.isRunning) runtime.memory.release(resource);
  }

  get #started(): { readonly runtime: Runtime; readonly device: NativeDevice } {
    if (this.#parts) return this.#parts;
    throw new BackendError("The native backend has not been started.", { fix: "Call its start() first." });
  }
}
