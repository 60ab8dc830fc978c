// From a loop program to all that running it takes.
import type { CompileOptions, TypedArray } from "@weft/core";
import type { Program } from "@weft/kernel";
import { aligned, type Launch, type Notice, type Signature } from "@weft/kernel/internal/host";
import type { LibraryHandle } from "koffi";
import { emit, wholeFile } from "../c/program.ts";
import type { Runtime } from "./runtime.ts";

export interface Build extends Signature {
  /** The arena, with the calling thread's scratch memory after it. */
  readonly workBytes: number;
  readonly constants: readonly TypedArray[];
  readonly messages: readonly Notice[];
  /** Only if it is profiled. */
  readonly launches?: readonly Launch[];
  /** The library's entry in the cache. */
  readonly key: string;
  readonly library: LibraryHandle | Promise<LibraryHandle>;
}

export function build(
  runtime: Runtime,
  program: Program,
  { background, profile }: CompileOptions = {},
): Build {
  const { name, inputs, outputs, donations, arenaBytes, scratchBytes } = program;
  const { libraries } = runtime;
  const emitted = emit(program, runtime.compiler.dialect, { profile });
  runtime.logger.debug("code", name, () => wholeFile(emitted));
  const { constants, messages, launches } = emitted;
  return {
    ...{ name, inputs, outputs, donations, constants, messages },
    workBytes: aligned(arenaBytes) + scratchBytes,
    launches: profile ? launches : undefined,
    key: libraries.keyOf(emitted),
    library: background ? libraries.loadInBackground(name, emitted) : libraries.load(name, emitted),
  };
}
