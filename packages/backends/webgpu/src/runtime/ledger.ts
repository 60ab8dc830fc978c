// What has been printed, and what has failed. Nobody waits for a call, so shaders leave records on the device,
// and each read brings those back first. A failure also halts the device: until a read has reported it, the calls
// that could change a variable, print or fail are dropped, as if the exception had skipped them.
import { faultError, type HostArray, performEffect } from "@weft/core";
import { type Report, reportedTypes, STATUS_LAYOUT } from "@weft/kernel/internal/gpu";
import type { Commands } from "../device/commands.ts";
import { type Pool, roundedUp, type Steps } from "../device/pool.ts";
import { arrayFrom } from "./tensors.ts";

const { halted, used, header, printWords, longestRecord } = STATUS_LAYOUT;

/** One call. */
export interface Ticket {
  readonly serial: number;
  readonly reports: readonly Report[];
  /** Set if it failed, or was dropped because of another's failure. */
  failure?: { readonly error: unknown };
}

export interface Range {
  readonly buffer: GPUBuffer;
  readonly offset: number;
  readonly bytes: number;
}

export class Ledger {
  readonly status: GPUBuffer;
  /** The serial of the last call that was made, and of the last one whose commands are all recorded. */
  issued = 0;
  recorded = 0;
  /** The guarded calls that may yet turn out to have failed, by their serials as a shader has them. */
  readonly #open = new Map<number, Ticket>();
  #unreported: Ticket | undefined;
  /** The most words of prints on the device, or undefined if no shader can have left any record. */
  #waiting: number | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly commands: Commands,
    readonly pool: Pool,
  ) {
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const size = 4 * (header + printWords + longestRecord);
    this.status = commands.device.createBuffer({ size, usage: STORAGE | UNIFORM | COPY_SRC | COPY_DST });
  }

  get hasPrints(): boolean {
    return (this.#waiting ?? 0) > 0;
  }

  issue(reports: readonly Report[], isGuarded: boolean): Ticket {
    const ticket: Ticket = { serial: ++this.issued, reports, failure: undefined };
    if (!isGuarded) return ticket;
    if (this.#unreported) ticket.failure = this.#unreported.failure;
    else this.#open.set(ticket.serial | 0, ticket);
    return ticket;
  }

  /** To be called before a dispatch that may leave records. */
  expect(words: number): void {
    if ((this.#waiting ?? 0) + words > printWords) this.collect();
    this.#waiting = (this.#waiting ?? 0) + words;
  }

  /** Brings back the records so far, and performs them in their turn. */
  collect(): void {
    const step = this.read([], () => undefined).next();
    if (step.done) step.value.catch(() => undefined);
  }

  /** As `collect`, with the bytes of some ranges as they are now. It waits only to get a large staging buffer. */
  *read<Result>(
    ranges: readonly Range[],
    finish: (contents: ArrayBuffer[]) => Result,
  ): Steps<Promise<Result>> {
    const { commands, pool } = this;
    const logBytes = this.#waiting === undefined ? 0 : 4 * (header + this.#waiting + longestRecord);
    const all = [{ buffer: this.status, offset: 0, bytes: logBytes }, ...ranges];
    const total = all.reduce((sum, { bytes }) => sum + bytes, 0);
    const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
    const size = roundedUp(total, commands.device.limits.maxBufferSize);
    const staging = total > 0 ? yield* pool.acquire(size, usage) : undefined;
    let end = 0;
    const starts = all.map(({ buffer, offset, bytes }) => {
      if (staging) commands.copy(buffer, offset, staging, end, bytes);
      return (end += bytes) - bytes;
    });
    // While it waited, the log may have been collected, but nothing can have been added.
    if (logBytes > 0) commands.clear(this.status, 4 * used, 4);
    this.#waiting = undefined;
    commands.submit();

    const { recorded } = this;
    const arrived = Promise.all([staging?.mapAsync(GPUMapMode.READ), commands.validated]).then(
      () => {
        const mapped = staging?.getMappedRange() ?? new ArrayBuffer(0);
        const contents = all.map(({ bytes }, at) => mapped.slice(starts[at], starts[at] + bytes));
        staging?.unmap();
        if (staging) pool.release(staging);
        return contents;
      },
      // Mapping fails a moment before the loss of the device is told.
      (error: unknown) => new Promise<unknown>((resolve) => setTimeout(resolve, 10, error)),
    );
    const done = this.#turn.then(async () => {
      const contents = await arrived;
      if (commands.broken || !Array.isArray(contents)) throw commands.broken ?? contents;
      const [log, ...rest] = contents as ArrayBuffer[];
      if (logBytes > 0) this.#perform(log);
      for (const [key, { serial }] of this.#open) {
        if (serial > recorded) break;
        this.#open.delete(key);
      }
      return finish(rest);
    });
    this.#turn = done.catch(() => undefined);
    return done;
  }

  /** Throws the failure that no read has reported yet, if it came before this serial. */
  report(serial: number): void {
    const ticket = this.#unreported;
    if (!ticket || ticket.serial > serial) return;
    this.#unreported = undefined;
    throw ticket.failure?.error;
  }

  /** Fails a call, and drops the guarded ones after it. */
  fail(ticket: Ticket, error: unknown): void {
    ticket.failure ??= { error };
    this.#unreported ??= ticket;
    for (const [key, later] of this.#open) {
      if (later.serial < ticket.serial) continue;
      later.failure ??= ticket.failure;
      this.#open.delete(key);
    }
  }

  #perform(log: ArrayBuffer): void {
    const words = new Int32Array(log);
    for (let at = header; at < header + words[used];) {
      const ticket = this.#open.get(words[at]);
      if (!ticket) return;
      const report = ticket.reports[words[at + 1]];
      at += 2;
      const values = reportedTypes(report).map((type): HostArray => {
        const array = arrayFrom(type, log, 4 * at);
        at += array.data.length;
        return { ...array, data: array.data.slice() };
      });
      try {
        if (report.kind === "effect") performEffect(report.node, values);
        else throw faultError(report.node, report.fault, values[0].data[0], values[1].data[0]);
      } catch (error) {
        const endsRun = report.kind === "fault" || report.node.op === "fail";
        // A print that throws cannot undo what the device has done since, so only its error is passed on.
        if (!endsRun) this.#unreported ??= { ...ticket, failure: { error } };
        else {
          this.fail(ticket, error);
          this.commands.clear(this.status, 4 * halted, 4);
        }
      }
    }
  }
}
