// Reading KFP's files, and what the compilers write.
import { BUILD_PIPELINE } from "@weft/core/internal/pipeline";
import {
  artifact,
  compilePipeline,
  component,
  loadComponent,
  loadPipelineSpec,
  pipeline,
} from "@weft/pipelines-dsl";
import yaml from "js-yaml";
import { describe, expect, test } from "vitest";
import * as z from "zod";

const write = component({
  name: "write",
  description: "Writes a table.",
  image: "alpine",
  inputs: { rows: z.int().default(3) },
  outputs: { table: artifact("CSV", { header: true }), count: z.int() },
  command: ["sh", "-c", "script", { input: "rows" }, { output: "table" }, { output: "count" }],
  resources: { cpu: "500m", memoryLimit: "2Gi", accelerator: { type: "nvidia.com/gpu", count: 1 } },
  env: { MODE: "$(fast)" },
});
const two = pipeline({ name: "two" }, () => {
  const first = write();
  if (first.outputs.count > 2)
    write({ rows: first.outputs.count }).with({ secrets: ["TOKEN"], timeout: "PT90S", retries: 2 });
});
const TEXT = compilePipeline(two, { target: "kfp" });

describe("compiling", () => {
  test("a pipeline of containers needs no image, and KFP tests its condition itself", () => {
    const [ir, platform] = yaml.loadAll(TEXT) as never[];
    expect(ir).toMatchObject({
      root: {
        dag: {
          tasks: {
            then: {
              triggerPolicy: { condition: "inputs.parameter_values['write-count'] > 2.0" },
              dependentTasks: ["write"],
            },
          },
        },
      },
      deploymentSpec: {
        executors: {
          "exec-write": {
            container: {
              resources: { cpuRequest: 0.5, resourceMemoryLimit: "2Gi", memoryLimit: 2.147483648 },
            },
          },
        },
      },
    });
    const executor = {
      activeDeadlineSeconds: "90",
      secretAsEnv: [{ secretName: "weft", keyToEnv: [{ secretKey: "TOKEN", envVar: "TOKEN" }] }],
    };
    expect(platform).toEqual({
      platforms: { kubernetes: { deploymentSpec: { executors: { "exec-write-2": executor } } } },
    });
    expect(yaml.loadAll(compilePipeline(loadPipelineSpec(TEXT), { target: "kfp" }))).toEqual([ir, platform]);
  });

  test("Argo gets the settings, with a secret by name only", () => {
    const step = component({
      name: "step",
      run() {},
      secrets: ["TOKEN"],
      env: { A: "$(B)" },
      timeout: "PT1M",
      retries: { count: 2, backoff: "PT5S" },
      resources: { memory: "1Gi" },
    });
    const { spec } = yaml.load(compilePipeline(step, { target: "argo", image: "mine", secret: "keys" })) as {
      spec: { templates: object[] };
    };
    expect(spec.templates[1]).toMatchObject({
      activeDeadlineSeconds: 60,
      retryStrategy: { limit: "2", backoff: { duration: "5s", factor: 2 } },
      container: {
        image: "mine",
        env: [
          { name: "A", value: "$$(B)" },
          { name: "TOKEN", valueFrom: { secretKeyRef: { name: "keys", key: "TOKEN" } } },
        ],
        resources: { requests: { memory: "1Gi" } },
      },
    });
  });

  test("a component is saved, and loads with its types", () => {
    const loaded = loadComponent(compilePipeline(write, { target: "kfp" }));
    const specOf = (made: () => unknown) =>
      pipeline({ name: "p" }, () => void made())[BUILD_PIPELINE]().spec.components.write;
    const [before, after] = [specOf(write), specOf(loaded)];
    expect(after).toMatchObject({
      description: "Writes a table.",
      implementation: before.implementation,
      inputs: { rows: { default: 3 } },
    });
    expect(after.outputs.table.type.named).toEqual({ name: "CSV", properties: { header: true } });
  });

  test("a target's limits are refused", () => {
    const wide = pipeline({ name: "wide" }, () => void Array.from({ length: 201 }, () => write()));
    expect(() => compilePipeline(wide, { target: "argo", image: "i" })).toThrow(
      "201 tasks in one graph, and Argo allows 200",
    );
    expect(() => compilePipeline(two, { target: "argo" })).toThrow("no image is named");
    expect(() =>
      compilePipeline(
        pipeline({ name: "p" }, () => void write().allowFailure()),
        { target: "kfp" },
      ),
    ).toThrow('cannot let "write" fail');
    expect(() =>
      compilePipeline(component({ name: "c", image: "i", command: ["echo", "{{$}}"] }), { target: "kfp" }),
    ).toThrow("for a placeholder");
  });
});

describe("a file is refused", () => {
  test.each([
    ["producerTask: write", "producerTask: gone", 'depends on the task "gone", which does not exist'],
    ["outputParameterKey: count", "outputParameterKey: size", 'the output "size", which does not exist'],
    ["name: comp-then", "name: comp-else", 'the component "comp-else", which does not exist'],
    ["executorLabel: exec-write\n", "executorLabel: other\n", 'The executor "other" does not exist'],
    ["name: comp-write\n", "name: comp-write\n        dependentTasks: [then]\n", "wait for each other"],
    ["name: comp-write-2", "name: comp-then", 'gives no value to the input "write-count"'],
    [
      /(write-count:\n +parameterType:) NUMBER_INTEGER/,
      "$1 STRING",
      "expects string, but it is given integer",
    ],
    ["> 2.0", "> size(x)", "is not of a form that Weft knows"],
    ["['write-count']", "['other']", 'its own argument "other"'],
    ["parameters[''rows'']", "parameters[''cols'']", 'names "cols"'],
    [".output_file", ".value", "is not one that Weft knows"],
    ["enableCache", "enableCash", 'cachingOptions: Unrecognized key: "enableCash"'],
    ["schemaVersion: 2.1.0", "schemaVersion: 2.0.0", "expected 2.1.0 or later"],
    ["sdkVersion: weft", "sdkVersion: a\nsdkVersion: b", "duplicated mapping key"],
  ])("with %s as %s", (from, to, problem) => {
    expect(() => loadPipelineSpec(TEXT.replace(from, to), { file: "two.yaml" })).toThrow(problem);
  });

  test("if a few lines stand for billions of values", () => {
    const bomb = Array.from(
      { length: 12 },
      (_, at) => `a${at}: &a${at} [${Array(9).fill(at === 0 ? 1 : `*a${at - 1}`)}]`,
    );
    expect(() => loadPipelineSpec(bomb.join("\n"))).toThrow("more than 2000000 values");
    expect(() => loadPipelineSpec("a: &a [*a]")).toThrow("nested more than 100 deep");
    expect(() => loadPipelineSpec("component.yaml")).toThrow("loaded from its text");
  });
});
