// The host's side of a loop program, for any backend that runs one in memory that it can read at once:
// where results go, and what a running program's messages mean.
import {
  BackendError,
  bytesOf,
  type Executable,
  faultError,
  type HostArray,
  interruptedError,
  isDynamic,
  performEffect,
  sizeOf,
  type TensorType,
} from "@weft/core";
import type { Culprit, MainStatement, Program } from "../loops/program.ts";

export type Launch = Extract<MainStatement, { kind: "launch" }>;

/**
 * A statement that calls the host, with some numbers: for a fault its `a` and `b`, for a failed `reserve` the
 * same, and for each tensor that is handed over its address and its length.
 */
export type Message = Exclude<MainStatement, Launch>;

/** As much of a message as the host needs. */
export type Notice =
  | { readonly kind: "poll" | "reserve"; readonly node: Culprit }
  | Pick<Extract<Message, { kind: "fault" }>, "kind" | "node" | "fault">
  | Pick<Extract<Message, { kind: "effect" }>, "kind" | "node">
  | Pick<Extract<Message, { kind: "result" }>, "kind" | "position">;

export type Signature = Pick<Program, "name" | "inputs" | "outputs" | "donations">;

export interface MovableBuffer<Buffer> extends TensorType {
  /** A new owner for its memory, so that disposing of this one frees nothing. */
  move(): Buffer;
}

export function byteLength({ dtype, shape }: TensorType): number {
  return sizeOf(shape) * bytesOf(dtype);
}

/** Rounds a count of bytes up to whole cache lines. */
export function aligned(bytes: number): number {
  return Math.ceil(bytes / 64) * 64;
}

/** How many numbers come with a message. */
export function numbersIn(message: Notice): number {
  return message.kind === "effect" ? 2 * message.node.inputs.length : 2;
}

export abstract class LoopExecutable<Buffer extends MovableBuffer<Buffer>> implements Executable<Buffer> {
  protected readonly inputCount: number;
  protected isDisposed = false;
  readonly #name: string;
  readonly #outputs: readonly TensorType[];
  /** For each output: its size, or -1 if that is left to run time; and its donation's position, or -1. */
  readonly #outputBytes: readonly number[];
  readonly #donationOf: readonly number[];
  readonly #donations: Program["donations"];

  constructor({ name, inputs, outputs, donations }: Signature) {
    this.#name = name;
    this.inputCount = inputs.length;
    this.#outputs = outputs;
    this.#outputBytes = outputs.map((type) => (isDynamic(type.shape) ? -1 : byteLength(type)));
    this.#donations = donations;
    const donationOf = outputs.map(() => -1);
    donations.forEach(({ result }, position) => (donationOf[result] = position));
    this.#donationOf = donationOf;
  }

  run(inputs: readonly Buffer[], donated?: readonly boolean[]): Buffer[] {
    const types = this.#outputs;
    const outputs = new Array<Buffer>(types.length);
    for (let i = 0; i < types.length; i++) {
      const donation = this.#donationOf[i];
      const bytes = this.#outputBytes[i];
      if (donation >= 0 && donated?.[donation]) outputs[i] = inputs[this.#donations[donation].param];
      else if (bytes >= 0) outputs[i] = this.allocate(types[i], bytes);
    }
    this.runInto(inputs, outputs);
    for (let i = 0; donated && i < this.#donations.length; i++) {
      const { result } = this.#donations[i];
      if (donated[i]) outputs[result] = outputs[result].move();
    }
    return outputs;
  }

  /** Runs on the caller's storage. The place of a result with a run-time length is empty, and gets filled. */
  abstract runInto(inputs: readonly Buffer[], outputs: (Buffer | undefined)[]): void;

  /** Storage with any contents. */
  protected abstract allocate(type: TensorType, bytes: number): Buffer;

  /** A copy of what a running program has at an address. */
  protected abstract fetch(type: TensorType, address: number): HostArray;

  /** The same, as a buffer. */
  protected abstract keep(type: TensorType, address: number): Buffer;

  /** Does what a message asks, given the address of its numbers in float64. If it throws, the run ends. */
  protected hear(message: Notice, address: number, outputs: (Buffer | undefined)[]): void {
    const numbers = this.fetch({ dtype: "float64", shape: [numbersIn(message)] }, address).data;
    const settled = ({ dtype, shape }: TensorType, position: number): TensorType => ({
      dtype,
      shape: isDynamic(shape) ? shape.with(0, numbers[2 * position + 1]) : shape,
    });
    switch (message.kind) {
      case "fault":
        throw faultError(message.node, message.fault, numbers[0], numbers[1]);
      case "poll":
        throw interruptedError(message.node);
      case "reserve":
        throw faultError(message.node, "memory", numbers[0], numbers[1]);
      case "result":
        outputs[message.position] = this.keep(settled(this.#outputs[message.position], 0), numbers[0]);
        return;
      case "effect":
        performEffect(
          message.node,
          message.node.inputs.map(({ type }, at) => this.fetch(settled(type, at), numbers[2 * at])),
        );
    }
  }

  /** The error for a run that cannot begin. */
  protected misuse(given: number): BackendError {
    if (this.isDisposed) return new BackendError(`${this.#name} has been disposed of, and cannot run.`);
    if (given !== this.inputCount)
      return new BackendError(`${this.#name} takes ${this.inputCount} inputs, not ${given}.`);
    return new BackendError(`${this.#name} is not compiled yet.`, { fix: "Wait for its `ready` first." });
  }
}
