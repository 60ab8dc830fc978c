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
import { applyEagerly, lower } from "@weft/kernel";
import { CpuDevice } from "./runtime/device.ts";
import { CpuExecutable } from "./runtime/executable.ts";
import { CpuBuffer } from "./runtime/memory.ts";
import { Runtime } from "./runtime/runtime.ts";

/** Compiles graphs to WebAssembly SIMD, which runs on threads in Node and browsers, with no compiler installed. */
@backend({ name: "cpu", priority: 50, inject: [Logger] })
export class CpuBackend implements Backend<CpuBuffer> {
  readonly capabilities = { dtypes: DTYPES, synchronous: true };
  readonly #logger: Logger;
  #parts: { readonly runtime: Runtime; readonly device: CpuDevice } | undefined;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  start(): void {
    if (this.#parts) return;
    const runtime = new Runtime(this.#logger);
    this.#parts = { runtime, device: new CpuDevice(runtime) };
  }

  upload(array: HostArray): CpuBuffer {
    return CpuBuffer.adopt(array);
  }

  read(buffer: CpuBuffer): HostArray {
    return { dtype: buffer.dtype, shape: buffer.shape, data: this.#started.runtime.memory.read(buffer) };
  }

  compile(graph: Graph, options: CompileOptions = {}): Executable<CpuBuffer> {
    const { runtime } = this.#started;
    return new CpuExecutable(runtime, lower(graph, runtime.target, options), options);
  }

  apply(operation: PureOperation, inputs: readonly CpuBuffer[], type: TensorType): CpuBuffer {
    return applyEagerly(this.#started.device, operation, inputs, type);
  }

  dispose(resource: CpuBuffer | Executable<CpuBuffer>): void {
    if (resource instanceof CpuExecutable) resource.dispose();
    else if (resource instanceof CpuBuffer) this.#started.runtime.memory.release(resource);
  }

  get #started(): { readonly runtime: Runtime; readonly device: CpuDevice } {
    if (this.#parts) return this.#parts;
    throw new BackendError("The cpu backend has not been started.", { fix: "Call its start() first." });
  }
}
