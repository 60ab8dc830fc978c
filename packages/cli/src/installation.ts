// The packages of Weft that this command runs on, wherever they are: in a checkout or under node_modules.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Refusal } from "./refusal.ts";

export interface InstalledPackage {
  readonly name: string;
  readonly version: string;
  readonly folder: string;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly peerDependencies?: Readonly<Record<string, string>>;
  readonly peerDependenciesMeta?: Readonly<Record<string, { readonly optional?: boolean } | undefined>>;
}

export const OWN_PACKAGE = packageIn(fileURLToPath(new URL("..", import.meta.url)));

function packageIn(folder: string): InstalledPackage {
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as InstalledPackage;
  return { ...manifest, folder: realpathSync(folder) };
}

/** The package that the files of a folder get when they import a name. */
export function findPackage(name: string, from: string): InstalledPackage | undefined {
  const folder = (createRequire(join(from, "package.json")).resolve.paths(name) ?? [])
    .map((modules) => join(modules, name))
    .find((candidate) => existsSync(join(candidate, "package.json")));
  return folder === undefined ? undefined : packageIn(folder);
}

/** This package, and every one of Weft's that it cannot do without. */
export function ownPackages(): InstalledPackage[] {
  const all = new Map([[OWN_PACKAGE.name, OWN_PACKAGE]]);
  for (const { folder, dependencies, peerDependencies, peerDependenciesMeta } of all.values()) {
    for (const name of Object.keys({ ...dependencies, ...peerDependencies })) {
      if (!name.startsWith("@weft/") || all.has(name) || peerDependenciesMeta?.[name]?.optional) continue;
      const found = findPackage(name, folder);
      if (!found) throw new Refusal(`${folder} needs ${name}, which is missing.\nInstall Weft again.`);
      all.set(name, found);
    }
  }
  return [...all.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
