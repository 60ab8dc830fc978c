// Runs the families of eager kernels.
import type { TensorType } from "@weft/core";
import type { Program } from "@weft/kernel";
import { LoopDevice } from "@weft/kernel/internal/host";
import { CpuExecutable } from "./executable.ts";
import { CpuBuffer } from "./memory.ts";
import type { Runtime } from "./runtime.ts";

export class CpuDevice extends LoopDevice<CpuBuffer> {
  readonly #runtime: Runtime;
  #table = CpuBuffer.of({ dtype: "int32", shape: [64] });

  constructor(runtime: Runtime) {
    super(runtime.target);
    this.#runtime = runtime;
  }

  allocate(type: TensorType): CpuBuffer {
    return CpuBuffer.of(type);
  }

  release(buffer: CpuBuffer): void {
    this.#runtime.memory.release(buffer);
  }

  protected compile(program: Program): CpuExecutable {
    return new CpuExecutable(this.#runtime, program);
  }

  protected table(numbers: readonly number[]): CpuBuffer {
    const { storage } = this.#table;
    if (storage.address === 0 || 4 * numbers.length > storage.bytes) {
      const data = new Int32Array(Math.max(storage.bytes / 4, numbers.length));
      data.set(numbers);
      return (this.#table = CpuBuffer.adopt({ dtype: "int32", shape: [data.length], data }));
    }
    const { words } = this.#runtime.memory.space;
    for (let i = 0, word = storage.address / 4; i < numbers.length; i++) words[word++] = numbers[i];
    storage.noteWritten();
    return this.#table;
  }
}
