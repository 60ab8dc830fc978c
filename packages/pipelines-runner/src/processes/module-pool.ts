// The task processes of one pipeline module. Starting Node and importing the module takes far longer than a cheap
// task, so processes are kept. Components with different environments get different processes, since a module or a
// library may read a variable as it loads.
import { messageOf } from "@weft/core/internal/environment";
import { PipelineError } from "@weft/core/pipeline";
import { digestOf } from "../digest.ts";
import type { Values } from "../interpreter/engine.ts";
import { readIfThere } from "../store/files.ts";
import { secretNamesOf } from "../tasks/secrets.ts";
import type { Description, ModuleAddress } from "./protocol.ts";
import { type Output, TaskWorker } from "./task-worker.ts";

export interface Lease {
  readonly worker: TaskWorker;
  /** Whether the code that it runs is still the code that was fingerprinted. */
  isCurrent(): boolean;
  release(): void;
}

interface Member {
  readonly worker: TaskWorker;
  /** Its environment, as JSON. */
  readonly kind: string;
  state: "starting" | "idle" | "busy";
  isCurrent: boolean;
}

interface Waiter {
  readonly kind: string;
  resolve(member: Member): void;
  reject(error: unknown): void;
}

export interface PoolOptions {
  /** The URL of the converter's loader, for a module that has none beside it. */
  readonly loader?: string;
  /** The URLs of modules to import before it. */
  readonly plugins?: readonly string[];
  /** How many idle processes are kept. */
  readonly size: number;
  readonly signal?: AbortSignal;
}

const NEVER = new AbortController().signal;

export class ModulePool {
  readonly module: ModuleAddress;
  readonly description: Description;
  /** By id. Unlike a fingerprint, which lists captured words, these are safe to store. */
  readonly functionDigests: Readonly<Record<string, string>>;
  readonly #options: PoolOptions;
  readonly #members = new Set<Member>();
  readonly #waiters = new Set<Waiter>();

  private constructor(
    module: ModuleAddress,
    description: Description,
    options: PoolOptions,
    first: TaskWorker,
  ) {
    this.module = module;
    this.description = description;
    const digests = Object.entries(description.fingerprints).map(
      ([id, each]) => [id, "digest" in each ? each.digest : ""] as const,
    );
    this.functionDigests = Object.fromEntries(digests);
    this.#options = options;
    this.#members.add({
      worker: first,
      kind: "{}",
      state: "idle",
      isCurrent: this.#areUnchanged(description.files),
    });
  }

  /** Starts the first process, which builds the pipeline. What the module prints meanwhile goes to standard error. */
  static async open(module: ModuleAddress, options: PoolOptions): Promise<ModulePool> {
    const worker = new TaskWorker(process.env);
    try {
      const request = {
        module,
        loader: options.loader,
        plugins: options.plugins,
        secrets: [],
        describe: true,
      };
      const show: Output = (chunk) => void process.stderr.write(chunk);
      const { description } = await worker.ask("load", request, show, options.signal ?? NEVER);
      return new ModulePool(module, description as Description, options, worker);
    } catch (error) {
      await worker.close();
      if (options.signal?.aborted) throw new PipelineError("The run was interrupted.", { site: null });
      const problem = messageOf(error);
      throw problem.includes(module.file)
        ? error
        : new PipelineError(`Cannot load ${module.file}: ${problem}`, { site: null });
    }
  }

  /** Of the module and the user's files that it imports, wherever they lie. */
  get digest(): string {
    return digestOf(
      this.description.files
        .map(({ digest }) => digest)
        .sort()
        .join(),
    );
  }

  async checkArguments(given: Values): Promise<Values> {
    const lease = await this.lease({}, NEVER);
    try {
      return (await lease.worker.ask("check", { arguments: given }, () => undefined, NEVER)).arguments;
    } finally {
      lease.release();
    }
  }

  /** The first process with that environment to be free, whether it is an old one or one started for the purpose. */
  async lease(env: Readonly<Record<string, string>>, signal: AbortSignal): Promise<Lease> {
    signal.throwIfAborted();
    const kind = JSON.stringify(env);
    let giveUp = (): void => undefined;
    const member = await new Promise<Member>((resolve, reject) => {
      const waiter = { kind, resolve, reject };
      giveUp = () => void (this.#waiters.delete(waiter) && reject(signal.reason));
      signal.addEventListener("abort", giveUp);
      this.#waiters.add(waiter);
      this.#match();
    }).finally(() => signal.removeEventListener("abort", giveUp));
    const lazyFiles = this.description.files.filter(({ isLazy }) => isLazy);
    return {
      worker: member.worker,
      isCurrent: () => member.isCurrent && this.#areUnchanged(lazyFiles),
      release: () => this.#free(member),
    };
  }

  async close(): Promise<void> {
    const members = [...this.#members];
    this.#members.clear();
    await Promise.all(members.map(({ worker }) => worker.close()));
  }

  #free(member: Member): void {
    member.state = "idle";
    // Kept in the order of their last use.
    if (this.#members.delete(member)) this.#members.add(member);
    this.#match();
  }

  #match(): void {
    const inState = (state: Member["state"]): Member[] =>
      [...this.#members].filter((each) => each.state === state);
    for (const member of inState("idle")) if (!member.worker.isUsable) this.#drop(member);
    const coming = new Set(inState("starting"));
    for (const waiter of this.#waiters) {
      const idle = inState("idle").findLast(({ kind }) => kind === waiter.kind);
      if (idle) {
        idle.state = "busy";
        this.#waiters.delete(waiter);
        waiter.resolve(idle);
      } else {
        const promised = [...coming].find(({ kind }) => kind === waiter.kind);
        if (promised) coming.delete(promised);
        else void this.#start(waiter.kind);
      }
    }
    for (const member of inState("idle").slice(0, -this.#options.size)) this.#drop(member);
  }

  #drop(member: Member): void {
    this.#members.delete(member);
    void member.worker.close();
  }

  async #start(kind: string): Promise<void> {
    const worker = new TaskWorker({ ...process.env, ...(JSON.parse(kind) as Record<string, string>) });
    const member: Member = { worker, kind, state: "starting", isCurrent: false };
    this.#members.add(member);
    const secrets = secretNamesOf(this.description.spec);
    try {
      const { loader, plugins } = this.#options;
      const request = { module: this.module, loader, plugins, secrets, describe: false };
      await worker.ask("load", request, () => undefined, NEVER);
      member.isCurrent = this.#areUnchanged(this.description.files);
      this.#free(member);
    } catch (error) {
      const wasMember = this.#members.has(member);
      this.#drop(member);
      const waiter = [...this.#waiters].find((each) => each.kind === kind);
      if (waiter) this.#waiters.delete(waiter);
      waiter?.reject(
        new PipelineError(`Importing ${this.module.file} again failed: ${messageOf(error)}`, { site: null }),
      );
      if (wasMember) this.#match();
    }
  }

  #areUnchanged(files: Description["files"]): boolean {
    return files.every(({ path, digest }) => digestOf(readIfThere(path) ?? "") === digest);
  }
}
