// A loop program that has been compiled and loaded. A run is one call into C.
import {
  BackendError,
  type CompileOptions,
  type Executable,
  faultError,
  type HostArray,
  InterruptedError,
  interruptedError,
  isDynamic,
  type KernelTiming,
  performEffect,
  type TensorType,
  type TypedArray,
} from "@weft/core";
import type { Program } from "@weft/kernel";
import type { LibraryHandle } from "koffi";
import { FRAME } from "../c/interface.ts";
import { aligned, type Message } from "../c/main.ts";
import { emit, ENTRY, wholeFile } from "../c/program.ts";
import { byteLength, type NativeBuffer } from "./memory.ts";
import type { Listener, Runtime } from "./runtime.ts";

/**
 * C knows a run's memory only by address, and the garbage collector may free whatever JavaScript will not look
 * at again. So its inputs stay here while it runs.
 */
const running: unknown[] = [];

const collected = new FinalizationRegistry<{ runtime: Runtime; arenaBytes: number }>(
  ({ runtime, arenaBytes }) => runtime.forgetArena(arenaBytes),
);

export class NativeExecutable implements Executable<NativeBuffer> {
  readonly ready: Promise<void> | undefined;
  readonly timings: (() => KernelTiming[]) | undefined;
  readonly #runtime: Runtime;
  readonly #name: string;
  readonly #inputCount: number;
  readonly #outputs: readonly TensorType[];
  /** For each output: its size, or -1 if that is left to run time; and its donation's position, or -1. */
  readonly #outputBytes: readonly number[];
  readonly #donationOf: readonly number[];
  readonly #donations: Program["donations"];
  readonly #arenaBytes: number;
  readonly #messages: readonly Message[];
  readonly #polls: boolean;
  readonly #constants: readonly NativeBuffer[];
  readonly #constantTable: NativeBuffer;
  readonly #profile: NativeBuffer | undefined;
  /** koffi unloads it when it is collected. */
  #library: LibraryHandle | undefined;
  #entry = 0;
  #isDisposed = false;
  #runs = 0;

