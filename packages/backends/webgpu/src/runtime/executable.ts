// A compiled function. Its bind groups name buffers, so it keeps those the same from run to run: variables are
// updated in place, and a small batch or result is copied through a buffer of the function's own.
import { type Executable, isDynamic } from "@weft/core";
import {
  type Buffer,
  flattened,
  type GpuProgram,
  type Resource,
  type Shader,
} from "@weft/kernel/internal/gpu";
import { roundedUp, type Steps } from "../device/pool.ts";
import { Dispatch, type Launch, type Socket } from "./dispatch.ts";
import { Host } from "./host.ts";
import type { Ticket } from "./ledger.ts";
import { disposedError, type Runtime } from "./runtime.ts";
import { GpuTensor, wordsOf } from "./tensors.ts";

/** Up to here, a copy costs less than making bind groups. */
const MOST_COPIED_BYTES = 2 ** 20;
const FIRST_LIST_BYTES = 1024;

/** An input or an output. */
interface Port extends Socket {
  /** Whether any shader or statement names it. */
  isUsed: boolean;
  own: GPUBuffer | undefined;
  /** The id of the tensor that the last run was given. */
  last: number | undefined;
}

const collector = new FinalizationRegistry<(() => void)[]>((releases) =>
  releases.forEach((release) => release()),
);

export class GpuExecutable implements Executable<GpuTensor> {
  readonly ready: Promise<void> | undefined;
  readonly dispatches = new Map<Launch, Dispatch>();
  readonly #runtime: Runtime;
  readonly #program: GpuProgram;
  readonly #host: Host;
  readonly #inputs: readonly Port[];
  readonly #outputs: readonly Port[];
  readonly #sockets = new Map<Buffer, Socket>();
  readonly #lists: Socket[] = [];
  /** For each result, its place among the donations, or -1. */
  readonly #donationOf: readonly number[];
  readonly #isGuarded: boolean;
  /** A single op is seldom given the same buffers twice, and is too little work to pay for a copy. */
  readonly #copiedBytes: number;
  /** They must not refer to this object. */
  readonly #releases: (() => void)[] = [];
  #isPrepared = false;
  #lastSubmission = -1;

  constructor(runtime: Runtime, program: GpuProgram, { isSingleOp = false, background = false }) {
    this.#runtime = runtime;
    this.#program = program;
    this.#copiedBytes = isSingleOp ? -1 : MOST_COPIED_BYTES;
    const port = (): Port => ({ buffer: undefined, isUsed: false, own: undefined, last: undefined });
    this.#inputs = program.inputs.map(port);
    this.#outputs = program.outputs.map(port);
    this.#donationOf = program.outputs.map((_, at) =>
      program.donations.findIndex(({ result }) => result === at),
    );
    for (const [buffer, resource] of program.resources) this.#sockets.set(buffer, this.#socketFor(resource));

    const statements = flattened(program.main);
    for (const launch of statements.filter((it) => it.kind === "launch")) {
      const sockets = launch.kernel.buffers.map((buffer) => this.#sockets.get(buffer) as Socket);
      this.dispatches.set(launch, new Dispatch(runtime, launch, sockets));
    }
    this.#isGuarded = statements.some((it) =>
      it.kind === "launch" ? (it.kernel as Shader).isGuarded : ["call", "effect", "fault"].includes(it.kind),
    );
    this.#host = new Host(runtime, program, this.#sockets, this.dispatches);
    if (background) this.ready = this.#compiled();
    collector.register(this, this.#releases, this.#releases);
  }

  run(inputs: readonly GpuTensor[], donated?: readonly boolean[]): GpuTensor[] {
    const { commands, ledger } = this.#runtime;
    if (commands.broken) throw commands.broken;
    const { outputs, donations, reports } = this.#program;
    const results = outputs.map((type, position) => {
      const at = this.#donationOf[position];
      const input = at >= 0 && donated?.[at] ? inputs[donations[at].param] : undefined;
      return input && !input.isShared ? input : new GpuTensor(type);
    });
    this.#runtime.enqueue(this.#job(ledger.issue(reports, this.#isGuarded), [...inputs], [...results]));
    return results;
  }

