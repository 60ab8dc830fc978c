// Compiles one file for Node. It loads Babel and esbuild, so it is itself loaded only on a cache miss.
import type { TransformOptions } from "esbuild";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { convertFile, mayNeedLowering, type SourceFile } from "../compile/convert-file.ts";
import { lower, type MappedCode, withInlineMap } from "../compile/lower.ts";
import type { ConverterOptions } from "../compile/project-options.ts";
import { languageOf } from "../compile/source-file.ts";
import { ENGINE } from "../transform/engine.ts";

export interface ModuleRequest extends SourceFile {
  readonly options: ConverterOptions;
  /** Whether to convert it, or only to strip its types. */
  readonly convert: boolean;
  readonly loadedBy: "import" | "require";
  /** Whether its extension or package.json says that it is an ES module. */
  readonly declaredModule: boolean;
}

export interface CompiledModule {
  readonly format: "module" | "commonjs";
  /** With its source map inline. Empty for an import of CommonJS, which Node hands on to `require`. */
  readonly code: string;
}

const COMMONJS_NAMES = ["exports", "require", "module", "__filename", "__dirname"];

/** TypeScript that tsc would compile to CommonJS may mix `import` with `require` and `__dirname`. */
const BORROWED_NAMES: TransformOptions = {
  define: { __filename: "import.meta.filename", __dirname: "import.meta.dirname", require: "__weftRequire" },
  banner: 'const __weftRequire = process.getBuiltinModule("module").createRequire(import.meta.url);',
};

export function compileModule(request: ModuleRequest): CompiledModule {
  const { file, source, convert, loadedBy, emit, declaredModule } = request;
  const options: TransformOptions = { target: `node${process.versions.node}`, platform: "node" };
  const isJavaScript = languageOf(file) === "js" && !mayNeedLowering(request);
  // Only a file that could be CommonJS needs looking at.
  const plain = declaredModule
    ? ""
    : isJavaScript
      ? source
      : lower({ code: source }, file, emit, options).code;
  const written = isCommonJs(plain, request) ? "commonjs" : "module";
  if (written === "commonjs" && loadedBy === "import") return { format: "commonjs", code: "" };

  const engine = { hasRoom: true, keepsFields: true, isRecent: parseInt(process.versions.v8) >= 13 };
  let output: MappedCode = convert
    ? convertFile(request, pathToFileURL(file).href, {
        ...request.options,
        filename: file,
        format: written,
        [ENGINE]: engine,
      })
    : { code: source };
  const borrows = written === "module" && !isJavaScript && /\b(?:require|__filename|__dirname)\b/.test(plain);
  if (loadedBy === "require" && written === "module") {
    output = lower(output, file, emit, { ...options, ...asCommonJs(file) });
  } else if (!convert || borrows || mayNeedLowering(request)) {
    output = lower(output, file, emit, { ...options, ...(borrows && BORROWED_NAMES) });
  }
  return { format: loadedBy === "require" ? "commonjs" : "module", code: withInlineMap(output) };
}

/** As in Node, the syntax decides. TypeScript that uses neither module system is a module, and so strict. */
function isCommonJs(plain: string, { file, declaredModule }: ModuleRequest): boolean {
  if (declaredModule) return false;
  if (file.endsWith(".cjs")) return true;
  try {
    compileFunction(plain, COMMONJS_NAMES);
  } catch {
    return false;
  }
  return languageOf(file) === "js" || file.endsWith(".cts") || /\b(?:require|module|exports)\b/.test(plain);
}

/** Before Node 22, the imports of a required ES module pass no hook, so it has to become CommonJS. */
function asCommonJs(file: string): TransformOptions {
  const define = {
    "import.meta.url": JSON.stringify(pathToFileURL(file).href),
    "import.meta.filename": "__filename",
    "import.meta.dirname": "__dirname",
  };
  return { format: "cjs", define, banner: '"use strict";' };
}
