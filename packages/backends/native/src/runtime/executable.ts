// A loop program that has been compiled and loaded. A run is one call into C.
import {
  type CompileOptions,
  type HostArray,
  InterruptedError,
  type KernelTiming,
  type TensorType,
  type TypedArray,
} from "@weft/core";
import type { Program } from "@weft/kernel";
import { byteLength, LoopExecutable, type Notice } from "@weft/kernel/internal/host";
import type { LibraryHandle } from "koffi";
import { FRAME } from "../c/interface.ts";
import { ENTRY } from "../c/program.ts";
import { type Build, build } from "./build.ts";
import type { NativeBuffer } from "./memory.ts";
import type { Listener, Runtime } from "./runtime.ts";

/**
 * C knows a run's memory only by address, and the garbage collector may free whatever JavaScript will not look
 * at again. So its inputs stay here while it runs.
 */
const running: unknown[] = [];

const collected = new FinalizationRegistry<{ runtime: Runtime; arenaBytes: number }>(
  ({ runtime, arenaBytes }) => runtime.forgetArena(arenaBytes),
);

export class NativeExecutable extends LoopExecutable<NativeBuffer> {
  readonly ready: Promise<void> | undefined;
  readonly timings: (() => KernelTiming[]) | undefined;
  readonly #runtime: Runtime;
  readonly #arenaBytes: number;
  readonly #messages: readonly Notice[];
  readonly #polls: boolean;
  readonly #constants: readonly NativeBuffer[];
  readonly #constantTable: NativeBuffer;
  readonly #profile: NativeBuffer | undefined;
  /** koffi unloads it when it is collected. */
  #library: LibraryHandle | undefined;
  #entry = 0;
  #runs = 0;

  constructor(runtime: Runtime, source: Program | Build, options?: CompileOptions) {
    super(source);
    const {
      workBytes,
      constants,
      messages,
      launches: profiled,
      library,
    } = "library" in source ? source : build(runtime, source, options);
    const adopt = (data: TypedArray): NativeBuffer => {
      const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
      return runtime.memory.adopt({ dtype: "uint8", shape: [bytes.length], data: bytes });
    };
    this.#runtime = runtime;
    this.#arenaBytes = workBytes;
    this.#messages = messages;
    this.#polls = messages.some(({ kind }) => kind === "poll");
    this.#constants = constants.map(adopt);
    this.#constantTable = adopt(Float64Array.from(this.#constants, ({ address }) => address));
    if (profiled) {
      const launches = profiled.map(({ kernel, nodes }) => ({ name: kernel.name, nodes }));
      const totals = (this.#profile = adopt(new Float64Array(2 * launches.length)));
      this.timings = () => {
        const numbers = new Float64Array(totals.memory, totals.offset, 2 * launches.length);
        return launches
          .map((launch, i) => ({ ...launch, milliseconds: numbers[2 * i], calls: numbers[2 * i + 1] }))
          .filter(({ calls }) => calls > 0);
      };
    }
    collected.register(this, { runtime, arenaBytes: this.#arenaBytes });

    if (library instanceof Promise) this.ready = library.then((loaded) => this.#accept(loaded));
    else this.#accept(library);
  }

  runInto(inputs: readonly NativeBuffer[], outputs: (NativeBuffer | undefined)[]): void {
    if (this.#entry === 0 || inputs.length !== this.inputCount) throw this.misuse(inputs.length);
    const frame = this.#runtime.frame(inputs.length + outputs.length);
    frame[FRAME.entry] = this.#entry;
    frame[FRAME.constants] = this.#constantTable.address;
    if (this.#profile) frame[FRAME.profile] = this.#profile.address;
    let slot = FRAME.tensors;
    for (let i = 0; i < inputs.length; i++) frame[slot++] = inputs[i].address;
    for (let i = 0; i < outputs.length; i++) frame[slot++] = outputs[i]?.address ?? 0;
    running.push(inputs);
    try {
      if (this.#messages.length === 0) this.#runtime.run(this.#arenaBytes, undefined);
      else this.#runListening(outputs);
    } finally {
      running.pop();
    }
  }

  dispose(): void {
    this.isDisposed = true;
    this.#entry = 0;
    // An effect may dispose of the function that it runs in.
    if (this.#runs > 0) return;
    this.#library?.unload();
    this.#library = undefined;
    this.#runtime.forgetArena(this.#arenaBytes);
  }

  protected allocate(type: TensorType, bytes: number): NativeBuffer {
    return this.#runtime.memory.allocate(type, bytes);
  }

  protected fetch(type: TensorType, address: number): HostArray {
    return { dtype: type.dtype, shape: type.shape, data: this.keep(type, address).view().slice() };
  }

  protected keep(type: TensorType, address: number): NativeBuffer {
    const buffer = this.#runtime.memory.allocate(type);
    this.#runtime.copy(buffer.address, address, byteLength(type));
    return buffer;
  }

  #accept(library: LibraryHandle): void {
    this.#library = library;
    this.#entry = Number(library.symbol(ENTRY));
    if (this.isDisposed) this.dispose();
  }

  #runListening(outputs: (NativeBuffer | undefined)[]): void {
    let failure: { error: unknown } | undefined;
    const listener: Listener = {
      hear: (message, numbers) => {
        try {
          this.hear(this.#messages[message], numbers, outputs);
        } catch (error) {
          failure = { error };
        }
        return !failure;
      },
    };
    const { interrupts } = this.#runtime;
    const holds = this.#polls && interrupts.hold();
    this.#runs++;
    try {
      this.#runtime.run(this.#arenaBytes, listener);
    } finally {
      this.#runs--;
      if (this.isDisposed) this.dispose();
      if (holds) interrupts.release(failure?.error instanceof InterruptedError);
    }
    if (failure) throw failure.error;
  }
}
