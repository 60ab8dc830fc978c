// The converter's options under "weft" in the nearest package.json. The loader and every bundler read them.
import { ArgumentError, FormatError, isRecord, messageOf } from "@weft/core/internal/environment";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import type picomatch from "picomatch";
import type { TransformOptions } from "../transform/index.ts";

export type ConverterOptions = Pick<TransformOptions, "allow" | "features">;

interface Package {
  readonly folder: string;
  readonly manifest: {
    readonly name?: string;
    readonly type?: unknown;
    readonly browser?: Readonly<Record<string, unknown>>;
    readonly sideEffects?: unknown;
    readonly weft?: ConverterOptions & { readonly exclude?: string[] };
  };
}

const packages = new Map<string, Package | undefined>();

export function packageOf(path: string): Package | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  if (!packages.has(folder)) {
    const file = join(folder, "package.json");
    packages.set(folder, existsSync(file) ? { folder, manifest: readManifest(file) } : packageOf(folder));
  }
  return packages.get(folder);
}

function readManifest(file: string): Package["manifest"] {
  let manifest: { weft?: unknown } | null;
  try {
    manifest = JSON.parse(new TextDecoder().decode(readFileSync(file))) as typeof manifest;
  } catch (cause) {
    throw new FormatError(`${file} cannot be read: ${messageOf(cause)}`, {
      fix: "Make it valid JSON.",
      site: null,
    });
  }
  const options = manifest?.weft ?? {};
  const wrong = isRecord(options)
    ? Object.entries(options).find((entry) => !isOption(...entry))?.[0]
    : "weft";
  if (wrong !== undefined) {
    throw new ArgumentError(`${file} has an unknown or malformed option for Weft: "${wrong}".`, {
      fix: 'The form is "weft": { "plugins": [modules], "exclude": [globs], "allow": [specifiers], "features": { "lists": false } }.',
      site: null,
    });
  }
  return (manifest ?? {}) as Package["manifest"];
}

function isOption(name: string, value: unknown): boolean {
  if (name === "features")
    return isRecord(value) && Object.values(value).every((on) => typeof on === "boolean");
  const isList = Array.isArray(value) && value.every((item) => typeof item === "string" && item !== "");
  // The plugins are for the `weft` command.
  return isList && (name === "allow" || name === "exclude" || name === "plugins");
}

export function converterOptionsFor(file: string): ConverterOptions {
  const { allow, features } = packageOf(file)?.manifest.weft ?? {};
  return { allow, features };
}

export function isExcluded(file: string): boolean {
  const found = packageOf(file);
  const globs = found?.manifest.weft?.exclude;
  if (!found || !globs) return false;
  const matcher = createRequire(import.meta.url)("picomatch") as typeof picomatch;
  return matcher.isMatch(relative(found.folder, file).replaceAll("\\", "/"), globs, { dot: true });
}
