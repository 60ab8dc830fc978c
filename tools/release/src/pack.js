// This checkout's packages as tarballs, which a project anywhere can install.
import { ROOT, withDependencies } from "@weft/workspace/packages";
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

/**
 * @param {{ name: string, version: string }} manifest
 * @returns {string} the name that `npm pack` gives its file
 */
export function tarballOf({ name, version }) {
  return `${name.slice(1).replace("/", "-")}-${version}.tgz`;
}

/**
 * Builds and packs the named packages, and all of Weft's that they need.
 * @param {readonly string[]} names
 * @param {string} folder an absolute path
 * @returns {string[]} the tarballs' paths
 */
export function pack(names, folder) {
  const packages = withDependencies(names);
  npm(["run", "--silent", "build", "--", ...names]);
  mkdirSync(folder, { recursive: true });
  // The folder goes by the environment, so that no shell reads it.
  npm(["pack", "--loglevel=error", ...packages.map(({ name }) => `--workspace=${name}`)], {
    npm_config_pack_destination: folder,
  });
  return packages.map((each) => join(folder, tarballOf(each)));
}

/**
 * @param {string[]} args
 * @param {Record<string, string>} [settings]
 * @returns {void}
 */
function npm(args, settings = {}) {
  const { status, stdout, stderr, error } = spawnSync("npm", args, {
    cwd: ROOT,
    env: { ...process.env, ...settings },
    encoding: "utf8",
    shell: process.platform === "win32",
  });
  if (status !== 0) throw new Error(`npm ${args[0]} failed:\n${error?.message ?? stdout + stderr}`);
}
