// `weft run`. The program runs in this very process, so its exit code, signals and streams are Node's own.
import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

const LOADER = "@weft/autograph/register";

export function findProgram(file: string): { path: string } | { problem: string } {
  const path = resolve(file);
  try {
    if (statSync(path).isDirectory())
      return { problem: `${path} is a folder. Name the program's file in it.` };
    if (!/\.(?:[cm]?[jt]s|[jt]sx)$/.test(realpathSync(path))) {
      return { problem: `${path} is not TypeScript or JavaScript. Name a file that ends in .ts or .js.` };
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return { problem: code === "ENOENT" ? `There is no file ${path}.` : message };
  }
  return { path };
}

export async function runProgram(path: string, args: readonly string[]): Promise<void> {
  process.argv = [process.argv[0], path, ...args];
  // `child_process.fork` passes these on, so a forked file is converted too.
  process.execArgv.push("--import", import.meta.resolve(LOADER));
  await import(LOADER);
  await import(pathToFileURL(path).href);
}
