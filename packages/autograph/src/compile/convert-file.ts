import { transform } from "../transform/index.ts";
import type { InternalOptions } from "../transform/options.ts";
import { lower, type MappedCode } from "./lower.ts";
import { type EmitOptions, languageOf } from "./source-file.ts";

export interface SourceFile {
  readonly file: string;
  readonly source: string;
  readonly emit: EmitOptions;
}

/** Converts one file to JavaScript. `mapSource` is what its source map calls it. */
export function convertFile(input: SourceFile, mapSource: string, options: InternalOptions): MappedCode {
  const { file, source, emit } = input;
  // Stripping may drop the only import of Weft, which is what asks for guards.
  const asksForGuards = /\bfrom\s*["']@weft\//.test(source) || undefined;
  const stripped = dependsOnTsconfig(input) ? lower({ code: source }, file, emit, {}) : undefined;
  const { code, map } = stripped
    ? transform(stripped.code, { guards: asksForGuards, ...options, inputMap: stripped.map })
    : transform(source, options);
  return { code, map: JSON.stringify({ ...map, sources: [mapSource], sourcesContent: [source] }) };
}

/**
 * Whether the converter's own way of stripping types, which knows no tsconfig.json, could differ from tsc's.
 * Then esbuild strips them first. It is not the rule, because it renames variables that shadow others.
 */
function dependsOnTsconfig({ file, source, emit }: SourceFile): boolean {
  if (!languageOf(file).startsWith("ts")) return false;
  const { target = "esnext", useDefineForClassFields = !/^es(?:[356]|201\d|202[01])$/i.test(target) } = emit;
  return (
    (!useDefineForClassFields && /\bclass\b/.test(source)) ||
    /\bexport\s*=|\bimport\s+[\w$]+\s*=\s*require\b/.test(source)
  );
}

/** Syntax that the converter leaves in and some supported Node lacks. A false alarm costs only time. */
export function mayNeedLowering({ file, source }: SourceFile): boolean {
  return (
    file.endsWith("x") ||
    /\b(?:using\s+[\w$]+\s*(?:[:=]|of\b)|accessor\s+[\w$#[])|(?:^\s*|[({;,}]\s*|export\s+(?:default\s+)?|=\s*)@[\w($]/m.test(
      source,
    )
  );
}
