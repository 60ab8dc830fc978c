// Node's module hooks, for `import`. They run on a thread of their own.
import type { LoadHook, ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { loadForImport, needsCompiling } from "./load-module.ts";
import { findAliased, findFile, isPathSpecifier, isWeftOutOfReach } from "./resolve.ts";

export const resolve: ResolveHook = async (specifier, context, next) => {
  const { parentURL } = context;
  const importer = parentURL?.startsWith("file:") ? fileURLToPath(parentURL) : undefined;
  if (importer === undefined || !needsCompiling(importer)) return next(specifier, context);
  if (isPathSpecifier(specifier) || specifier.startsWith("file:")) {
    const url = new URL(specifier, parentURL);
    const file = findFile(fileURLToPath(url));
    return next(file ? pathToFileURL(file).href + url.search + url.hash : specifier, context);
  }
  const aliased = findAliased(specifier, importer);
  if (aliased) return next(pathToFileURL(aliased).href, context);
  if (!isWeftOutOfReach(specifier, importer)) return next(specifier, context);
  try {
    return await next(specifier, { ...context, parentURL: import.meta.url });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    // It is nowhere, and Node's error should name the file that asked. `next` has overwritten the context's.
    return next(specifier, { ...context, parentURL });
  }
};

export const load: LoadHook = async (url, context, next) => {
  if (!url.startsWith("file:")) return next(url, context);
  const file = fileURLToPath(url);
  if (!needsCompiling(file)) return next(url, context);
  const { format, code } = await loadForImport(file);
  // With no source, Node loads CommonJS through `require`, which keeps all of its API.
  return { format, source: format === "module" ? code : undefined, shortCircuit: true };
};
