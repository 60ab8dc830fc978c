// What comes before a run on any engine: load the pipeline, check the arguments, and find or make the run's folder.
import { ArgumentError } from "@weft/core/internal/environment";
import {
  isOfKind,
  isPipelineSpec,
  type JsonValue,
  own,
  PIPELINE_VERSION,
  type PipelineSpec,
  requireJson,
} from "@weft/core/internal/pipeline";
import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { listRuns } from "./history.ts";
import type { Values } from "./interpreter/engine.ts";
import type { RunOptions } from "./options.ts";
import { ModulePool } from "./processes/module-pool.ts";
import { LOADING, type ModuleAddress } from "./processes/protocol.ts";
import type { RunFolder, RunRecord } from "./store/run-folder.ts";
import { Store } from "./store/store.ts";
import { artifactAt } from "./tasks/importer.ts";
import { secretNamesOf, Secrets } from "./tasks/secrets.ts";

/** The path or URL of a module, with `#name` for an export other than the default, or a spec with no functions. */
export type PipelineSource = string | URL | PipelineSpec;

export interface PreparedRun {
  readonly store: Store;
  readonly run: RunFolder;
  readonly record: RunRecord;
  /** The caller closes it. */
  readonly pool?: ModulePool;
}

export async function prepareRun(
  source: PipelineSource,
  options: RunOptions,
  engine: { readonly name: string; readonly parallelism: number },
): Promise<PreparedRun> {
  if (LOADING in globalThis) {
    throw new ArgumentError(
      "A pipeline's module starts a run as it is imported, so each of its workers would too.",
      {
        fix: "Start the run from another file, or with `weft pipeline run`.",
      },
    );
  }
  const store = new Store(options.store);
  const parallelism = options.parallelism ?? engine.parallelism;
  const isModule = typeof source === "string" || source instanceof URL;
  const { loader, plugins, signal } = options;
  const pool = isModule
    ? await ModulePool.open(addressOf(source), { loader, plugins, signal, size: parallelism })
    : undefined;
  try {
    const spec = pool?.description.spec ?? checkedSpec(source);
    const resumed = options.resume ? findResumed(store, options.resume, spec, engine.name) : undefined;
    const earlier = resumed?.read();
    const added = typeof options.args === "function" ? options.args(spec) : options.args;
    const givenArguments = checkArguments(spec, { ...earlier?.givenArguments, ...added });
    const secrets = new Secrets(secretNamesOf(spec));
    for (const [name, value] of Object.entries(givenArguments))
      secrets.guard(`The argument "${name}"`)(Buffer.from(JSON.stringify(value)));
    const record: RunRecord = {
      engine: engine.name,
      startedAt: earlier?.startedAt ?? Date.now(),
      spec,
      givenArguments,
      arguments: (await pool?.checkArguments(givenArguments)) ?? checkKinds(spec, givenArguments),
      limits: {
        parallelism,
        maxDepth: options.maxDepth ?? earlier?.limits.maxDepth ?? 100,
        maxIterations: options.maxIterations ?? earlier?.limits.maxIterations ?? 10_000,
      },
      readsCache: options.cache ?? earlier?.readsCache ?? true,
      module: pool && { ...pool.module, digest: pool.digest, functions: pool.functionDigests },
      bundle: options.bundle === undefined ? earlier?.bundle : existingFolder(options.bundle),
    };
    return { store: store.create(), run: resumed ?? store.run(newId()), record, pool };
  } catch (error) {
    await pool?.close();
    throw error;
  }
}

