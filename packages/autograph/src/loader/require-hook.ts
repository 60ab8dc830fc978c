// The same as hooks.ts, for `require`, which Node 20's module hooks do not see.
import { existsSync, realpathSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { isLibraryFile } from "@weft/core/internal/environment";
import type * as loading from "./load-module.ts";
import type * as resolving from "./resolve.ts";

interface CommonJsModule extends NodeJS.Module {
  _compile(code: string, file: string, format: "commonjs"): unknown;
}

/** Undocumented, but what every compiler's require hook stands on. */
interface CommonJsLoader {
  _extensions: Record<string, (module: CommonJsModule, file: string) => unknown>;
  _resolveFilename(specifier: string, parent?: { filename?: string | null }, ...rest: unknown[]): string;
}

const require = createRequire(import.meta.url);

function isProgram(file: string): boolean {
  const [, program] = process.argv;
  return !Reflect.get(process, "mainModule") && existsSync(program) && realpathSync(program) === file;
}

export function hookRequire(): void {
  const loader = Module as unknown as CommonJsLoader;
  const loadJavaScript = loader._extensions[".js"];
  const resolveFilename = loader._resolveFilename.bind(loader);

  // Most programs never require a file of their own, so the work is loaded only when one does.
  const loadFile = (module: CommonJsModule, file: string): unknown => {
    if (isLibraryFile(file) && /\.[cm]?js$/.test(file)) return loadJavaScript(module, file);
    const { loadForRequire, needsCompiling } = require("./load-module.ts") as typeof loading;
    if (!needsCompiling(file)) return loadJavaScript(module, file);
    // `weft run` imports the program, where Node would have made it the main module.
    if (isProgram(file)) Reflect.set(process, "mainModule", Object.assign(module, { id: "." }));
    return module._compile(loadForRequire(file).code, file, "commonjs");
  };
  // Node gives every extension that it does not know, such as .ts, to the handler of .js.
  loader._extensions[".js"] = loadFile;

  loader._resolveFilename = (specifier, parent, ...rest) => {
    const importer = parent?.filename;
    if (!importer || isLibraryFile(importer)) return resolveFilename(specifier, parent, ...rest);
    const resolver = require("./resolve.ts") as typeof resolving;
    const isPath = resolver.isPathSpecifier(specifier);
    const aliased = isPath ? undefined : resolver.findAliased(specifier, importer);
    if (!aliased && resolver.isWeftOutOfReach(specifier, importer)) {
      try {
        return require.resolve(specifier);
      } catch (error) {
        // If it is nowhere, the error below names the file that asked.
        if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
      }
    }
    try {
      return resolveFilename(aliased ?? specifier, parent, ...rest);
    } catch (error) {
      const found = isPath ? resolver.findRelative(specifier, importer) : undefined;
      if (found === undefined) throw error;
      return resolveFilename(found, parent, ...rest);
    }
  };
}