  constructor(runtime: Runtime, program: Program, { background, profile }: CompileOptions = {}) {
    const { name, inputs, outputs, donations, arenaBytes, scratchBytes } = program;
    const emitted = emit(program, runtime.compiler.dialect, { profile });
    runtime.logger.debug("code", name, () => wholeFile(emitted));
    const adopt = (data: TypedArray): NativeBuffer => {
      const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
      return runtime.memory.adopt({ dtype: "uint8", shape: [bytes.length], data: bytes });
    };
    this.#runtime = runtime;
    this.#name = name;
    this.#inputCount = inputs.length;
    this.#outputs = outputs;
    this.#outputBytes = outputs.map((type) => (isDynamic(type.shape) ? -1 : byteLength(type)));
    this.#donations = donations;
    const donationOf = outputs.map(() => -1);
    donations.forEach(({ result }, position) => (donationOf[result] = position));
    this.#donationOf = donationOf;
    this.#arenaBytes = aligned(arenaBytes) + scratchBytes;
    this.#messages = emitted.messages;
    this.#polls = emitted.messages.some(({ kind }) => kind === "poll");
    this.#constants = emitted.constants.map(adopt);
    this.#constantTable = adopt(Float64Array.from(this.#constants, ({ address }) => address));
    if (profile) {
      const launches = emitted.launches.map(({ kernel, nodes }) => ({ name: kernel.name, nodes }));
      const totals = (this.#profile = adopt(new Float64Array(2 * launches.length)));
      this.timings = () => {
        const numbers = new Float64Array(totals.memory, totals.offset, 2 * launches.length);
        return launches
          .map((launch, i) => ({ ...launch, milliseconds: numbers[2 * i], calls: numbers[2 * i + 1] }))
          .filter(({ calls }) => calls > 0);
      };
    }
    collected.register(this, { runtime, arenaBytes: this.#arenaBytes });

    if (!background) this.#accept(runtime.libraries.load(name, emitted));
    else
      this.ready = runtime.libraries.loadInBackground(name, emitted).then((library) => this.#accept(library));
  }

  run(inputs: readonly NativeBuffer[], donated?: readonly boolean[]): NativeBuffer[] {
    const { memory } = this.#runtime;
    const types = this.#outputs;
    const outputs = new Array<NativeBuffer>(types.length);
    for (let i = 0; i < types.length; i++) {
      const donation = this.#donationOf[i];
      const bytes = this.#outputBytes[i];
      if (donation >= 0 && donated?.[donation]) outputs[i] = inputs[this.#donations[donation].param];
      else if (bytes >= 0) outputs[i] = memory.allocate(types[i], bytes);
    }
    this.runInto(inputs, outputs);
    for (let i = 0; donated && i < this.#donations.length; i++) {
      const { result } = this.#donations[i];
      if (donated[i]) outputs[result] = outputs[result].move();
    }
    return outputs;
  }

  /** Runs on the caller's storage. The place of a result with a run-time length is empty, and gets filled. */
  runInto(inputs: readonly NativeBuffer[], outputs: (NativeBuffer | undefined)[]): void {
    if (this.#entry === 0 || inputs.length !== this.#inputCount) throw this.#misuse(inputs.length);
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
    this.#isDisposed = true;
    this.#entry = 0;
    // An effect may dispose of the function that it runs in.
    if (this.#runs > 0) return;
    this.#library?.unload();
    this.#library = undefined;
    this.#runtime.forgetArena(this.#arenaBytes);
  }

  #accept(library: LibraryHandle): void {
    this.#library = library;
    this.#entry = Number(library.symbol(ENTRY));
    if (this.#isDisposed) this.dispose();
  }

  #runListening(outputs: (NativeBuffer | undefined)[]): void {
    let failure: { error: unknown } | undefined;
    const listener: Listener = {
      hear: (message, numbers) => {
        try {
          this.#hear(this.#messages[message], numbers, outputs);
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
      if (this.#isDisposed) this.dispose();
      if (holds) interrupts.release(failure?.error instanceof InterruptedError);
    }
    if (failure) throw failure.error;
  }

  #hear(message: Message, at: number, outputs: (NativeBuffer | undefined)[]): void {
    const { memory, copy } = this.#runtime;
    const fetch = (type: TensorType, address: number): NativeBuffer => {
      const buffer = memory.allocate(type);
      copy(buffer.address, address, byteLength(type));
      return buffer;
    };
    const count = message.kind === "effect" ? 2 * message.values.length : 2;
    const numbers = fetch({ dtype: "float64", shape: [count] }, at).view();
    const handedOver = ({ dtype, shape }: TensorType, position: number): NativeBuffer => {
      const known = isDynamic(shape) ? [numbers[2 * position + 1], ...shape.slice(1)] : shape;
      return fetch({ dtype, shape: known }, numbers[2 * position]);
    };
    switch (message.kind) {
      case "fault":
        throw faultError(message.node, message.fault, numbers[0], numbers[1]);
      case "poll":
        throw interruptedError(message.node);
      case "reserve":
        throw faultError(message.node, "memory", numbers[0], numbers[1]);
      case "result":
        outputs[message.position] = handedOver(this.#outputs[message.position], 0);
        return;
      case "effect": {
        const values = message.node.inputs.map(({ type }, position): HostArray => {
          const buffer = handedOver(type, position);
          return { dtype: buffer.dtype, shape: buffer.shape, data: buffer.view().slice() };
        });
        performEffect(message.node, values);
      }
    }
  }

  #misuse(given: number): BackendError {
    if (this.#isDisposed) return new BackendError(`${this.#name} has been disposed of, and cannot run.`);
    if (this.#entry !== 0)
      return new BackendError(`${this.#name} takes ${this.#inputCount} inputs, not ${given}.`);
    return new BackendError(`${this.#name} is not compiled yet.`, { fix: "Wait for its `ready` first." });
  }
}
