// KFP files on the local runner. Of the corpus, only the files with recorded results are run: they need just a shell,
// where others install packages or call cloud services.
import { loadPipelineSpec } from "@weft/pipelines-dsl";
import { readRun, runPipeline } from "@weft/pipelines-runner";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { Project } from "./project.ts";

const project = new Project();
afterAll(() => project.remove());

test("compiled to KFP, and run through its container commands, a pipeline gives what its source gives", async () => {
  const text = `it's "quoted" $(touch hacked) {{$.inputs.parameters['text']}} {{$}}\nsecond line\n`;
  const args = ["--arg", `text=${text}`, "--arg", 'items=[{"a":1},{"a":4}]'];
  const compiled = await project.weft([
    "compile",
    "portable.ts",
    "--target",
    "kfp",
    "--image",
    "example/image",
  ]);
  expect(compiled.status, compiled.stderr).toBe(0);
  project.write("portable.yaml", compiled.stdout);
  const bundled = await project.weft(["bundle", "portable.ts", "--out", "image"]);
  expect(bundled.status, bundled.stderr).toBe(0);

  const source = await project.run(["portable.ts", ...args]);
  expect(source.outputs, source.stderr).toEqual({
    halves: [0.5, 2],
    best: 2,
    note: `${text}: 2`,
    size: text.length,
  });
  const yaml = await project.run(["portable.yaml", "--bundle", "image", ...args]);
  expect(yaml.outputs, yaml.stderr).toEqual(source.outputs);
  expect(yaml.stderr).toMatch(/^weft: the commands in portable.yaml run directly on the host/);
  expect(yaml.tasks.some(({ cached }) => cached)).toBe(false);
  expect(existsSync(project.path("hacked"))).toBe(false);
});

const corpus = join(process.env.WEFT_CORPUS ?? "", "kfp");
const hasCorpus = Boolean(process.env.WEFT_CORPUS);

describe.skipIf(!hasCorpus)(
  `the corpus${hasCorpus ? "" : " (skipped: WEFT_CORPUS does not name it)"}`,
  () => {
    // One of these files leaves a path unquoted, and would make a stray folder of one with a space in it.
    const store = join(tmpdir(), `weft-corpus-${randomUUID()}`);
    afterAll(() => rmSync(store, { recursive: true, force: true }));
    const recorded = (name: string) =>
      hasCorpus ? JSON.parse(readFileSync(join(corpus, name), "utf8")) : {};
    const load = (file: string) => loadPipelineSpec(readFileSync(join(corpus, file), "utf8"), { file });
    const printedBy = (id: string) =>
      Object.fromEntries(
        readRun(id, { store }).tasks.map(({ name, stdoutFile }) => [
          name,
          existsSync(stdoutFile) ? readFileSync(stdoutFile, "utf8") : "",
        ]),
      );

    type Printed = { params: Record<string, string>; tasks: { task: string; rc: number; stdout: string }[] };
    const pipelines = Object.entries<Printed>(recorded("shell-results.json"));

    test.each(pipelines)("%s prints what is recorded", async (file, { params, tasks }) => {
      const expected = Object.fromEntries(tasks.map(({ task, stdout }) => [task, stdout]));
      let bundle: string | undefined;
      // What is recorded of this one is how dash fails at it. It needs bash as `sh`.
      if (tasks.some(({ rc }) => rc === 127)) {
        bundle = project.path("bash");
        mkdirSync(bundle);
        symlinkSync("/bin/bash", join(bundle, "sh"));
      }
      const { id, status, error } = await runPipeline(load(file), {
        args: params,
        store,
        bundle,
        cache: false,
      });
      expect(status, error).toBe("succeeded");
      expect(printedBy(id)).toEqual(expected);
    });

    type Written = { inputs: Record<string, string>; out: string };
    const { fixture = {}, R: components = {} } = recorded("v1-shell-results.json");

    test.each(Object.entries<Written>(components))(
      "v1/%s writes what is recorded",
      async (folder, { inputs, out }) => {
        for (const [name, content] of Object.entries<string>(fixture)) {
          if (content === "<dir>") mkdirSync(project.path(name), { recursive: true });
          else project.write(name, content);
        }
        const spec = load(`v1/${folder}/component.yaml`);
        const given = Object.values(inputs).map((value) =>
          value.startsWith("tmp/") ? project.path(value) : value,
        );
        const args = Object.fromEntries(given.map((value, at) => [Object.keys(spec.root.inputs)[at], value]));
        const { outputs, error } = await runPipeline(spec, { args, store });
        const [output] = Object.values(outputs) as (string | { uri: string })[];
        expect(output, error).toBeDefined();
        const written =
          typeof output === "string"
            ? output
            : statSync(output.uri).isDirectory()
              ? "<dir>"
              : readFileSync(output.uri, "utf8");
        expect(written.replaceAll(`${project.folder}/`, "")).toBe(out);
      },
    );
  },
);
