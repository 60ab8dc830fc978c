// `weft pipeline run`. The result goes to standard output, and all else to standard error.
import { ArgumentError } from "@weft/core/internal/environment";
import { type JsonValue, parseParameter, type PipelineSpec } from "@weft/core/internal/pipeline";
import {
  type PipelineSource,
  readRun,
  type RunOptions,
  runPipeline,
  type RunResult,
} from "@weft/pipelines-runner";
import { addressOf, readFrom, Store } from "@weft/pipelines-runner/internal";
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { locatePlugins, type PluginFlags } from "../plugins.ts";
import { printableLines } from "../printable.ts";
import { report } from "./history.ts";
import { interruption, LOADER } from "./process.ts";
import { Progress } from "./progress.ts";
import { type ClusterFlags, importTemporal } from "./temporal.ts";

export interface RunFlags extends ClusterFlags, PluginFlags {
  readonly arg?: readonly string[];
  readonly engine?: string;
  readonly store?: string;
  readonly parallelism?: number;
  readonly cache: boolean;
  readonly resume?: string | true;
  readonly maxDepth?: number;
  readonly maxIterations?: number;
  readonly bundle?: string;
  readonly html?: string;
  readonly json?: boolean;
  readonly quiet?: boolean;
  readonly lostAfter?: number;
}

/** Of a failed task's log, how much is shown. */
const TAIL = { bytes: 8192, lines: 20 };

export async function run(file: string | undefined, flags: RunFlags): Promise<void> {
  const {
    arg = [],
    engine: asked,
    html,
    json,
    quiet,
    cache,
    address,
    namespace,
    queue,
    tls,
    lostAfter,
    plugin,
    ...shared
  } = flags;
  const cluster = { address, namespace, queue, tls, lostAfterSeconds: lostAfter };
  const { source, engine, resume } = await findPipeline(file, flags);
  if ((asked ?? engine) !== "temporal" && Object.values(cluster).some((value) => value !== undefined)) {
    const problem = "--address, --namespace, --queue, --tls and --lost-after are for Temporal.";
    throw new ArgumentError(problem, { fix: "Add --engine temporal.", site: null });
  }
  const progress = new Progress({ quiet });
  const options: RunOptions = {
    ...shared,
    resume,
    cache: cache && undefined,
    args: (spec) => {
      if (hasCommands(spec)) {
        progress.say(
          `weft: the commands in ${printableLines(file ?? spec.name)} run directly on the host, with your rights and in no container.`,
        );
      }
      return parseArguments(arg, spec);
    },
    loader: LOADER,
    plugins:
      typeof source === "string" ? await locatePlugins(dirname(addressOf(source).file), plugin) : undefined,
    signal: interruption(() =>
      progress.say("weft: stopping the tasks, then running exit handlers. Ctrl-C again quits at once."),
    ),
    onEvent: (event) => progress.take(event),
  };
  const started =
    (asked ?? engine) === "temporal"
      ? importTemporal().then(({ runOnTemporal }) => runOnTemporal(source, { ...options, ...cluster }))
      : runPipeline(source, options);
  const result = await started.finally(() => progress.close());

  if (result.status === "failed") explain(result, flags);
  if (!quiet) progress.summarise(result);
  if (json) console.log(JSON.stringify(result));
  else if (Object.keys(result.outputs).length > 0) console.log(JSON.stringify(result.outputs, null, 2));
  process.exitCode = result.interrupted ? 130 : result.status === "failed" ? 1 : 0;
  if (html !== undefined) await report(result.id, { store: flags.store, html });
}

/** With no file, the run that is resumed says what to run, and where. */
async function findPipeline(
  file: string | undefined,
  { resume, store }: RunFlags,
): Promise<{ source: PipelineSource; engine?: string; resume?: string | true }> {
  if (file === undefined && resume === undefined) {
    throw new ArgumentError("Which pipeline?", { fix: "Name its file, or a run to --resume.", site: null });
  }
  if (file === undefined) {
    const earlier = new Store(store).findRun(resume === true ? "last" : String(resume));
    const { module, spec, engine } = earlier.read();
    const source = module ? [module.file, module.export ?? []].flat().join("#") : spec;
    return { source, engine, resume: earlier.id };
  }
  if (/\.(?:ya?ml|json)$/i.test(file))
    return { source: await (await import("./yaml.ts")).readSpec(file), resume };
  addressOf(file);
  return { source: file, resume };
}

function hasCommands({ root, components }: PipelineSpec): boolean {
  return [root, ...Object.values(components)].some(
    ({ implementation }) => implementation.kind === "container",
  );
}

/** The input's type says how to read the text, so that a string arrives just as it was typed. */
function parseArguments(given: readonly string[], { root }: PipelineSpec): Record<string, JsonValue> {
  const values = new Map<string, JsonValue>();
  for (const each of given) {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(each) ?? [];
    if (name === undefined || values.has(name)) {
      const problem = name === undefined ? `--arg ${each} has no value.` : `--arg gives "${name}" twice.`;
      throw new ArgumentError(problem, { fix: "Write --arg NAME=VALUE, once for each input.", site: null });
    }
    const { type, isOptional } = Object.hasOwn(root.inputs, name)
      ? root.inputs[name]
      : { type: undefined, isOptional: false };
    const kind = type?.kind === "artifact" ? (type.isList ? "any" : "string") : (type?.kind ?? "any");
    values.set(
      name,
      parseParameter(
        text,
        isOptional && text === "null" && kind !== "string" ? "any" : kind,
        `The argument "${name}"`,
      ),
    );
  }
  return Object.fromEntries(values);
}

function explain(result: RunResult, { store }: RunFlags): void {
  const { tasks } = readRun(result.id, { store });
  const failed = tasks.find(
    ({ path, status }) => status === "failed" && result.error?.startsWith(`${path} failed`),
  );
  const size = (failed && statSync(failed.logFile, { throwIfNoEntry: false })?.size) ?? 0;
  if (failed && size > 0) {
    const lines = readFrom(failed.logFile, Math.max(0, size - TAIL.bytes))
      .toString()
      .trimEnd()
      .split("\n");
    const tail = lines.slice(-TAIL.lines).map((line) => `  | ${line}`);
    console.error(printableLines([`The log of ${failed.path} ends:`, ...tail].join("\n")));
  }
  console.error(`weft: ${printableLines(result.error ?? "")}`);
  console.error(
    `To go on from here: weft pipeline run --resume ${result.id}${store === undefined ? "" : ` --store ${quoted(store)}`}`,
  );
}

function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
