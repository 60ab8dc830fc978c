// Finds the plugins that a command was given or that the project lists, and imports them.
import { Option } from "commander";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Refusal } from "./refusal.ts";

export interface Plugin {
  /** A package's name or a path. */
  readonly specifier: string;
  /** What it is relative to. */
  readonly folder: string;
  /** Who asked for it. */
  readonly source: string;
}

export interface PluginFlags {
  readonly plugin?: readonly string[];
}

/** An option that may be given many times. */
export function repeatable(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value, earlier: string[] = []) => [...earlier, value]);
}

export function pluginOption(): Option {
  return repeatable("--plugin <module>", "import a package or a file first (repeatable)");
}

/** Those of the `weft` field in the nearest package.json above a folder, and then those of `--plugin`. */
export function findPlugins(folder: string, flagged: readonly string[]): Plugin[] {
  const flags = flagged.map((specifier) => ({ specifier, folder: process.cwd(), source: "--plugin" }));
  for (let at = resolve(folder); ; at = dirname(at)) {
    const source = join(at, "package.json");
    if (existsSync(source)) {
      return [...listedIn(source).map((specifier) => ({ specifier, folder: at, source })), ...flags];
    }
    if (dirname(at) === at) return flags;
  }
}

function listedIn(manifest: string): string[] {
  let field: unknown;
  try {
    field = (JSON.parse(readFileSync(manifest, "utf8").replace(/^\uFEFF/, "")) as { weft?: unknown } | null)
      ?.weft;
  } catch (error) {
    throw new Refusal(`Cannot read ${manifest}: ${(error as Error).message}`);
  }
  if (field === undefined) return [];
  const isObject = typeof field === "object" && field !== null && !Array.isArray(field);
  // The converter reads, and checks, the rest of the field.
  const { plugins = [] } = (isObject ? field : { plugins: null }) as { plugins?: unknown };
  const isName = (name: unknown): name is string => typeof name === "string" && name !== "";
  if (Array.isArray(plugins) && plugins.every(isName)) return plugins;
  throw new Refusal(
    `The "weft" field of ${manifest} is ${JSON.stringify(field)}.\n` +
      'Write it as { "plugins": ["a-package", "./a/file.js"] }.',
  );
}

/** What an `import` in a file of this folder would load. Throws if there is nothing. */
export async function locate(specifier: string, folder: string): Promise<string> {
  if (specifier.startsWith(".") || isAbsolute(specifier)) {
    const path = resolve(folder, specifier);
    // A package's folder stands for the package, which can import itself by name.
    const manifest = join(path, "package.json");
    if (existsSync(manifest)) {
      const { name, exports } = JSON.parse(readFileSync(manifest, "utf8")) as Record<
        string,
        string | undefined
      >;
      if (exports && name) return locate(name, path);
      return pathToFileURL(createRequire(manifest).resolve("./")).href;
    }
    if (!existsSync(path)) throw new Error(`There is no file ${path}.`);
    return pathToFileURL(path).href;
  }
  const { moduleResolve } = await import("import-meta-resolve");
  return moduleResolve(specifier, pathToFileURL(join(folder, "package.json")), new Set(["node", "import"]))
    .href;
}

/** One of Weft's packages as the project has it, so that its plugins meet the same container; or else this command's own. */
export async function importOwn<Module>(name: string, folder: string): Promise<Module> {
  return (await import(await locate(name, folder).catch(() => name))) as Module;
}

function labelOf({ specifier, source }: Plugin): string {
  return `The plugin ${JSON.stringify(specifier)}, from ${source},`;
}

function locatePlugin(plugin: Plugin): Promise<string> {
  return locate(plugin.specifier, plugin.folder).catch((cause: Error) => {
    throw new Refusal(
      `${labelOf(plugin)} was not found: ${cause.message}\nInstall or build it. The path of a file starts with ./ or ../.`,
    );
  });
}

/** The plugins' URLs, for other processes to import. */
export function locatePlugins(folder: string, flagged: readonly string[] = []): Promise<string[]> {
  return Promise.all(findPlugins(folder, flagged).map(locatePlugin));
}

/** Gives the plugin's URL. */
export async function loadPlugin(plugin: Plugin): Promise<string> {
  const url = await locatePlugin(plugin);
  try {
    if (/\.[cm]?tsx?$/.test(url)) await import("@weft/autograph/register");
    await import(url);
  } catch (cause) {
    throw new Refusal(
      `${labelOf(plugin)} failed as it loaded: ${cause instanceof Error ? cause.message : String(cause)}`,
    );
  }
  return url;
}

export async function loadPlugins(folder: string, flagged: readonly string[]): Promise<string[]> {
  const urls = [];
  for (const plugin of findPlugins(folder, flagged)) urls.push(await loadPlugin(plugin));
  return urls;
}
