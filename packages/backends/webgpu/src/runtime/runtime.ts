// The device with all that its users share. Calls are recorded at once, unless an earlier one is waiting, say for
// a predicate: then they queue up behind it, and so stay in order.
import { ArgumentError, type HostArray } from "@weft/core";
import { unclaimedReads } from "@weft/core/internal";
import { Commands } from "../device/commands.ts";
import type { Connection } from "../device/connect.ts";
import type { Limits } from "../device/limits.ts";
import { Pipelines } from "../device/pipelines.ts";
import { Pool, type Steps } from "../device/pool.ts";
import { Ledger } from "./ledger.ts";
import { arrayFrom, type GpuTensor, Tensors } from "./tensors.ts";

export class Runtime {
  readonly commands: Commands;
  readonly pool: Pool;
  readonly tensors: Tensors;
  readonly ledger: Ledger;
  readonly pipelines: Pipelines;
  /** Each handles its own errors. Those before `#first` are done. */
  readonly #jobs: (Steps | undefined)[] = [];
  #first = 0;

  constructor(
    readonly connection: Connection,
    readonly limits: Limits,
  ) {
    const { device } = connection.tfjs;
    const commands = (this.commands = new Commands(device));
    this.pool = new Pool(connection.tfjs, commands);
    this.tensors = new Tensors(this.pool, commands);
    const ledger = (this.ledger = new Ledger(commands, this.pool));
    this.pipelines = new Pipelines(device);
    // A log should not have to wait for a read that may never come.
    commands.onIdle = () => (ledger.hasPrints ? ledger.collect() : commands.submit());
  }

  enqueue(job: Steps): void {
    if (this.#jobs.push(job) === 1) this.#resume((it) => it.next());
  }

  /** Does something that cannot wait or fail, after all calls so far. */
  inTurn(action: () => void): void {
    if (this.#jobs.length === 0) action();
    else this.enqueue({ next: () => ({ done: true, value: action() }) } as Steps);
  }

  /** Settles with what `job` gives, which is a promise of its own so that later calls need not wait for it. */
  promised<Result>(job: Steps<Promise<Result>>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.enqueue(
        (function* () {
          try {
            resolve(yield* job);
          } catch (error) {
            reject(error);
          }
        })(),
      );
    });
  }

  read(tensor: GpuTensor): Promise<HostArray> {
    return this.promised(this.#read(tensor, this.ledger.issued));
  }

  /** Throws what a read at this serial should, once the records before it are in. */
  requireSound(tensor: GpuTensor, serial: number): void {
    this.ledger.report(serial);
    if (tensor.origin?.failure) throw tensor.origin.failure.error;
  }

  *#read(tensor: GpuTensor, serial: number): Steps<Promise<HostArray>> {
    if (this.commands.broken) throw this.commands.broken;
    const { host, buffer, dtype, settled: shape } = tensor;
    const ranges = buffer ? [{ buffer, offset: 0, bytes: tensor.bytes }] : [];
    return yield* this.ledger.read(ranges, ([bytes]) => {
      this.requireSound(tensor, serial);
      if (!host && !buffer) throw disposedError();
      if (host) return host;
      const array = arrayFrom({ dtype, shape }, bytes);
      unclaimedReads.add(array.data);
      return array;
    });
  }

  #resume(first: (job: Steps) => IteratorResult<Promise<unknown>, void>): void {
    const jobs = this.#jobs;
    for (let advance = first; this.#first < jobs.length; advance = (job) => job.next()) {
      const step = advance(jobs[this.#first] as Steps);
      if (!step.done) {
        step.value.then(
          () => this.#resume((job) => job.next()),
          (error: unknown) => this.#resume((job) => job.throw(error)),
        );
        return;
      }
      jobs[this.#first++] = undefined;
    }
    jobs.length = this.#first = 0;
  }
}

export function disposedError(): ArgumentError {
  return new ArgumentError("This tensor has been disposed.", {
    site: null,
    fix: "Keep it out of `using`, or dispose of it after its last use.",
  });
}
