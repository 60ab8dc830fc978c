// Runs the families of eager kernels, and compiles each at its first use.
import type { TensorType } from "@weft/core";
import { type EagerDevice, type EagerFamily, familyProgram } from "../eager/index.ts";
import type { Program } from "../loops/program.ts";
import type { Target } from "../target.ts";
import type { LoopExecutable, MovableBuffer } from "./executable.ts";

export abstract class LoopDevice<Buffer extends MovableBuffer<Buffer>> implements EagerDevice<Buffer> {
  readonly target: Target;
  readonly #executables = new Map<EagerFamily, LoopExecutable<Buffer>>();

  constructor(target: Target) {
    this.target = target;
  }

  abstract allocate(type: TensorType): Buffer;

  abstract release(buffer: Buffer): void;

  protected abstract compile(program: Program): LoopExecutable<Buffer>;

  /** A buffer that starts with these numbers in int32, until the next call. */
  protected abstract table(numbers: readonly number[]): Buffer;

  run(
    family: EagerFamily,
    numbers: readonly number[],
    operands: readonly Buffer[],
    result: Buffer,
    spare = result,
  ): void {
    let executable = this.#executables.get(family);
    if (!executable) {
      executable = this.compile(familyProgram(family, this.target));
      this.#executables.set(family, executable);
    }
    const { length } = operands;
    const inputs = [
      this.table(numbers),
      length > 0 ? operands[0] : result,
      length > 1 ? operands[1] : result,
      length > 2 ? operands[2] : result,
    ];
    executable.runInto(inputs, [result, spare]);
  }
}
