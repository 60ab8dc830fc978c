// Small loop programs, and a place to run them.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Logger, type TensorType } from "@weft/core";
import {
  type Address,
  type Buffer,
  Code,
  expressions as e,
  Kernels,
  type Program,
} from "@weft/kernel/internal";
import { onTestFinished, type TestContext } from "vitest";
import { NativeExecutable } from "../src/runtime/executable.ts";
import { Runtime } from "../src/runtime/runtime.ts";

export class Notes extends Logger {
  readonly texts: string[] = [];

  override write(text: string): void {
    this.texts.push(text);
  }
}

/** A runtime under the settings of the moment. Without a compiler the test is skipped, except in CI. */
export function start(context: TestContext, logger = new Notes()): Runtime {
  try {
    return new Runtime(logger);
  } catch (error) {
    context.skip(process.env.CI !== "true" && /No C compiler/.test(String(error)), "there is no C compiler");
    throw error;
  }
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "weft native $x '"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const INPUT: Buffer = { name: "x", dtype: "int32", storage: { kind: "input", position: 0 } };
export const OUTPUT: Buffer = { name: "y", dtype: "int32", storage: { kind: "output", position: 0 } };

export function ints(...shape: number[]): TensorType {
  return { dtype: "int32", shape };
}

export function first(buffer: Buffer): Address {
  return { buffer, index: e.literal(0) };
}

/** By default, from one int32 to another. */
export function program(write: (code: Code, kernels: Kernels) => void, rest: Partial<Program> = {}): Program {
  const kernels = new Kernels();
  const main = Code.of((code) => write(code, kernels));
  const sizes = { arenaBytes: 0, scratchBytes: 0 };
  return {
    name: "test",
    inputs: [ints()],
    outputs: [ints()],
    donations: [],
    ...sizes,
    kernels: kernels.all,
    main,
    ...rest,
  };
}

export function adding(amount: number): Program {
  return program((code) => code.store(first(OUTPUT), e.add(e.load(first(INPUT)), amount)));
}

export function upload(runtime: Runtime, value: number) {
  return runtime.memory.adopt({ ...ints(), data: Int32Array.of(value) });
}

export function call(runtime: Runtime, target: Program | NativeExecutable, value: number): number[] {
  const executable = target instanceof NativeExecutable ? target : new NativeExecutable(runtime, target);
  return [...executable.run([upload(runtime, value)])[0].view()];
}
