// Runs a function or a command once, in a folder of the attempt's own, and moves that folder into the store if it
// succeeds. A process can outlive the worker that started it, so no two attempts ever share one.
import { type ArtifactValue, type ComponentSpec, type JsonValue, PipelineError } from "@weft/core/pipeline";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, relative, sep } from "node:path";
import type { TaskRequest, Values } from "../interpreter/engine.ts";
import type { ModulePool } from "../processes/module-pool.ts";
import { artifactsIn, measure, type StoredArtifact } from "../store/artifacts.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { IN_STORE, type Store } from "../store/store.ts";
import { fileNameOf, type Job, type Product } from "./job.ts";
import { type Host, runCommand } from "./run-command.ts";
import { runFunction } from "./run-function.ts";
import type { Secrets } from "./secrets.ts";
import { TaskLog } from "./task-log.ts";

export interface Workplace {
  readonly store: Store;
  readonly run: RunFolder;
  readonly pool?: ModulePool;
  readonly host: Host;
  readonly secrets: Secrets;
  readonly signal: AbortSignal;
}

/** The longest wait that a timer can hold. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export async function runTask(
  request: TaskRequest,
  component: ComponentSpec,
  place: Workplace,
): Promise<{ outputs: Values; isStale?: boolean }> {
  const { run, secrets, signal } = place;
  const { implementation } = component;
  const folder = join(run.folder, "work", randomBytes(10).toString("hex"));
  const stdout = implementation.kind === "container" ? run.stdoutFile(request.path) : undefined;
  const log = new TaskLog({ log: run.logFile(request.path), stdout }, request.attempt, secrets);
  const limit = new AbortController();
  const stop = (): void => limit.abort();
  let timer: NodeJS.Timeout | undefined;
  const job: Job = {
    request,
    component,
    ...portsOf(request, component, folder, place.store),
    scratch: `${folder}.scratch`,
    secrets: secrets.valuesOf("secrets" in implementation ? implementation.secrets : []),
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
    if (Object.keys(job.outputs).length > 0) mkdirSync(folder, { recursive: true });
    const product = await start(job, place).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      log.close();
    });
    // A task that ends quietly when it is told to stop has not done its work.
    limit.signal.throwIfAborted();
    return { outputs: await keep(job, product, folder, place), isStale: product.isStale };
  } catch (error) {
    if (!limit.signal.aborted || signal.aborted) throw error;
    throw new PipelineError(`It ran past its timeout of ${request.timeoutSeconds} s.`, { site: null });
  } finally {
    for (const left of [folder, job.scratch].filter(existsSync)) {
      await rm(left, { recursive: true, force: true }).catch(() => undefined);
    }
  }
}

function portsOf(
  request: TaskRequest,
  component: ComponentSpec,
  folder: string,
  store: Store,
): Pick<Job, "parameters" | "inputs" | "outputs"> {
  const isFile = (name: string): boolean => component.inputs[name].type.kind === "artifact";
  const located = ({ uri, metadata }: ArtifactValue): ArtifactValue => ({
    uri: store.pathOf(uri) ?? uri,
    metadata,
  });
  const given = Object.entries(request.inputs);
  const files = given.filter(([name, value]) => isFile(name) && value !== null);
  const made = Object.entries(component.outputs).filter(([, { type }]) => type.kind === "artifact");
  return {
    parameters: Object.fromEntries(given.filter(([name]) => !isFile(name))),
    inputs: Object.fromEntries(files.map(([name, value]) => [name, artifactsIn(value).map(located)])),
    outputs: Object.fromEntries(made.map(([name], at) => [name, join(folder, fileNameOf(name, at))])),
  };
}

async function start(job: Job, { host, pool }: Workplace): Promise<Product> {
  const { implementation } = job.component;
  if (implementation.kind === "container") return runCommand(job, implementation, host);
  if (implementation.kind === "function" && pool) return runFunction(job, implementation, pool);
  throw new PipelineError("Its function is in a module.", {
    fix: "Run the module, not its spec.",
    site: null,
  });
}

/** Checks and hashes what an attempt made, and moves its folder among the artifacts. */
async function keep(
  job: Job,
  product: Product,
  folder: string,
  { store, secrets }: Workplace,
): Promise<Values> {
  const home = `artifacts/${basename(folder)}`;
  const guardOf = (name: string): ((chunk: Buffer) => void) => secrets.guard(`The output "${name}"`);
  const outputs: [string, JsonValue][] = Object.entries(product.parameters);
  for (const [name, offered] of Object.entries(job.outputs)) {
    const { type } = job.component.outputs[name];
    const declared = Object.hasOwn(product.artifacts, name) ? product.artifacts[name] : [{}];
    const artifacts: StoredArtifact[] = [];
    for (const { uri: given, metadata = {} } of declared) {
      const uri = typeof given === "string" && given !== "" ? given : offered;
      const path = store.pathOf(uri);
      const content =
        path === undefined ? {} : await measure(path, { flush: true, watch: () => guardOf(name) });
      const moved = `${IN_STORE}${home}/${relative(folder, uri).replaceAll(sep, "/")}`;
      artifacts.push({ uri: uri.startsWith(folder + sep) ? moved : uri, metadata, ...content });
    }
    const value = type.kind === "artifact" && type.isList ? artifacts : artifacts.at(0);
    if (value) outputs.push([name, value]);
  }
  for (const [name, value] of outputs) guardOf(name)(Buffer.from(JSON.stringify(value)));
  if (Object.keys(job.outputs).length > 0) {
    mkdirSync(join(store.folder, "artifacts"), { recursive: true });
    renameSync(folder, join(store.folder, home));
  }
  return Object.fromEntries(outputs);
}
