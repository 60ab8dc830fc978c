// A pipeline's spec, its Kubeflow file, and a store with one run that succeeded and one that failed.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compilePipeline } from "@weft/pipelines-dsl";
import { runPipeline } from "@weft/pipelines-runner";
import words from "./words.ts";

const MODULE = fileURLToPath(new URL("words.ts", import.meta.url));
const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));

/** Takes out what tells of the machine that wrote a file. */
function anonymous(text: string): string {
  return text.replaceAll(CHECKOUT, "/weft/").replaceAll(`"${hostname()}`, '"example');
}

export async function writeStore(store: string): Promise<void> {
  // A store that makes its own folder has git ignore it.
  mkdirSync(store, { recursive: true });
  await runPipeline(MODULE, { store, args: { words: ["warp", "we"] } });
  await runPipeline(MODULE, { store, args: { words: ["warp", "shuttle"] } });
  for (const name of readdirSync(store, { recursive: true, encoding: "utf8" })) {
    const path = join(store, name);
    if (statSync(path).isFile()) writeFileSync(path, anonymous(readFileSync(path, "utf8")));
  }
}

export async function writeSpec(path: string): Promise<void> {
  const store = mkdtempSync(join(tmpdir(), "weft-formats-"));
  const { id } = await runPipeline(MODULE, { store, args: { words: [] } });
  const { spec } = JSON.parse(readFileSync(join(store, "runs", id, "run.json"), "utf8")) as { spec: unknown };
  writeFileSync(path, anonymous(JSON.stringify(spec)));
  rmSync(store, { recursive: true });
}

export async function writeKubeflowFile(path: string): Promise<void> {
  writeFileSync(path, anonymous(compilePipeline(words, { target: "kfp", image: "words:1" })));
}
