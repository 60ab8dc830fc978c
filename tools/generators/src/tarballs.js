// This checkout's packages as tarballs, which a project anywhere can install.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** @typedef {Record<string, string>} Ranges */
/** @typedef {{ version: string, engines: Ranges, dependencies?: Ranges, devDependencies: Ranges }} Manifest */

/**
 * @param {string} [name] a package of the workspace; left out, the workspace itself
 * @returns {Manifest}
 */
export function manifestOf(name) {
  return JSON.parse(readFileSync(join(ROOT, name ? `node_modules/${name}` : "", "package.json"), "utf8"));
}

/**
 * @param {string[]} packages
 * @returns {string[]} those, and every package of Weft's that they need
 */
export function withDependencies(packages) {
  const all = new Set(packages);
  for (const name of all) {
    for (const needed of Object.keys(manifestOf(name).dependencies ?? {})) {
      if (needed.startsWith("@weft/")) all.add(needed);
    }
  }
  return [...all].sort();
}

/**
 * @param {string} name
 * @returns {string} the file that `npm pack` makes of it
 */
export function tarballOf(name) {
  return `${name.slice(1).replace("/", "-")}-${manifestOf(name).version}.tgz`;
}

/**
 * @param {string[]} packages
 * @param {string} folder
 * @returns {void}
 */
export function pack(packages, folder) {
  console.log(`\nBuilding and packing ${packages.length} packages of Weft...`);
  mkdirSync(folder, { recursive: true });
  run("npm", ["run", "setup"]);
  // Declarations are slow to make, so only what a plugin and its programs import gets them.
  run("npx", ["nx", "run-many", "--targets=build", "--projects=@weft/backend-kit,@weft/sdk"]);
  // The folder goes by the environment, so that no shell reads it.
  run("npm", ["pack", "--silent", ...packages.map((name) => `--workspace=${name}`)], {
    npm_config_pack_destination: folder,
  });
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {Record<string, string>} [settings]
 * @returns {void}
 */
function run(command, args, settings = {}) {
  const { status, stdout, stderr, error } = spawnSync(command, args, {
    cwd: ROOT,
    env: { ...process.env, ...settings },
    encoding: "utf8",
    shell: process.platform === "win32",
  });
  if (status !== 0)
    throw new Error(
      `${command} ${args.join(" ")} failed:\n${error?.message ?? stdout + stderr}\nMend that, delete the new folder, and generate it again.`,
    );
}
