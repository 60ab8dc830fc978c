// Runs the families of eager kernels.
import type { TensorType } from "@weft/core";
import type { Program } from "@weft/kernel";
import { LoopDevice } from "@weft/kernel/internal/host";
import { NativeExecutable } from "./executable.ts";
import type { NativeBuffer } from "./memory.ts";
import type { Runtime } from "./runtime.ts";

export class NativeDevice extends LoopDevice<NativeBuffer> {
  readonly #runtime: Runtime;
  #table: NativeBuffer;
  #numbers: Int32Array;

  constructor(runtime: Runtime) {
    super(runtime.target);
    this.#runtime = runtime;
    this.#table = this.allocate({ dtype: "int32", shape: [64] });
    this.#numbers = this.#table.view() as Int32Array;
  }

  allocate(type: TensorType): NativeBuffer {
    return this.#runtime.memory.allocate(type);
  }

  release(buffer: NativeBuffer): void {
    this.#runtime.memory.release(buffer);
  }

  protected compile(program: Program): NativeExecutable {
    return new NativeExecutable(this.#runtime, program);
  }

  protected table(numbers: readonly number[]): NativeBuffer {
    if (numbers.length > this.#numbers.length) {
      this.#table = this.allocate({ dtype: "int32", shape: [numbers.length] });
      this.#numbers = this.#table.view() as Int32Array;
    }
    const table = this.#numbers;
    for (let i = 0; i < numbers.length; i++) table[i] = numbers[i];
    return this.#table;
  }
}
