// A fingerprint for each of a pipeline's functions, taken before any task has run and changed anything.
import { messageOf } from "@weft/core/internal/environment";
import type { BuiltPipeline } from "@weft/core/internal/pipeline";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { digestOf } from "../digest.ts";
import type { Description } from "../processes/protocol.ts";
import { EngineView } from "./engine-view.ts";
import { type Fingerprint, fingerprint, Surroundings } from "./hash-values.ts";
import { ImportGraph } from "./import-graph.ts";

interface Unread {
  readonly file: string;
  readonly problem: string;
}

/** Never rejects: if the module is at fault, importing it says so better. */
export async function readImports(file: string, plugins: readonly string[]): Promise<ImportGraph | Unread> {
  return ImportGraph.of(
    file,
    plugins.map((url) => fileURLToPath(url)),
  ).catch((error: unknown) => ({ file, problem: messageOf(error) }));
}

export function describe(
  { spec, functions }: BuiltPipeline,
  graph: ImportGraph | Unread,
  standardGlobals: ReadonlySet<string>,
): Description {
  if (!(graph instanceof ImportGraph)) {
    const unhashable = `its imports cannot be followed (${graph.problem})`;
    const files = [{ path: graph.file, digest: digestOf(readFileSync(graph.file)), isLazy: false }];
    return {
      spec,
      files,
      fingerprints: Object.fromEntries([...functions.keys()].map((id) => [id, { unhashable }])),
    };
  }
  const engine = new EngineView();
  try {
    const around = new Surroundings(engine, graph, standardGlobals);
    const take = (roots: Record<string, unknown>): Fingerprint => {
      try {
        return fingerprint(roots, around);
      } catch (error) {
        return { unhashable: `reading what it captures failed (${messageOf(error)})` };
      }
    };
    const fingerprints = [...functions].map(([id, { run, schemas }]) => [
      id,
      take({ "its function": run, "a schema": schemas }),
    ]);
    const loaded = engine.loadedFiles();
    const files = [...graph.modules].map(([path, { digest }]) => ({
      path,
      digest,
      isLazy: !loaded.has(path),
    }));
    return { spec, files, fingerprints: Object.fromEntries(fingerprints) as Description["fingerprints"] };
  } finally {
    engine.close();
  }
}
