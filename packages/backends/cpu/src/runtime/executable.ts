// A loop program that has been compiled and instantiated. A run is one call into WebAssembly.
import {
  BackendError,
  type CompileOptions,
  type HostArray,
  isNamed,
  type KernelTiming,
  MAX_ELEMENTS,
  messageOf,
  type TensorType,
  type TypedArray,
} from "@weft/core/internal";
import type { Program } from "@weft/kernel";
import { aligned, LoopExecutable, type Message } from "@weft/kernel/internal/host";
import { PARCEL } from "../emit/interface.ts";
import { emit } from "../emit/program.ts";
import { encode } from "../wasm/binary.ts";
import { printModule } from "../wasm/text.ts";
import { type CompiledModule, compile, compileLater, type Exports, instantiate } from "./engine.ts";
import { LONGEST_INTERVAL, Watch } from "./interrupts.ts";
import { CpuBuffer } from "./memory.ts";
import type { Range, Runtime } from "./runtime.ts";
import type { Workers } from "./workers.ts";

const SMALLEST_HEAP = 256;

/** What a run that can call back has of its own. */
interface Run {
  readonly outputs: (CpuBuffer | undefined)[];
  readonly heaps: (Range | undefined)[];
  watch?: Watch;
  wasStopped?: boolean;
}

const collected = new FinalizationRegistry<{ workers: Workers; number: number }>(({ workers, number }) =>
  workers.forget(number),
);

export class CpuExecutable extends LoopExecutable<CpuBuffer> {
  readonly ready: Promise<void> | undefined;
  readonly timings: (() => KernelTiming[]) | undefined;
  readonly #runtime: Runtime;
  readonly #messages: readonly Message[];
  readonly #constants: readonly CpuBuffer[];
  /** A run's workspace holds its frame, its arena and its threads' scratch memory. */
  readonly #arenaOffset: number;
  readonly #scratchOffset: number;
  readonly #workspaceBytes: number;
  /** The milliseconds and the calls of each launch. */
  readonly #profile: Float64Array;
  #main: Exports[string] | undefined;
  /** What the workers know it by, once they do. */
  #number = 0;
  #run: Run = { outputs: [], heaps: [] };

