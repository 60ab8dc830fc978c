// Writes the fixtures that have never been written, and adds their digests to SHA256SUMS. It replaces none:
// a fixture stands for a file that a user has, and nobody can write those again.
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { writeConvertedCode } from "./converted.ts";
import { writeDatasetPositions, writeTokens } from "./datasets.ts";
import { digestsOf, FIXTURES, recordedDigests, SUMS } from "./digests.ts";
import { writeFunction, writePrimitives } from "./functions.ts";
import { writeKubeflowFile, writeSpec, writeStore } from "./pipelines.ts";
import { writeMxnetCheckpoint, writeSymbol } from "./symbols.ts";
import { writeTfjsModel } from "./tfjs.ts";
import { writeCheckpoint, writeLayers, writeRandomState, writeTensors, writeTrainerRun } from "./training.ts";

/** The number in a name is the version of the format, or 1 for a format that is not Weft's. */
const WRITERS: Readonly<Record<string, (path: string) => Promise<void>>> = {
  "checkpoint-1.safetensors": writeCheckpoint,
  "layers-1.safetensors": writeLayers,
  "tensors-1.safetensors": writeTensors,
  "trainer-run-1.safetensors": writeTrainerRun,
  "random-state-1.json": writeRandomState,
  "dataset-positions-1": writeDatasetPositions,
  "tokens-1.json": writeTokens,
  "function-1.weft": writeFunction,
  "primitives-1.weft": writePrimitives,
  "converted-1.js": writeConvertedCode,
  "converted-2.js": writeConvertedCode,
  "symbol-1.json": writeSymbol,
  "mxnet-1": writeMxnetCheckpoint,
  "tfjs-1": writeTfjsModel,
  "pipeline-spec-1.json": writeSpec,
  "kubeflow-1.yaml": writeKubeflowFile,
  "store-1": writeStore,
};

const recorded = new Set(recordedDigests().map(({ file }) => file.split("/")[0]));
for (const [name, write] of Object.entries(WRITERS)) {
  if (recorded.has(name) || existsSync(join(FIXTURES, name))) continue;
  await write(join(FIXTURES, name));
  for (const { digest, file } of digestsOf(name)) appendFileSync(SUMS, `${digest}  ${file}\n`);
  console.log(`Wrote ${name}`);
}
