import type { PipelineSpec } from "@weft/core/pipeline";
import { listRuns, readRun, type RunOptions, runPipeline } from "@weft/pipelines-runner";
import {
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";

/** One task, which writes a folder with one file. */
const SPEC: PipelineSpec = {
  format: "weft-pipeline",
  version: 1,
  name: "note",
  root: {
    inputs: { text: { type: { kind: "string" } } },
    outputs: { folder: { type: { kind: "artifact" } } },
    implementation: {
      kind: "graph",
      tasks: {
        write: { component: "write", arguments: { text: { kind: "input", name: "text" } }, cache: {} },
      },
      outputs: { folder: { kind: "output", task: "write", name: "../folder" } },
    },
  },
  components: {
    write: {
      inputs: { text: { type: { kind: "string" } } },
      outputs: { "../folder": { type: { kind: "artifact" } } },
      implementation: {
        kind: "container",
        command: ["sh", "-c", 'mkdir "$1" && printf %s "$0" > "$1/note"'],
        args: [
          { kind: "input-value", name: "text" },
          { kind: "output-artifact", name: "../folder", field: "path" },
        ],
      },
    },
  },
};

let folder: string;
let store: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "weft-store-"));
  store = join(folder, "store");
});
afterEach(() => rmSync(folder, { recursive: true }));

async function run(options: RunOptions = {}) {
  const { id, outputs, tasks } = await runPipeline(SPEC, { store, args: { text: "whole" }, ...options });
  const note = join((outputs.folder as { uri: string }).uri, "note");
  expect(note.startsWith(join(store, "artifacts"))).toBe(true);
  expect(readFileSync(note, "utf8")).toBe("whole");
  return { id, note, cached: tasks[0].cached };
}

test("an artifact is reused for as long as its content is the same, wherever the store is", async () => {
  const { note } = await run();
  utimesSync(note, 1, 1);
  renameSync(store, (store = join(folder, "moved")));
  const again = await run();
  expect(again.cached).toBe(true);
  expect((await run({ cache: false })).cached).toBe(false);

  writeFileSync((await run()).note, "WHOLE");
  const remade = await run();
  expect(remade.cached).toBe(false);
  writeFileSync(`${remade.note}.extra`, "");
  expect((await run()).cached).toBe(false);
});

test.each([
  "",
  "{",
  "null",
  '{"version":1,"outputs":null}',
  '{"version":1,"createdAt":1,"outputs":{}}',
  '{"version":1,"createdAt":1,"outputs":{"../folder":7}}',
])("the cache entry %j is a miss, and is replaced", async (text) => {
  await run();
  const entry = readdirSync(join(store, "cache"), { recursive: true, encoding: "utf8" }).find((name) =>
    name.endsWith(".json"),
  );
  writeFileSync(join(store, "cache", String(entry)), text);
  expect([(await run()).cached, (await run()).cached]).toEqual([false, true]);
});

test("a damaged run hides no other, and a newer store is refused", async () => {
  const [first, second] = [await run(), await run()];
  writeFileSync(join(store, "runs", second.id, "run.json"), '{"version":1,"spec"');
  expect(listRuns({ store }).map(({ status }) => status)).toEqual(["unreadable", "succeeded"]);
  expect(() => readRun(second.id, { store })).toThrow("is damaged");
  expect((await run({ resume: true })).id).toBe(first.id);
  writeFileSync(join(store, "store.json"), '{"version":2}');
  await expect(run()).rejects.toThrow("has version 2");
});

test("a file is no store", async () => {
  writeFileSync(store, "");
  await expect(run()).rejects.toThrow("as the store");
});

test.each([
  [{ args: {} }, 'note needs the argument "text"'],
  [{ args: { text: 1 } }, "must be of type string"],
  [{ args: { text: "", txet: "" } }, 'note has no input "txet"'],
  [{ paralelism: 2 }, 'there is no option "paralelism"'],
  [{ parallelism: 0 }, "a whole number from 1 to 1000"],
  [{ resume: "1999" }, 'There is no run "1999"'],
])("%j is refused", async (options, message) => {
  await expect(run(options as RunOptions)).rejects.toThrow(message);
  expect(readdirSync(folder)).toEqual([]);
});

test("a file is no empty store", () => {
  expect(() => listRuns({ store: import.meta.filename })).toThrow("as the store: it is a file");
});
