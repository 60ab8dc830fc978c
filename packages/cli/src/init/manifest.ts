// The project's package.json: a new one, or the one that installing Weft has made, with what it lacks.
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { findPackage, type InstalledPackage, OWN_PACKAGE } from "../installation.ts";
import { tarballOf } from "./tarballs.ts";

type Entries = Readonly<Record<string, string | undefined>>;

export interface Manifest {
  readonly type?: string;
  readonly scripts?: Entries;
  readonly dependencies?: Entries;
  readonly devDependencies?: Entries;
  readonly overrides?: Entries;
}

export interface ExistingManifest {
  readonly path: string;
  readonly text: string;
  readonly manifest: Manifest;
}

/** The folder's package.json, if it depends on Weft. Any other belongs to a project that is not ours to add to. */
export function existingManifest(folder: string): ExistingManifest | undefined {
  try {
    const path = realpathSync(join(folder, "package.json"));
    const text = readFileSync(path, "utf8");
    const manifest = JSON.parse(text) as Manifest;
    const needed = { ...manifest.dependencies, ...manifest.devDependencies };
    // From a git URL, Weft is the one package "weft".
    const hasWeft = ("@weft/cli" in needed || "weft" in needed) && findPackage("@weft/sdk", folder);
    return hasWeft ? { path, text, manifest } : undefined;
  } catch {
    return undefined;
  }
}

/** With nothing vendored, Weft comes from the registry. */
export function newManifest(title: string, vendored: readonly InstalledPackage[], tools: Manifest): string {
  const name = (title.toLowerCase().match(/[a-z\d]+/g) ?? ["model"]).join("-").slice(0, 100);
  const sources =
    vendored.length > 0
      ? vendored.map((each) => [each.name, `file:vendor/${tarballOf(each)}`])
      : ["@weft/autograph", "@weft/cli", "@weft/core", "@weft/sdk"].map((each) => [
          each,
          `^${OWN_PACKAGE.version}`,
        ]);
  const { scripts, ...rest } = tools;
  const manifest = {
    name,
    private: true,
    type: "module",
    scripts,
    dependencies: Object.fromEntries(sources) as Entries,
    ...rest,
  };
  return `${JSON.stringify(manifest, undefined, 2)}\n`;
}

/** Changes no entry, and keeps their order and the file's indentation. */
export function withAdditions({ text, manifest }: ExistingManifest, tools: Manifest): string {
  const extended = { ...manifest };
  for (const field of ["scripts", "devDependencies", "overrides"] as const) {
    const present = {
      ...(field !== "scripts" && { ...manifest.dependencies, ...manifest.devDependencies }),
      ...manifest[field],
    };
    const missing = Object.entries(tools[field] ?? {}).filter(([name]) => !(name in present));
    if (missing.length > 0) extended[field] = { ...manifest[field], ...Object.fromEntries(missing) };
  }
  return `${JSON.stringify(extended, undefined, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`;
}
