// Gives a file's compiled text, from the disk cache where it can.
import { Logger, setting } from "@weft/core/internal/environment";
import { cacheKey, DiskCache } from "@weft/core/internal/node";
import { readdirSync, readFileSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { converterOptionsFor, packageOf } from "../compile/project-options.ts";
import { emitOptionsFor, isConvertible, languageOf } from "../compile/source-file.ts";
import type { CompiledModule, compileModule, ModuleRequest } from "./compile-module.ts";

const require = createRequire(import.meta.url);

/** A thread's console writes later than the main thread's, and not at all after `process.exit`. */
class DirectLogger extends Logger {
  override write(text: string): void {
    const bytes = Buffer.from(`${text}\n`);
    for (let written = 0; written < bytes.length;) {
      try {
        written += writeSync(2, bytes, written);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
      }
    }
  }
}

let cache: DiskCache | undefined;
let compilerDigest: string | undefined;

/** Whether the loader has anything to do for a file. A dependency's TypeScript is stripped, not converted. */
export function needsCompiling(file: string): boolean {
  return isConvertible(file) || languageOf(file) !== "js";
}

type Compiler = { compileModule: typeof compileModule };

export function loadForRequire(file: string): CompiledModule {
  const entry = entryFor(file, "require");
  return announced(entry, entry.stored ?? compile(entry, require("./compile-module.ts") as Compiler));
}

/** On the thread of the hooks, Node 22 cannot `require` an ES module, so the compiler is imported. */
export async function loadForImport(file: string): Promise<CompiledModule> {
  const entry = entryFor(file, "import");
  return announced(entry, entry.stored ?? compile(entry, await import("./compile-module.ts")));
}

interface Entry {
  readonly request: ModuleRequest;
  readonly stored: CompiledModule | undefined;
  keep(compiled: CompiledModule): void;
}

function entryFor(file: string, loadedBy: ModuleRequest["loadedBy"]): Entry {
  const request: ModuleRequest = {
    file,
    source: readFileSync(file, "utf8").replace(/^\uFEFF/, ""),
    convert: isConvertible(file),
    options: converterOptionsFor(file),
    loadedBy,
    declaredModule:
      /\.m[jt]s$/.test(file) || (!/\.c[jt]s$/.test(file) && packageOf(file)?.manifest.type === "module"),
    emit: emitOptionsFor(file),
  };
  const modules = (cache ??= new DiskCache("modules"));
  const key = cacheKey((compilerDigest ??= digestCompiler()), JSON.stringify(request));
  // What the converter says of its work is not stored, so to be heard it has to run.
  const text = setting("WEFT_VERBOSITY") ? undefined : modules.find(key)?.content.toString();
  return {
    request,
    stored: text === undefined ? undefined : (JSON.parse(text) as CompiledModule),
    keep: (compiled) => void modules.keep(key, Buffer.from(JSON.stringify(compiled))),
  };
}

function announced({ request }: Entry, compiled: CompiledModule): CompiledModule {
  if (request.convert && compiled.code !== "") {
    new DirectLogger().debug("source", request.file, () =>
      compiled.code.replace(/\n\/\/# source\w+=data:.*\n$/, ""),
    );
  }
  return compiled;
}

function compile({ request, keep }: Entry, compiler: Compiler): CompiledModule {
  try {
    const compiled = compiler.compileModule(request);
    keep(compiled);
    return compiled;
  } catch (error) {
    // The message has the user's line, and the compiler's frames would only bury it.
    if (error instanceof SyntaxError && error.message.startsWith(request.file)) {
      error.stack = `SyntaxError: ${error.message}\n    at ${/^.*?:\d+:\d+/.exec(error.message)?.[0]}`;
      delete error.cause;
    }
    throw error;
  }
}

/** Covers everything besides the request that decides the output: this package's code, its compilers and Node. */
function digestCompiler(): string {
  const root = fileURLToPath(new URL("..", import.meta.url));
  const code = readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".js"))
    .sort()
    .map((name) => readFileSync(join(root, name)));
  const compilers = [
    "@babel/core",
    "@babel/parser",
    "@babel/plugin-transform-typescript",
    "@babel/traverse",
    "@babel/generator",
    "esbuild",
  ].map((name) => readFileSync(require.resolve(`${name}/package.json`)));
  return cacheKey(process.version, ...code, ...compilers);
}
