// Runs a program's main body, which records commands, and waits only where it needs a number from the device.
import {
  BackendError,
  faultError,
  isDynamic,
  MAX_ELEMENTS,
  performEffect,
  type TensorType,
} from "@weft/core";
import {
  type Buffer,
  evaluatorOf,
  type Expression,
  type GpuProgram,
  type Handover,
  RUN,
  STATE,
  type Statement,
  type Variable,
} from "@weft/kernel/internal/gpu";
import { roundedUp, type Steps } from "../device/pool.ts";
import type { Dispatch, Launch, Socket } from "./dispatch.ts";
import type { Range, Ticket } from "./ledger.ts";
import type { Runtime } from "./runtime.ts";
import { arrayFrom, type GpuTensor } from "./tensors.ts";

/** A loop that the host counts by itself may still be ended by a failure, which it must look for now and then. */
const MOST_BLIND_TRIPS = 2048;

export class Host {
  readonly #variables = new Map<Variable, number>();
  #results: readonly GpuTensor[] = [];
  readonly #evaluators = new Map<Expression, ReturnType<typeof evaluatorOf>>();
  #blindTrips = 0;

  constructor(
    readonly runtime: Runtime,
    readonly program: GpuProgram,
    readonly sockets: ReadonlyMap<Buffer, Socket>,
    readonly dispatches: ReadonlyMap<Launch, Dispatch>,
  ) {}

  /** `results` are those of this run, for the ones whose length is known only now. */
  *run({ serial }: Ticket, results: readonly GpuTensor[]): Steps {
    this.#variables.clear();
    this.#variables.set(RUN, serial | 0);
    this.#blindTrips = 0;
    this.#results = results;
    try {
      yield* this.#block(this.program.main);
    } finally {
      this.#results = [];
    }
  }

  *#block(statements: readonly Statement[]): Steps {
    const variables = this.#variables;
    for (const it of statements) {
      switch (it.kind) {
        case "launch":
          this.dispatches.get(it)?.record(variables);
          break;
        case "let":
        case "assign":
          variables.set(it.variable, this.#value(it.value));
          break;
        case "for":
          for (let i = this.#value(it.from), end = this.#value(it.to); i < end; i += it.step) {
            variables.set(it.counter, i);
            yield* this.#trip(it.body);
          }
          break;
        case "while":
          while (this.#value(it.test)) yield* this.#trip(it.body);
          break;
        case "if":
          yield* this.#block(this.#value(it.test) ? it.whenTrue : it.whenFalse);
          break;
        case "call":
          if (!it.scalars.every((wanted) => variables.has(wanted as Variable))) yield* this.#fetch();
          break;
        case "reserve":
          yield* this.#reserve(it);
          break;
        case "fault":
          throw faultError(it.node, it.fault, this.#value(it.a), this.#value(it.b));
        case "effect":
          yield* this.#effect(it);
          break;
        case "result":
          yield* this.#result(this.#results[it.position], it.value);
          break;
        default:
          throw new BackendError(`The host cannot run a "${it.kind}" statement.`);
      }
    }
  }

  *#trip(body: readonly Statement[]): Steps {
    yield* this.#block(body);
    if (++this.#blindTrips >= MOST_BLIND_TRIPS) yield* this.#wait([]);
  }

  #value(expression: Expression): number {
    let evaluate = this.#evaluators.get(expression);
    if (!evaluate) this.#evaluators.set(expression, (evaluate = evaluatorOf(expression)));
    return evaluate(this.#variables);
  }

  #socket(buffer: Buffer): Socket {
    return this.sockets.get(buffer.storage.kind === "arena" ? STATE : buffer) as Socket;
  }

  *#wait(ranges: readonly Range[]): Steps<ArrayBuffer[]> {
    let contents: ArrayBuffer[] = [];
    this.#blindTrips = 0;
    yield yield* this.runtime.ledger.read(ranges, (arrived) => (contents = arrived));
    return contents;
  }

  *#fetch(): Steps {
    const { cells } = this.program;
    const [first, last] = [Math.min, Math.max].map((extreme) => extreme(...cells.values()));
    const buffer = this.#socket(STATE).buffer as GPUBuffer;
    const [bytes] = yield* this.#wait([{ buffer, offset: 4 * first, bytes: 4 * (last + 1 - first) }]);
    const words = new Int32Array(bytes);
    for (const [variable, word] of cells) this.#variables.set(variable, words[word - first]);
  }

  *#reserve({ buffer, rows, rowSize, node }: Extract<Statement, { kind: "reserve" }>): Steps {
    const { pool, commands, limits } = this.runtime;
    const socket = this.#socket(buffer);
    const old = socket.buffer as GPUBuffer;
    const elements = this.#value(rows) * rowSize;
    if (4 * elements <= old.size) return;
    if (elements > MAX_ELEMENTS || 4 * elements > limits.bufferBytes)
      throw faultError(node, "memory", elements, 4);
    const bytes = Math.max(4 * elements, Math.min(2 * old.size, limits.bufferBytes));
    socket.buffer = yield* pool.acquire(roundedUp(bytes, limits.bufferBytes));
    commands.copy(old, 0, socket.buffer, 0, old.size);
    pool.release(old);
  }

  *#effect({ node, values }: Extract<Statement, { kind: "effect" }>): Steps {
    const types = values.map((value, at) => this.#typeOf(node.inputs[at].type, value));
    const contents = yield* this.#wait(values.map((value, at) => this.#rangeOf(types[at], value)));
    performEffect(
      node,
      types.map((type, at) => arrayFrom(type, contents[at])),
    );
  }

  *#result(result: GpuTensor, value: Handover): Steps {
    const type = this.#typeOf(result, value);
    result.settled = type.shape;
    const { buffer, offset, bytes } = this.#rangeOf(type, value);
    this.runtime.commands.copy(buffer, offset, yield* this.runtime.tensors.bufferOf(result), 0, bytes);
  }

  #typeOf({ dtype, shape }: TensorType, { length }: Handover): TensorType {
    return { dtype, shape: length && isDynamic(shape) ? shape.with(0, this.#value(length)) : shape };
  }

  #rangeOf({ shape }: TensorType, { buffer, index }: Handover): Range {
    const start = buffer.storage.kind === "arena" ? buffer.storage.offset : 0;
    return {
      buffer: this.#socket(buffer).buffer as GPUBuffer,
      offset: start + 4 * this.#value(index),
      bytes: shape.reduce((bytes, size) => bytes * size, 4),
    };
  }
}
