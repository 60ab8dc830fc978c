// What a file's path says about how to compile it. Nothing here loads a compiler.
import { isLibraryFile } from "@weft/core/internal/environment";
import { getTsconfig, type TsConfigJson, type TsConfigResult } from "get-tsconfig";
import { dirname } from "node:path";
import { isExcluded } from "./project-options.ts";

/** What converted code imports. */
export const RUNTIME = "@weft/autograph/runtime";

export type Language = "js" | "jsx" | "ts" | "tsx";

export function languageOf(file: string): Language {
  if (file.endsWith(".tsx")) return "tsx";
  if (file.endsWith(".jsx")) return "jsx";
  return /\.[cm]?ts$/.test(file) ? "ts" : "js";
}

/** Whether a file is the user's own code, and so is converted. */
export function isConvertible(file: string): boolean {
  const isScript = /\.(?:[cm]?[jt]s|[jt]sx)$/.test(file) && !/\.d\.[cm]?ts$/.test(file);
  return isScript && !isLibraryFile(file) && !isExcluded(file);
}

/** The options of a tsconfig.json that change what a file compiles to. */
const EMIT_OPTIONS = [
  "experimentalDecorators",
  "importsNotUsedAsValues",
  "jsx",
  "jsxFactory",
  "jsxFragmentFactory",
  "jsxImportSource",
  "preserveValueImports",
  "target",
  "useDefineForClassFields",
  "verbatimModuleSyntax",
] as const;

export type EmitOptions = Pick<TsConfigJson.CompilerOptions, (typeof EMIT_OPTIONS)[number]>;

const tsconfigs = new Map<string, TsConfigResult | null>();
const tsconfigReads = new Map<string, unknown>();

/** The nearest tsconfig.json above a file, with what it extends merged in. */
export function tsconfigFor(file: string): TsConfigResult | null {
  const folder = dirname(file);
  if (!tsconfigs.has(folder)) tsconfigs.set(folder, getTsconfig(folder, "tsconfig.json", tsconfigReads));
  return tsconfigs.get(folder) ?? null;
}

export function emitOptionsFor(file: string): EmitOptions {
  const options = languageOf(file) === "js" ? undefined : tsconfigFor(file)?.config.compilerOptions;
  return Object.fromEntries(EMIT_OPTIONS.map((name) => [name, options?.[name]]));
}
