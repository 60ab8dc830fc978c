// Carries out one attempt at a task, for either engine: reuses an earlier result if it may, or else runs the task. The
// cache and the journal name outputs only once they are whole and in place, so a crash at any moment leaves nothing
// half-written to be reused.
import { messageOf } from "@weft/core/internal/environment";
import { type ComponentSpec, own } from "@weft/core/internal/pipeline";
import { hostname } from "node:os";
import { delimiter } from "node:path";
import type { Attempt, TaskRequest, Values } from "../interpreter/engine.ts";
import { type RunFacts, runFact } from "../interpreter/run-facts.ts";
import type { ModulePool } from "../processes/module-pool.ts";
import { artifactsIn, Digests } from "../store/artifacts.ts";
import { readEntry, writeEntry } from "../store/cache.ts";
import type { Journal, RunEvent, TaskEvent } from "../store/journal.ts";
import { planOf, type RunFolder, type RunRecord } from "../store/run-folder.ts";
import type { Store } from "../store/store.ts";
import { keyOf, type TaskKey } from "./cache-key.ts";
import { importArtifact } from "./importer.ts";
import type { Host } from "./run-command.ts";
import { runTask } from "./run-task.ts";
import { Secrets, secretNamesOf } from "./secrets.ts";

export interface ExecutorSetup {
  readonly store: Store;
  readonly run: RunFolder;
  readonly record: RunRecord;
  /** Only a pipeline with functions needs one. */
  readonly pool?: ModulePool;
  readonly onEvent?: (event: RunEvent) => void;
}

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
    if (unhashable && request.cache) {
      this.#warn(`${component.name ?? request.name} is not cached, because ${unhashable}.`);
    }
    if (component.implementation.kind === "function") {
      const { id } = component.implementation;
      if (pool?.functionDigests[id] !== record.module?.functions[id]) {
        this.#warn(
          `${component.name ?? request.name} captures different values on ${hostname()} than where the run began, and uses those.`,
        );
      }
    }
    const earlier = await this.#reuse(request, component, { key, unhashable });
    if (earlier) return { status: "succeeded", cached: true, outputs: earlier, key };

    signal.throwIfAborted();
    onStart();
    const { outputs, isStale } = await runTask(request, component, {
      store,
      run,
      pool,
      host,
      secrets: this.#secrets,
      signal,
    });
    if (isStale) {
      this.#warn(
        "The pipeline's code has changed since the run began. Tasks that may have seen the change are not cached.",
      );
      return { status: "succeeded", cached: false, outputs };
    }
    const readsFiles = Object.values(component.inputs).some(({ type }) => type.kind === "artifact");
    if (readsFiles && (await keyOf(request, component, sources)).key !== key) {
      this.#warn(
        `${component.name ?? request.name} is not cached, because a file that it reads changed while it ran.`,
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
    for (const [name, { type, isOptional }] of Object.entries(component.outputs)) {
      if (!isOptional && type.kind === "artifact" && !Object.hasOwn(outputs, name)) return false;
      for (const artifact of type.kind === "artifact" ? artifactsIn(own(outputs, name)) : []) {
        const path = this.#setup.store.pathOf(String(artifact?.uri));
        if (path !== undefined && (await this.#digests.of(path, artifact)) !== artifact?.digest) return false;
      }
    }
    return true;
  }
}
