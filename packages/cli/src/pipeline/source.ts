// Finds what `weft pipeline compile` and `bundle` work on: a module's export, or a KFP file.
import type { compilePipeline } from "@weft/pipelines-dsl";
import { addressOf, findExport } from "@weft/pipelines-runner/internal";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { loadPlugins } from "../plugins.ts";
import { readSpec } from "./yaml.ts";

const LOADER = "@weft/autograph/register";

export interface Source {
  readonly value: Parameters<typeof compilePipeline>[0];
  /** The file, the way from its exports to the value, and the URLs of the plugins that were loaded before it. */
  readonly module?: {
    readonly file: string;
    readonly path: readonly string[];
    readonly plugins: readonly string[];
  };
}

/** Runs a command's work, and then ends the process, even if the module has left a timer or a connection open. */
export async function withSource(
  given: string,
  flagged: readonly string[] | undefined,
  work: (source: Source) => Promise<void>,
): Promise<void> {
  try {
    await work(await loadSource(given, flagged));
  } finally {
    // By then an error has been printed and has set the exit code.
    setTimeout(() => process.exit(), 100).unref();
  }
}

/** What the module prints goes to standard error from here on, since standard output is for the YAML. */
async function loadSource(given: string, flagged: readonly string[] = []): Promise<Source> {
  if (/\.(?:ya?ml|json)$/i.test(given)) return { value: await readSpec(given) };
  const address = addressOf(given);
  const { file } = address;
  globalThis.console = new console.Console(process.stderr);
  await import(LOADER);
  const plugins = await loadPlugins(dirname(file), flagged);
  const exports = (await import(pathToFileURL(file).href)) as Record<string, unknown>;
  // A component can be compiled too, and only the compiler can tell one from another function.
  const isFunction = (value: unknown): value is Source["value"] => typeof value === "function";
  const { value, path } = findExport(exports, address, isFunction);
  return { value, module: { file, plugins, path } };
}
