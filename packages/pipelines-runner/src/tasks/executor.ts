// Carries out one attempt at a task, for either engine: reuses an earlier result if it may, or else runs the task in a
// folder of its own, and stores what it made. Outputs move into place only when they are whole, and the cache and
// the journal name them only after that, so a crash at any moment leaves nothing half-written to be reused.
import { messageOf } from "@weft/core/environment";
import { type ComponentSpec, type JsonValue, PipelineError } from "@weft/core/pipeline";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { hostname } from "node:os";
import { delimiter, dirname, join, relative, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Attempt, TaskRequest, Values } from "../interpreter/engine.ts";
import { type RunFacts, runFact } from "../interpreter/run-facts.ts";
import { valueIn } from "../interpreter/steps.ts";
import type { ModulePool } from "../processes/module-pool.ts";
import { artifactsIn, Digests, measure, type StoredArtifact } from "../store/artifacts.ts";
import { readEntry, writeEntry } from "../store/cache.ts";
import type { Journal, RunEvent, TaskEvent } from "../store/journal.ts";
import { planOf, type RunFolder, type RunRecord } from "../store/run-folder.ts";
import { IN_STORE, type Store } from "../store/store.ts";
import { keyOf, type TaskKey } from "./cache-key.ts";
import { importArtifact } from "./importer.ts";
import { fileNameOf, type Job, type Product } from "./job.ts";
import { type Host, runCommand } from "./run-command.ts";
import { runFunction } from "./run-function.ts";
import { Secrets, secretNamesOf } from "./secrets.ts";
import { TaskLog } from "./task-log.ts";

export interface ExecutorSetup {
  readonly store: Store;
  readonly run: RunFolder;
  readonly record: RunRecord;
  /** Only a pipeline with functions needs one. */
  readonly pool?: ModulePool;
  readonly onEvent?: (event: RunEvent) => void;
}