  dispose(): void {
    collector.unregister(this.#releases);
    this.#runtime.inTurn(() => this.#releases.splice(0).forEach((release) => release()));
  }

  #socketFor(resource: Resource): Socket {
    if (resource.kind === "input" || resource.kind === "output") {
      const port = (resource.kind === "input" ? this.#inputs : this.#outputs)[resource.position];
      port.isUsed = true;
      return port;
    }
    const socket = { buffer: resource.kind === "status" ? this.#runtime.ledger.status : undefined };
    if (resource.kind === "heap") this.#lists.push(socket);
    return socket;
  }

  async #compiled(): Promise<void> {
    await Promise.all([...this.dispatches.values()].map(({ pipeline }) => pipeline.ready));
  }

  *#job(ticket: Ticket, inputs: readonly GpuTensor[], results: readonly GpuTensor[]): Steps {
    const { ledger, pool } = this.#runtime;
    let origin = this.#isGuarded ? ticket : undefined;
    const spoiled = inputs.find((input) => input.origin?.failure)?.origin;
    for (const { origin: earlier } of inputs)
      if (earlier && earlier.serial > (origin?.serial ?? 0)) origin = earlier;
    const kept = new Set<GpuTensor>();
    try {
      yield* this.#keepVariables(inputs, results, kept);
      if (spoiled && !this.#isGuarded) origin = spoiled;
      else if (spoiled && !ticket.failure) throw spoiled.failure?.error;
      else if (!ticket.failure) {
        for (const wait of this.#record(ticket, inputs, results)) {
          yield wait;
          if (ticket.failure) break;
        }
      }
    } catch (error) {
      origin = ticket;
      // With no room for a copy, a variable goes on with its old buffer.
      for (const { param, result } of this.#program.donations) {
        if (!kept.has(results[result])) kept.add(results[result].lookAt(inputs[param]));
      }
      // What the device has printed or failed at came first.
      yield (yield* ledger.read([], () => undefined)).catch(() => undefined);
      if (!ticket.failure) ledger.fail(ticket, error);
    }
    for (const result of results) if (!kept.has(result)) result.origin = origin;
    for (const list of this.#lists) {
      if (list.buffer) pool.release(list.buffer);
      list.buffer = undefined;
    }
    ledger.recorded = ticket.serial;
  }

  /** Each result that takes an input's place starts as that input, and stays so if the run fails. */
  *#keepVariables(inputs: readonly GpuTensor[], results: readonly GpuTensor[], kept: Set<GpuTensor>): Steps {
    const { commands, tensors } = this.#runtime;
    commands.submitIfWorthwhile();
    for (const { param, result } of this.#program.donations) {
      const [old, next] = [inputs[param], results[result]];
      if (next !== old) {
        next.origin = old.origin;
        if (old.buffer) commands.copy(old.buffer, 0, yield* tensors.bufferOf(next), 0, old.bytes);
        else next.host = old.host;
      }
      kept.add(next);
    }
  }

  *#record(ticket: Ticket, inputs: readonly GpuTensor[], results: readonly GpuTensor[]): Steps {
    const { commands, tensors, pool } = this.#runtime;
    if (!this.#isPrepared) yield* this.#prepare();
    for (let at = 0; at < inputs.length; at++) {
      const [port, input] = [this.#inputs[at], inputs[at]];
      if (!input.buffer && !input.host) throw disposedError();
      if (!port.isUsed) continue;
      const isNew = port.last !== undefined && port.last !== input.id;
      port.last = input.id;
      if (isNew && input.bytes <= this.#copiedBytes) yield* this.#copyIn(port, input);
      else port.buffer = input.buffer ?? (yield* tensors.bufferOf(input));
    }
    const copied: number[] = [];
    for (let at = 0; at < results.length; at++) {
      const [port, result] = [this.#outputs[at], results[at]];
      if (isDynamic(result.shape)) continue;
      port.buffer = result.buffer ?? (yield* tensors.bufferOf(result));
      if (this.#donationOf[at] >= 0 || result.bytes > this.#copiedBytes) continue;
      port.buffer = port.own ??= yield* this.#acquire(result.bytes);
      copied.push(at);
    }
    for (const list of this.#lists) list.buffer = yield* pool.acquire(FIRST_LIST_BYTES);

    try {
      yield* this.#host.run(ticket, results);
    } finally {
      this.#lastSubmission = commands.submissions;
    }
    for (const at of copied)
      commands.copy(
        this.#outputs[at].own as GPUBuffer,
        0,
        results[at].buffer as GPUBuffer,
        0,
        results[at].bytes,
      );
  }

  /** A batch that was only uploaded goes straight here, and never needs a buffer of its own. */
  *#copyIn(port: Port, input: GpuTensor): Steps {
    const { commands } = this.#runtime;
    const own = (port.buffer = port.own ??= yield* this.#acquire(input.bytes));
    if (input.buffer) return commands.copy(input.buffer, 0, own, 0, input.bytes);
    if (this.#lastSubmission === commands.submissions) commands.submit();
    if (input.host) commands.write(own, wordsOf(input.host));
  }

  *#prepare(): Steps {
    const { commands, pool, limits } = this.#runtime;
    const { resources, temporaries, state } = this.#program;
    const sizes = temporaries.map((words) => roundedUp(4 * words, limits.bufferBytes));
    for (const [buffer, resource] of resources) {
      const socket = this.#sockets.get(buffer) as Socket;
      if (socket.buffer) continue;
      if (resource.kind === "temporary") {
        const bytes = sizes[resource.number];
        const equals = sizes.slice(0, resource.number).filter((size) => size === bytes);
        const [scratch, giveUp] = yield* pool.scratch(bytes, equals.length);
        socket.buffer = scratch;
        this.#releases.push(giveUp);
      } else if (resource.kind === "constant" || (resource.kind === "state" && state.length > 0)) {
        const words = resource.kind === "constant" ? wordsOf(resource) : state;
        commands.write((socket.buffer = yield* this.#acquire(words.byteLength)), words);
      }
    }
    if ([...this.dispatches.values()].some(({ pipeline }) => !pipeline.compiled)) yield this.#compiled();
    this.#isPrepared = true;
  }

  *#acquire(bytes: number): Steps<GPUBuffer> {
    const { pool } = this.#runtime;
    const buffer = yield* pool.acquire(bytes);
    this.#releases.push(pool.release.bind(pool, buffer));
    return buffer;
  }
}
