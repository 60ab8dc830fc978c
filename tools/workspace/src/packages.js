// The packages that Weft publishes, and which of them each one needs. It runs before anything is installed.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** @typedef {Record<string, string>} Ranges */
/**
 * @typedef {object} Manifest
 * @property {string} name
 * @property {string} version
 * @property {string} description
 * @property {Ranges} engines
 * @property {Record<string, { "@weft/source"?: string, types: string }>} exports
 * @property {Ranges} [dependencies]
 * @property {Ranges} [optionalDependencies]
 * @property {Ranges} [devDependencies]
 * @property {Ranges} [peerDependencies]
 * @property {Record<string, { optional?: boolean }>} [peerDependenciesMeta]
 */
/** @typedef {Manifest & { folder: string }} Package */

/**
 * @param {string} folder
 * @returns {Package}
 */
export function packageIn(folder) {
  return { ...JSON.parse(readFileSync(join(folder, "package.json"), "utf8")), folder };
}

export const PACKAGES = ["packages", "packages/backends"]
  .flatMap((parent) => readdirSync(join(ROOT, parent)).map((name) => join(ROOT, parent, name)))
  .filter((folder) => existsSync(join(folder, "package.json")))
  .map(packageIn)
  .sort((a, b) => (a.name < b.name ? -1 : 1));

/**
 * The named packages and every one of Weft's that they need, each after those that it needs.
 * @param {readonly string[]} names
 * @param {{ optional?: boolean }} [options] whether optional peers count
 * @returns {Package[]}
 */
export function withDependencies(names, { optional = false } = {}) {
  /** @type {Set<Package>} */
  const ordered = new Set();
  /** @type {(name: string) => void} */
  const visit = (name) => {
    const found = PACKAGES.find((each) => each.name === name);
    if (!found) {
      const known = PACKAGES.map((each) => each.name).join(", ");
      throw new Error(`Weft has no package named ${JSON.stringify(name)}.\nChoose from: ${known}.`);
    }
    if (ordered.has(found)) return;
    Object.keys({ ...found.peerDependencies, ...found.dependencies })
      .filter((needed) => needed.startsWith("@weft/"))
      .filter((needed) => optional || !found.peerDependenciesMeta?.[needed]?.optional)
      .forEach(visit);
    ordered.add(found);
  };
  names.forEach(visit);
  return [...ordered];
}
