// A file from a later Weft is refused by its version, and the error says to upgrade.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bind } from "@weft/autograph/runtime";
import { FormatError } from "@weft/core";
import * as mxnet from "@weft/mxnet";
import { validatePipeline } from "@weft/pipelines-dsl";
import { listRuns, readRun, runPipeline } from "@weft/pipelines-runner";
import { Dataset, loadCheckpoint, loadFunction, setRandomState, useBackend } from "@weft/sdk";
import { fromJSON } from "@weft/symbol";
import { beforeAll, expect, test } from "vitest";
import { Run, trainHalving } from "../src/training.ts";
import { copyOf, jsonOf } from "./fixtures.ts";

beforeAll(() => useBackend("cpu"));

const newer = (json) => ({ ...json, version: 9 });

/** Changes the 1 that follows a pattern to 9, so that no length in the file changes. */
function raise(path, before) {
  const text = readFileSync(path, "latin1");
  const raised = text.replace(new RegExp(`(?<=${before.source})1`), "9");
  expect(raised).not.toBe(text);
  writeFileSync(path, raised, "latin1");
  return path;
}

function withNewerRun(before) {
  const store = copyOf("store-1");
  const [{ id }] = listRuns({ store });
  raise(join(store, "runs", id, "run.json"), before);
  return readRun(id, { store });
}

test.each(
  Object.entries({
    checkpoint: () =>
      loadCheckpoint(raise(copyOf("checkpoint-1.safetensors"), /"weft":"\{\\"version\\":/), new Run().target),
    "trainer's run": () =>
      trainHalving(raise(copyOf("trainer-run-1.safetensors"), /\\"metadata\\":.*ersion\\":/), {
        steps: 5,
        resume: true,
      }),
    "random state": () => setRandomState(newer(jsonOf("random-state-1.json"))),
    "dataset position": () =>
      Dataset.from([0, 1, 2, 3, 4, 5])
        .iterator()
        .setState(newer(jsonOf("dataset-positions-1/positions.json").array)),
    "graph file": () => loadFunction(readFileSync(copyOf("function-1.weft")).fill(9, 8, 9)),
    "converted file": () => bind({ version: 9, file: "library.js" }),
    symbol: () => fromJSON(newer(jsonOf("symbol-1.json"))),
    "symbol in MXNet's layout": () =>
      mxnet.loadSymbol(raise(join(copyOf("mxnet-1"), "net-symbol.json"), /"weft_\w+":\["int",/)),
    "spec that is validated": () => validatePipeline(newer(jsonOf("pipeline-spec-1.json"))),
    "spec that is run": () =>
      runPipeline(newer(jsonOf("pipeline-spec-1.json")), { store: copyOf("store-1") }),
    store: () => listRuns({ store: join(raise(join(copyOf("store-1"), "store.json"), /"version":/), "..") }),
    run: () => withNewerRun(/^\{"version":/),
    "spec in a run": () => withNewerRun(/"format":"weft-pipeline","version":/),
  }),
)("a newer %s", async (_, open) => {
  const error = await Promise.resolve()
    .then(open)
    .then(
      () => undefined,
      (thrown) => thrown,
    );
  expect(error).toBeInstanceOf(FormatError);
  expect(error.message).toMatch(/version\D{1,5}9\b.*Upgrade Weft/s);
});
