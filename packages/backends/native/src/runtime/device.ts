// Runs the families of eager kernels, and compiles each at its first use.
import type { TensorType } from "@weft/core";
import { type EagerDevice, type EagerFamily, familyProgram, type Target } from "@weft/kernel";
import { NativeExecutable } from "./executable.ts";
import type { NativeBuffer } from "./memory.ts";
import type { Runtime } from "./runtime.ts";

export class NativeDevice implements EagerDevice<NativeBuffer> {
  readonly target: Target;
  readonly #runtime: Runtime;
  readonly #executables = new Map<EagerFamily, NativeExecutable>();
  #table: NativeBuffer;
  #numbers: Int32Array;

  constructor(runtime: Runtime) {
    this.target = runtime.target;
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

  run(
    family: EagerFamily,
    numbers: readonly number[],
    operands: readonly NativeBuffer[],
    result: NativeBuffer,
    spare = result,
  ): void {
    const executable = this.#executables.get(family) ?? this.#compile(family);
    if (numbers.length > this.#numbers.length) {
      this.#table = this.allocate({ dtype: "int32", shape: [numbers.length] });
      this.#numbers = this.#table.view() as Int32Array;
    }
    const table = this.#numbers;
    for (let i = 0; i < numbers.length; i++) table[i] = numbers[i];
    const { length } = operands;
    const inputs = [
      this.#table,
      length > 0 ? operands[0] : result,
      length > 1 ? operands[1] : result,
      length > 2 ? operands[2] : result,
    ];
    executable.runInto(inputs, [result, spare]);
  }

  #compile(family: EagerFamily): NativeExecutable {
    const executable = new NativeExecutable(this.#runtime, familyProgram(family, this.target));
    this.#executables.set(family, executable);
    return executable;
  }
}
