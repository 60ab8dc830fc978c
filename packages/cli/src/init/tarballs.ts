// Packs the very Weft that is running, so that a new project has the same one, with no registry and no link back here.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type InstalledPackage, OWN_PACKAGE } from "../installation.ts";
import { Refusal } from "../refusal.ts";

/** Only a checkout has this. It runs with no declarations, but a project needs them. */
const BUILD = join(OWN_PACKAGE.folder, "../../tools/workspace/src/build.js");

/** The name that `npm pack` gives a package's file. */
export function tarballOf({ name, version }: InstalledPackage): string {
  return `${name.slice(1).replace("/", "-")}-${version}.tgz`;
}

export function tarballsOf(packages: readonly InstalledPackage[]): [name: string, bytes: Uint8Array][] {
  const scratch = mkdtempSync(join(tmpdir(), "weft-init-"));
  try {
    if (existsSync(BUILD)) run(process.execPath, [BUILD, OWN_PACKAGE.name], scratch);
    const flags = ["--ignore-scripts", "--loglevel=error", "--pack-destination=."];
    run("npm", ["pack", ...flags, ...packages.map(({ folder }) => folder)], scratch);
    return packages.map(tarballOf).map((name) => [name, readFileSync(join(scratch, name))]);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function run(program: string, args: readonly string[], cwd: string): void {
  // On Windows, npm is a script of the shell's. No path there can hold a double quote.
  const shell = process.platform === "win32" && program === "npm";
  const words = shell ? args.map((word) => `"${word}"`) : args;
  const { status, stderr, error } = spawnSync(program, words, { cwd, shell, encoding: "utf8" });
  if (status === 0) return;
  throw new Refusal(
    `Weft could not be packed, so no file was written: ${error?.message ?? stderr.trim()}\n` +
      "Check that npm works here, and try again.",
  );
}