/** The longest wait that a timer can hold. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export class Executor {
  readonly #setup: ExecutorSetup;
  readonly #facts: RunFacts;
  readonly #journal: Journal;
  readonly #secrets: Secrets;
  readonly #env: NodeJS.ProcessEnv;
  readonly #digests = new Digests();
  readonly #warned = new Set<string>();
  /** The tasks that had succeeded before this process took part in the run. */
  readonly #finished = new Map<string, TaskEvent>();

  constructor(setup: ExecutorSetup) {
    const { run, record } = setup;
    this.#setup = setup;
    this.#facts = planOf(run, record).facts;
    this.#journal = run.journal();
    this.#secrets = new Secrets(secretNamesOf(record.spec));
    this.#env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !this.#secrets.names.includes(name)),
    );
    if (record.bundle !== undefined) this.#env.PATH = `${record.bundle}${delimiter}${process.env.PATH ?? ""}`;
    for (const event of this.#journal.readNew()) {
      if (event.kind === "task" && event.status === "succeeded") this.#finished.set(event.path, event);
    }
  }

  /** Rejects only if the journal cannot be written. */
  async attempt(request: TaskRequest, signal: AbortSignal): Promise<Attempt> {
    const { name, path, attempt, after, inputs } = request;
    const worker = `${hostname()}:${process.pid}`;
    const event: TaskEvent = {
      kind: "task",
      name,
      path,
      status: "running",
      cached: false,
      attempt,
      startedAt: Date.now(),
      worker,
      after,
      inputs,
    };
    let result: Attempt & { key?: string };
    try {
      result = await this.#carryOut(request, signal, () => this.#tell({ ...event, inputs: {} }));
    } catch (error) {
      result = signal.aborted
        ? { status: "cancelled" }
        : { status: "failed", error: this.#secrets.hide(messageOf(error)) };
    }
    this.#tell({ ...event, ...result, endedAt: Date.now() });
    const { key: _, ...told } = result;
    return told;
  }

  #tell(event: RunEvent): void {
    this.#journal.append(event);
    this.#setup.onEvent?.(event);
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.#tell({ kind: "warning", message });
    this.#warned.add(message);
  }

  async #carryOut(
    request: TaskRequest,
    signal: AbortSignal,
    onStart: () => void,
  ): Promise<Attempt & { key?: string }> {
    const { store, run, record, pool } = this.#setup;
    const component =
      request.component === null ? record.spec.root : record.spec.components[request.component];
    const host: Host = { env: this.#env, runFact: (name) => runFact(name, this.#facts, request) };
    if (component.implementation.kind === "importer") {
      return {
        status: "succeeded",
        cached: false,
        outputs: importArtifact(component, component.implementation, request.inputs, host),
      };
    }
    const sources = {
      store,
      digests: this.#digests,
      description: pool?.description,
      bundle: record.bundle,
      host,
    };
    const { key, unhashable } = await keyOf(request, component, sources);
    if (unhashable && request.cache && request.cache.maxStalenessSeconds !== 0) {
      this.#warn(`${component.name ?? request.name} is not cached, because ${unhashable}.`);
    }
    if (component.implementation.kind === "function") {
      const { id } = component.implementation;
      if (!isDeepStrictEqual(pool?.description.fingerprints[id], record.module?.fingerprints[id])) {
        this.#warn(
          `${component.name ?? request.name} captures other values on ${hostname()}'s worker than where the run began. The worker's are used.`,
        );
      }
    }
    const earlier = await this.#reuse(request, component, { key, unhashable });
    if (earlier) return { status: "succeeded", cached: true, outputs: earlier, key };

    signal.throwIfAborted();
    onStart();
    const { outputs, isStale } = await this.#runInFolder(request, component, host, signal);
    if (isStale) {
      this.#warn(
        "The pipeline's code has changed since the run began. Tasks that may have seen the change are not cached.",
      );
      return { status: "succeeded", cached: false, outputs };
    }
    if (request.cache && !unhashable)
      writeEntry(store, key, { outputs, createdAt: Date.now(), run: run.id, path: request.path });
    return { status: "succeeded", cached: false, outputs, key };
  }

  async #reuse(
    request: TaskRequest,
    component: ComponentSpec,
    { key, unhashable }: TaskKey,
  ): Promise<Values | undefined> {
    const { store, run, record } = this.#setup;
    const finished = this.#finished.get(request.path);
    // An exit handler clears up after the tasks of each resumption.
    if (
      finished?.key === key &&
      finished.outputs &&
      !request.isCleanup &&
      (await this.#areIntact(finished.outputs, component))
    ) {
      return finished.outputs;
    }
    if (!request.cache || !record.readsCache || unhashable) return undefined;
    const entry = readEntry(store, key);
    const { maxStalenessSeconds = Infinity } = request.cache;
    if (!entry || maxStalenessSeconds === 0 || Date.now() - entry.createdAt > maxStalenessSeconds * 1000)
      return undefined;
    if (entry.run === run.id && entry.path !== request.path) return undefined;
    return (await this.#areIntact(entry.outputs, component)) ? entry.outputs : undefined;
  }

  async #areIntact(outputs: Values, component: ComponentSpec): Promise<boolean> {
    for (const [name, { type }] of Object.entries(component.outputs)) {
      for (const artifact of type.kind === "artifact" ? artifactsIn(valueIn(outputs, name)) : []) {
        const path = this.#setup.store.pathOf(String(artifact?.uri));
        if (path !== undefined && (await this.#digests.of(path, artifact)) !== artifact?.digest) return false;
      }
    }
    return true;
  }

  async #runInFolder(
    request: TaskRequest,
    component: ComponentSpec,
    host: Host,
    signal: AbortSignal,
  ): Promise<{ outputs: Values; isStale?: boolean }> {
    const { store, run, pool } = this.#setup;
    const { implementation } = component;
    // A process can outlive the worker that started it, so no two attempts ever share a folder.
    const folder = join(run.folder, "work", randomUUID().replaceAll("-", "").slice(0, 20));
    const made = Object.keys(component.outputs).filter(
      (name) => component.outputs[name].type.kind === "artifact",
    );
    const given = Object.entries(request.inputs).filter(
      ([name]) => component.inputs[name].type.kind === "artifact",
    );
    const stdout = implementation.kind === "container" ? run.stdoutFile(request.path) : undefined;
    const log = new TaskLog({ log: run.logFile(request.path), stdout }, request.attempt, this.#secrets);
    const limit = new AbortController();
    const stop = (): void => limit.abort();
    let timer: NodeJS.Timeout | undefined;
    const job: Job = {
      request,
      component,
      parameters: Object.fromEntries(
        Object.entries(request.inputs).filter(([name]) => component.inputs[name].type.kind !== "artifact"),
      ),
      inputs: Object.fromEntries(
        given
          .filter(([, value]) => value !== null)
          .map(([name, value]) => [
            name,
            artifactsIn(value).map(({ uri, metadata }) => ({ uri: store.pathOf(uri) ?? uri, metadata })),
          ]),
      ),
      outputs: Object.fromEntries(made.map((name, at) => [name, join(folder, fileNameOf(name, at))])),
      scratch: `${folder}.scratch`,
      secrets: this.#secrets.valuesOf("secrets" in implementation ? implementation.secrets : []),
      output: log.write,
      signal,
      begin: () => {
        if (signal.aborted) stop();
        signal.addEventListener("abort", stop);
        if (request.timeoutSeconds)
          timer = setTimeout(stop, Math.min(request.timeoutSeconds * 1000, MAX_TIMER_MS));
        return limit.signal;
      },
    };
    try {
      if (made.length > 0) mkdirSync(folder, { recursive: true });
      let product: Product;
      try {
        if (implementation.kind === "container") product = await runCommand(job, implementation, host);
        else if (implementation.kind === "function" && pool)
          product = await runFunction(job, implementation, pool);
        else
          throw new PipelineError("Its function is in a module.", {
            fix: "Run the module, not its spec.",
            site: null,
          });
        limit.signal.throwIfAborted();
      } catch (error) {
        if (!limit.signal.aborted) throw error;
        throw new PipelineError(`It ran past its timeout of ${request.timeoutSeconds} s.`, { site: null });
      } finally {
        clearTimeout(timer);
        signal.removeEventListener("abort", stop);
        log.close();
      }
      return { outputs: await this.#keep(job, product, folder), isStale: product.isStale };
    } finally {
      for (const left of [folder, job.scratch]) {
        if (existsSync(left)) await rm(left, { recursive: true, force: true }).catch(() => undefined);
      }
    }
  }

  /** Checks and hashes what an attempt made, and moves its folder among the artifacts. */
  async #keep(job: Job, product: Product, folder: string): Promise<Values> {
    const { store } = this.#setup;
    const home = `artifacts/${relative(dirname(folder), folder)}`;
    const outputs: [string, JsonValue][] = Object.entries(product.parameters);
    for (const [name, offered] of Object.entries(job.outputs)) {
      const { type } = job.component.outputs[name];
      const artifacts: StoredArtifact[] = [];
      for (const { uri, metadata = {} } of Object.hasOwn(product.artifacts, name)
        ? product.artifacts[name]
        : [{}]) {
        const place = typeof uri === "string" && uri !== "" ? uri : offered;
        const path = store.pathOf(place);
        const watch = (): ((chunk: Buffer) => void) => this.#secrets.guard(`The output "${name}"`);
        const content = path === undefined ? {} : await measure(path, { flush: true, watch });
        const inside =
          place.startsWith(folder + sep) &&
          `${IN_STORE}${home}/${relative(folder, place).replaceAll(sep, "/")}`;
        artifacts.push({ uri: inside || place, metadata, ...content });
      }
      const value = type.kind === "artifact" && type.isList ? artifacts : artifacts.at(0);
      if (value) outputs.push([name, value]);
    }
    for (const [name, value] of outputs)
      this.#secrets.guard(`The output "${name}"`)(Buffer.from(JSON.stringify(value) ?? ""));
    if (Object.keys(job.outputs).length > 0) {
      mkdirSync(join(store.folder, "artifacts"), { recursive: true });
      renameSync(folder, join(store.folder, home));
    }
    return Object.fromEntries(outputs);
  }
}
