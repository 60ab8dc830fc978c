// Removes what an engine cannot run (types, decorators, `using`, JSX) with esbuild, and keeps the source map.
import { ArgumentError } from "@weft/core/internal/environment";
import { type TransformFailure, type TransformOptions, transformSync } from "esbuild";
import { restoreNames } from "./restore-names.ts";
import { type EmitOptions, languageOf } from "./source-file.ts";

export interface MappedCode {
  readonly code: string;
  /** A source map, as JSON. */
  readonly map?: string;
}

export function withInlineMap({ code, map }: MappedCode): string {
  if (map === undefined) return code;
  return `${code}\n//# source${"M"}appingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}\n`;
}

export function lower(
  input: MappedCode,
  file: string,
  emit: EmitOptions,
  options: TransformOptions,
): MappedCode {
  try {
    const { code, map } = transformSync(withInlineMap(input), {
      loader: languageOf(file),
      sourcefile: file,
      sourcemap: "external",
      charset: "utf8",
      treeShaking: false,
      tsconfigRaw: JSON.stringify({ compilerOptions: emit }),
      ...options,
    });
    // With a map it is the converter's output, which has none of TypeScript's scopes left in it.
    return { code: input.map === undefined ? code : restoreNames(input.code, code), map };
  } catch (error) {
    const first = (error as Partial<TransformFailure>).errors?.[0];
    if (!first?.location) throw error;
    // esbuild reports a place in its input, so after conversion the user's own text must give the line.
    if (input.map !== undefined) throw new ArgumentError(`${file}: ${first.text}`, { site: null });
    const { line, column, lineText } = first.location;
    const caret = `${" ".repeat(column)}^`;
    throw new SyntaxError(`${file}:${line}:${column + 1}: ${first.text}\n${lineText}\n${caret}`, {
      cause: error,
    });
  }
}
