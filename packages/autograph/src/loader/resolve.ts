// Finds what TypeScript would for an import that Node cannot: `./x.js` for x.ts, no extension, a folder's
// index, and tsconfig's `paths`.
import { createPathsMatcher, type TsConfigResult } from "get-tsconfig";
import { statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, extname, isAbsolute, join, resolve } from "node:path";
import { tsconfigFor } from "../compile/source-file.ts";

const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs"];

const SOURCES_OF: Readonly<Record<string, readonly string[] | undefined>> = {
  ".js": [".ts", ".tsx", ".jsx"],
  ".jsx": [".tsx"],
  ".mjs": [".mts"],
  ".cjs": [".cts"],
};

/** The file that a path stands for. One that exists under that very name always wins. */
export function findFile(path: string): string | undefined {
  const extension = extname(path);
  const stem = path.slice(0, path.length - extension.length);
  return [
    path,
    ...(SOURCES_OF[extension] ?? []).map((source) => stem + source),
    ...EXTENSIONS.map((added) => path + added),
    ...EXTENSIONS.map((added) => join(path, `index${added}`)),
  ].find(isFile);
}

export function isPathSpecifier(specifier: string): boolean {
  return /^\.\.?(?:\/|$)/.test(specifier) || isAbsolute(specifier);
}

export function findRelative(specifier: string, importer: string): string | undefined {
  return findFile(resolve(dirname(importer), specifier));
}

const matchers = new WeakMap<TsConfigResult, ReturnType<typeof createPathsMatcher>>();

/** The file that tsconfig's `paths` or `baseUrl` gives a bare specifier. */
export function findAliased(specifier: string, importer: string): string | undefined {
  const tsconfig = isBuiltin(specifier) ? null : tsconfigFor(importer);
  if (!tsconfig) return undefined;
  if (!matchers.has(tsconfig)) matchers.set(tsconfig, createPathsMatcher(tsconfig));
  const candidates = matchers.get(tsconfig)?.(specifier) ?? [];
  return candidates.map(findFile).find((file) => file !== undefined && !/\.d\.[cm]?ts$/.test(file));
}

/**
 * Whether a specifier names one of Weft's packages that is not installed where the importer is. It is then
 * taken from beside the converter, so a helper can be converted in any folder.
 */
export function isWeftOutOfReach(specifier: string, importer: string): boolean {
  const name = /^@weft\/[^/]+/.exec(specifier)?.[0];
  if (name === undefined) return false;
  for (let below = importer; dirname(below) !== below; below = dirname(below)) {
    if (isFile(join(dirname(below), "node_modules", name, "package.json"))) return false;
  }
  return true;
}

function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    // A file stands where the path has a folder.
    return false;
  }
}
