// Kubeflow's own files. They are compared as YAML, and not through Weft's reader.
import { BUILD_PIPELINE } from "@weft/core/internal/pipeline";
import {
  artifact,
  compilePipeline,
  component,
  InconsistentTypeError,
  loadComponent,
  loadPipelineSpec,
  named,
  pipeline,
} from "@weft/pipelines-dsl";
import yaml from "js-yaml";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod";

const ROOT = join(process.env.WEFT_CORPUS ?? "", "kfp");
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const filesIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
    .map((name) => join(folder, name))
    .filter((path) => statSync(join(ROOT, path)).isFile());

/** Takes out what means nothing: empty options, the order of dependencies, and how JSON in a string is spelled. */
function meaningOf(value: unknown, key = ""): unknown {
  if (["constant", "defaultValue", "metadata", "platforms"].includes(key)) return value;
  if (key === "raw") return JSON.parse(value as string);
  if (key === "dependentTasks") return (value as string[]).toSorted();
  if (typeof value === "string" && /^\{"(Concat|IfPresent)"/.test(value)) {
    const { Concat: parts, ...rest } = JSON.parse(value);
    return parts ? parts.join("") : rest;
  }
  if (Array.isArray(value)) return value.map((item) => meaningOf(item));
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).filter(
    ([name, part]) => name !== "cachingOptions" || Object.keys(part).length > 0,
  );
  return Object.fromEntries(entries.map(([name, part]) => [name, meaningOf(part, name)]));
}

describe.skipIf(!process.env.WEFT_CORPUS)("Kubeflow's files (skipped without WEFT_CORPUS)", () => {
  test("every valid pipeline loads, and is saved with the same meaning", () => {
    const files = filesIn("kfp-v2-ir/valid");
    expect(files).toHaveLength(151);
    for (const file of files) {
      const spec = JSON.parse(JSON.stringify(loadPipelineSpec(read(file), { file })));
      const saved = compilePipeline(spec, { target: "kfp" });
      expect.soft(meaningOf(yaml.loadAll(saved)), file).toEqual(meaningOf(yaml.loadAll(read(file))));
      // Nothing but the platform section is kept as the file had it.
      expect(JSON.stringify({ ...spec, kfp: undefined }), file).not.toMatch(
        /\{\{\$\.(inputs|outputs)|parameter_values\['|"componentRef"/,
      );
    }
  });

  test.each([
    ["empty_file", "it is empty"],
    ["invalid_yaml", 'Unrecognized key: "components_1"'],
    ["no_name", "pipelineInfo.name"],
  ])("%s is refused", (name, problem) => {
    expect(() => loadPipelineSpec(read(`kfp-v2-ir/invalid/${name}.yaml`))).toThrow(problem);
  });

  test("every v1 component loads, and is saved as IR that loads as the same command", () => {
    const files = filesIn("v1");
    expect(files).toHaveLength(6);
    for (const file of files) {
      const { root } = loadPipelineSpec(read(file));
      const saved = compilePipeline(loadComponent(read(file)), { target: "kfp" });
      const [again] = Object.values(loadPipelineSpec(saved).components);
      expect(again.implementation, file).toMatchObject(root.implementation);
      expect(Object.keys(again.inputs).sort()).toEqual(Object.keys(root.inputs).sort());
    }
  });

  test("named types follow KFP's table: as artifacts, as parameters, and in v1 files", () => {
    type Type = string | Record<string, Record<string, number>> | null;
    const parts = (type: Type) =>
      typeof type === "object" && type ? Object.entries(type)[0] : ([type ?? "", undefined] as const);
    const wired = (port: (type: Type) => never) => (given: Type, expected: Type) => [
      component({ name: "from", outputs: { out: port(given) }, run: () => ({}) as never }),
      component({ name: "to", inputs: { in: port(expected) }, run() {} }),
    ];
    const v1 = (side: string, name: string, type: Type, use: string) =>
      loadComponent(
        JSON.stringify({
          name,
          [side]: [{ name, type }],
          implementation: { container: { image: "i", command: [{ [use]: name }] } },
        }),
      );
    const ways = [
      wired((type) => artifact(...(parts(type) as [string])) as never),
      wired((type) => named(parts(type)[0], z.string(), parts(type)[1]) as never),
      (given: Type, expected: Type) => [
        v1("outputs", "out", given, "outputPath"),
        v1("inputs", "in", expected, "inputValue"),
      ],
    ];
    const table: [Type, Type, boolean][] = JSON.parse(read("check_types-1.8.22.json"));
    expect(table).toHaveLength(13);
    for (const [given, expected, isCompatible] of table) {
      for (const way of ways) {
        const [from, to] = way(given, expected) as ((inputs?: object) => { outputs: { out: unknown } })[];
        const build = pipeline({ name: "p" }, () => void to({ in: from().outputs.out }))[BUILD_PIPELINE];
        const row = JSON.stringify([given, expected, ways.indexOf(way)]);
        if (isCompatible) expect(build, row).not.toThrow();
        else expect(build, row).toThrow(InconsistentTypeError);
      }
    }
  });
});