export function addressOf(source: string | URL): ModuleAddress {
  const url = source instanceof URL || source.startsWith("file:") ? new URL(source) : undefined;
  const whole = url ? fileURLToPath(url) + url.hash : String(source);
  const [, path = whole, name] = (!existsSync(whole) && /^(.+)#([^#/\\]+)$/s.exec(whole)) || [];
  const file = resolve(path);
  if (!existsSync(file)) throw new ArgumentError(`There is no file ${file}.`, { site: null });
  if (!statSync(file).isFile() || !/\.(?:[cm]?[jt]s|[jt]sx)$/.test(realpathSync(file))) {
    throw new ArgumentError(`${file} is not a TypeScript or JavaScript file.`, {
      fix: "Name the module that exports the pipeline.",
      site: null,
    });
  }
  return { file: realpathSync(file), export: name };
}

function checkedSpec(source: unknown): PipelineSpec {
  if (isPipelineSpec(source)) return source;
  throw new ArgumentError(
    `Expected the path of a pipeline's module, or a spec of version ${PIPELINE_VERSION}.`,
    {
      fix: "Tasks run in other processes, which import the module. Pass its path, not the pipeline itself.",
    },
  );
}

/** Ids sort by time. */
function newId(): string {
  const time = new Date().toISOString().replace(/\D/g, "");
  return `${time.slice(0, 8)}-${time.slice(8)}-${randomUUID().slice(0, 6)}`;
}

function findResumed(store: Store, which: string | true, spec: PipelineSpec, engine: string): RunFolder {
  const id =
    which === true
      ? listRuns({ store: store.folder }).find(({ pipeline }) => pipeline === spec.name)?.id
      : which;
  const refuse = (problem: string, fix: string): never => {
    throw new ArgumentError(problem, { fix, site: null });
  };
  const run = store.findRun(
    id ?? refuse(`${store.folder} has no run of ${spec.name} to resume.`, "Start one."),
  );
  const earlier = run.read();
  if (earlier.spec.name !== spec.name) {
    refuse(
      `${run.id} is a run of ${earlier.spec.name}, not of ${spec.name}.`,
      "`weft pipeline runs` lists the runs.",
    );
  }
  if (earlier.engine !== "local" && earlier.engine !== engine && !run.readEnding()) {
    refuse(`${run.id} may still be going on its cluster.`, `Resume it with --engine ${earlier.engine}.`);
  }
  return run;
}

/** Refuses unknown names and what JSON cannot hold, and makes artifacts of paths. */
function checkArguments(spec: PipelineSpec, given: Values): Values {
  const { inputs } = spec.root;
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([name, value]) => {
      if (!Object.hasOwn(inputs, name)) {
        const fix = `It takes ${Object.keys(inputs).join(", ") || "none"}.`;
        throw new ArgumentError(`${spec.name} has no input "${name}".`, { fix, site: null });
      }
      const what = `The argument "${name}"`;
      requireJson(value, what);
      const { type } = inputs[name];
      if (type.kind !== "artifact") return [name, value];
      const artifact = (each: JsonValue): JsonValue => {
        const { uri, metadata = {} } = (typeof each === "string" ? { uri: each } : Object(each)) as Values;
        if (typeof uri === "string") return artifactAt(uri, Object(metadata) as Values, what);
        throw new ArgumentError(`${what} must be a path${type.isList ? ", or a list of them" : ""}.`, {
          site: null,
        });
      };
      return [name, type.isList ? [value].flat().map(artifact) : artifact(value)];
    }),
  );
}

/** A spec has no schemas to run, only kinds. */
function checkKinds(spec: PipelineSpec, given: Values): Values {
  for (const [name, { type, isOptional, default: fallback }] of Object.entries(spec.root.inputs)) {
    const value = own(given, name);
    if (value === undefined && !isOptional && fallback === undefined) {
      throw new ArgumentError(`${spec.name} needs the argument "${name}".`, {
        fix: `Give it with --arg ${name}=VALUE.`,
        site: null,
      });
    }
    if (
      value !== undefined &&
      type.kind !== "artifact" &&
      !isOfKind(value, type.kind) &&
      !(value === null && isOptional)
    ) {
      throw new ArgumentError(
        `The argument "${name}" must be of type ${type.kind}, but it is ${JSON.stringify(value)}.`,
        { site: null },
      );
    }
  }
  return given;
}

function existingFolder(path: string): string {
  if (existsSync(path) && statSync(path).isDirectory()) return resolve(path);
  throw new ArgumentError(`There is no folder ${resolve(path)}.`, {
    fix: "`weft pipeline bundle` writes one.",
    site: null,
  });
}
