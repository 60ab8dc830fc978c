// In a task process: imports a pipeline's module, builds it, and says what its functions depend on.
import { ArgumentError, messageOf } from "@weft/core/internal/environment";
import { BUILD_PIPELINE, type BuiltPipeline, isPipelineDefinition } from "@weft/core/internal/pipeline";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { secretNamesOf } from "../tasks/secrets.ts";
import { findExport } from "./exports.ts";
import { type Description, LOADING, type Requests } from "./protocol.ts";

const LOADER = "@weft/autograph/register";

export async function loadPipeline(
  request: Requests["load"],
): Promise<{ pipeline: BuiltPipeline; secrets: string[]; description?: Description }> {
  const { file } = request.module;
  // Imported before there are module hooks, which would slow it down.
  const describing = request.describe ? await import("../fingerprint/describe.ts") : undefined;
  const standardGlobals = new Set(Object.getOwnPropertyNames(globalThis));
  const { plugins = [] } = request;
  const reading = describing?.readImports(file, plugins);
  await registerLoader(file, request.loader);
  Reflect.set(globalThis, LOADING, true);
  await loadPlugins(plugins);
  const exports = (await import(pathToFileURL(file).href)) as Record<string, unknown>;
  const pipeline = findExport(exports, request.module, isPipelineDefinition).value[BUILD_PIPELINE]();
  Reflect.deleteProperty(globalThis, LOADING);
  const graph = await reading;
  const description = graph && describing?.describe(pipeline, graph, standardGlobals);
  return { pipeline, secrets: secretNamesOf(pipeline.spec), description };
}

async function loadPlugins(urls: readonly string[]): Promise<void> {
  for (const url of urls) await import(url);
  const asked = process.env.WEFT_BACKEND;
  if (!asked || urls.length === 0) return;
  // A task does not wait for a backend that is slow to start. If it cannot start, the first tensor says why.
  const { Backends, container } = await import("@weft/core");
  await container
    .resolve(Backends)
    .use(asked)
    .catch(() => undefined);
}

/** The converter is not a dependency: it is taken from beside the module, or else from beside the runner. */
async function registerLoader(file: string, given: string | undefined): Promise<void> {
  let problem: unknown;
  const find = (from: string): string | undefined => {
    try {
      return pathToFileURL(createRequire(from).resolve(LOADER)).href;
    } catch (error) {
      problem = error;
      return undefined;
    }
  };
  const loader = find(file) ?? given ?? find(import.meta.url);
  if (loader === undefined) {
    if (!/\.[cm]?tsx?$/.test(file)) return;
    throw new ArgumentError(`Cannot load TypeScript: ${messageOf(problem).split("\n")[0]}.`, {
      fix: "Install @weft/autograph.",
      site: null,
    });
  }
  // The loader reads ahead in the program's file. The module itself must not take itself for the program.
  const program = process.argv[1];
  process.argv[1] = file;
  await import(loader);
  process.argv[1] = program;
}
