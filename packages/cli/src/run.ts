// `weft run`. The program runs in this very process, so its exit code, signals and streams are Node's own.
import { realpathSync, statSync } from "node:fs";
import type * as Core from "@weft/core";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { importOwn, loadPlugins } from "./plugins.ts";
import { Refusal } from "./refusal.ts";

const LOADER = "@weft/autograph/register";

function findProgram(file: string): string {
  const path = resolve(file);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Refusal(`There is no file ${path}.\nGive the program's path, with its extension.`);
  if (stats.isDirectory()) throw new Refusal(`${path} is a folder.\nName the program's file in it.`);
  if (!/\.(?:[cm]?[jt]s|[jt]sx)$/.test(realpathSync(path))) {
    throw new Refusal(`${path} is not TypeScript or JavaScript.\nName a file that ends in .ts or .js.`);
  }
  return path;
}

/** Loads the converter and the plugins, and gives the function that runs the program. */
export async function prepareProgram(
  file: string,
  args: readonly string[],
  flagged: readonly string[],
): Promise<() => Promise<unknown>> {
  const path = findProgram(file);
  process.argv = [process.argv[0], path, ...args];
  // `child_process.fork` passes these on, so a forked file is converted too.
  process.execArgv.push("--import", import.meta.resolve(LOADER));
  await import(LOADER);
  const plugins = await loadPlugins(dirname(path), flagged);
  for (const url of plugins) process.execArgv.push("--import", url);

  // The program knows nothing of these plugins, so it does not wait for one that is slow to start.
  const asked = process.env.WEFT_BACKEND;
  if (asked && plugins.length > 0) {
    const { Backends, container } = await importOwn<typeof Core>("@weft/core", dirname(path));
    // The program may bring this backend itself. If it does not, its first tensor says what is wrong.
    await container
      .resolve(Backends)
      .use(asked)
      .catch(() => undefined);
  }
  return () => import(pathToFileURL(path).href);
}