  constructor(runtime: Runtime, program: Program, { background, profile }: CompileOptions = {}) {
    super(program);
    const { module, constants, messages, launches, scratchBytes } = emit(program, runtime.features, {
      profile,
    });
    if (isNamed("WEFT_DEBUG")) runtime.logger.debug("code", program.name, () => printModule(module));
    this.#runtime = runtime;
    this.#messages = messages;
    this.#constants = constants.map(adoptBytes);
    this.#arenaOffset = aligned(4 * (program.inputs.length + program.outputs.length + constants.length) || 1);
    this.#scratchOffset = this.#arenaOffset + aligned(program.arenaBytes);
    this.#workspaceBytes = this.#scratchOffset + scratchBytes;
    this.#profile = new Float64Array(profile ? 2 * launches.length : 0);
    if (profile)
      this.timings = this.#timingsOf(launches.map(({ kernel, nodes }) => ({ name: kernel.name, nodes })));

    const bytes = encode(module);
    const refuse = (cause: unknown): never => {
      throw new BackendError(`WebAssembly cannot compile ${program.name}: ${messageOf(cause)}`, {
        fix: "If the function is very large, compile it in parts, or keep its loops from unrolling.",
        cause,
      });
    };
    try {
      if (!background) this.#accept(compile(bytes));
      else this.ready = compileLater(bytes).then((compiled) => this.#accept(compiled), refuse);
    } catch (cause) {
      refuse(cause);
    }
  }

  runInto(inputs: readonly CpuBuffer[], outputs: (CpuBuffer | undefined)[]): void {
    const main = this.#main;
    if (!main || inputs.length !== this.inputCount) throw this.misuse(inputs.length);
    const runtime = this.#runtime;
    const buffers = [...inputs, ...outputs, ...this.#constants];
    const workspace = runtime.enter(buffers, this.#workspaceBytes);
    const { address } = workspace;
    const { words } = runtime.memory.space;
    for (let i = 0; i < buffers.length; i++) words[address / 4 + i] = buffers[i]?.storage.address ?? 0;
    const outer = this.#run;
    const run: Run = this.#messages.length > 0 ? (this.#run = { outputs, heaps: [] }) : outer;
    try {
      main(address, address + this.#arenaOffset, address + this.#scratchOffset);
    } finally {
      for (let i = 0; i < outputs.length; i++) buffers[inputs.length + i]?.storage.noteWritten();
      for (const heap of run.heaps) if (heap) runtime.memory.space.give(heap.address, heap.bytes);
      this.#run = outer;
      runtime.leave(workspace);
      run.watch?.end(run.wasStopped === true);
    }
  }

  dispose(): void {
    this.isDisposed = true;
    this.#main = undefined;
    this.#withdraw();
  }

  protected allocate(type: TensorType, bytes: number): CpuBuffer {
    return CpuBuffer.of(type, bytes);
  }

  protected fetch({ dtype, shape }: TensorType, address: number): HostArray {
    return { dtype, shape, data: this.#runtime.memory.copyOut({ dtype, shape }, address) };
  }

  protected keep(type: TensorType, address: number): CpuBuffer {
    return CpuBuffer.adopt(this.fetch(type, address));
  }

  #timingsOf(launches: readonly Pick<KernelTiming, "name" | "nodes">[]): () => KernelTiming[] {
    const totals = this.#profile;
    return () =>
      launches
        .map((launch, i) => ({ ...launch, milliseconds: totals[2 * i], calls: totals[2 * i + 1] }))
        .filter(({ calls }) => calls > 0);
  }

  #accept(module: CompiledModule): void {
    if (this.isDisposed) return;
    const host = {
      memory: this.#runtime.memory.space.linear,
      rem: (a: number, b: number): number => a % b,
      tell: (message: number): void => this.hear(this.#messages[message], PARCEL, this.#run.outputs),
      grow: (message: number, heap: number): void => this.#grow(this.#messages[message], heap),
      poll: (message: number): number => this.#poll(message),
      share: (): number => this.#number || this.#share(module),
      time: (launch: number, sign: number): void => {
        this.#profile[2 * launch] += sign * performance.now();
        if (sign > 0) this.#profile[2 * launch + 1]++;
      },
    };
    this.#main = instantiate(module, { host, Math }).main;
  }

  #poll(message: number): number {
    const run = this.#run;
    // Only a program that listens for the signal has to be told of it.
    const interval = isNamed("SIGINT") ? (run.watch ??= new Watch()).poll(message) : LONGEST_INTERVAL;
    run.wasStopped = interval === 0;
    if (run.wasStopped) this.hear(this.#messages[message], PARCEL, run.outputs);
    return interval;
  }

  #share(module: CompiledModule): number {
    const { workers } = this.#runtime;
    this.#number = workers.share(module);
    collected.register(this, { workers, number: this.#number }, this);
    return this.#number;
  }

  #withdraw(): void {
    if (collected.unregister(this)) this.#runtime.workers.forget(this.#number);
    this.#number = 0;
  }

  #grow(message: Message, heap: number): void {
    const { memory } = this.#runtime;
    const { space } = memory;
    const { heaps, outputs } = this.#run;
    const [count, width] = new Float64Array(space.bytes.buffer, PARCEL, 2);
    const old = heaps[heap];
    const least = aligned(count * width);
    for (const bytes of [Math.max(least, 2 * (old?.bytes ?? 0), SMALLEST_HEAP), least]) {
      const address = count > MAX_ELEMENTS ? 0 : memory.tryTake(bytes);
      if (address === 0) continue;
      if (old) {
        space.bytes.copyWithin(address, old.address, old.address + old.bytes);
        space.give(old.address, old.bytes);
      }
      heaps[heap] = { address, bytes };
      return new Float64Array(space.bytes.buffer, PARCEL, 2).set([address, bytes]);
    }
    this.hear(message, PARCEL, outputs);
  }
}

function adoptBytes({ buffer, byteOffset, byteLength }: TypedArray): CpuBuffer {
  return CpuBuffer.adopt({
    dtype: "uint8",
    shape: [byteLength],
    data: new Uint8Array(buffer, byteOffset, byteLength),
  });
}
