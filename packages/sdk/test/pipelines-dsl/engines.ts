// Runs a pipeline in this process: as it was built, or as the KFP file that it compiles to.
import {
  BUILD_PIPELINE,
  type ComponentSpec,
  expandCommand,
  type JsonValue,
  parameterText,
  parseParameter,
  type PipelineDefinition,
  type PipelineSpec,
} from "@weft/core/internal/pipeline";
import { compilePipeline, loadPipelineSpec } from "@weft/pipelines-dsl";
import { runTask } from "@weft/pipelines-dsl/internal/container";
import { interpret, type TaskRequest } from "@weft/pipelines-runner/internal/interpreter";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

export type Values = Record<string, JsonValue>;
type Stored = { uri: string; metadata: Values };

export const scratch = mkdtempSync(join(tmpdir(), "weft-dsl-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function namesOf(ports: ComponentSpec["outputs"], isArtifact: boolean) {
  return Object.keys(ports).filter((name) => (ports[name].type.kind === "artifact") === isArtifact);
}

function byName<Value>(names: string[], value: (name: string) => Value) {
  return Object.fromEntries(
    names.map((name) => [name, value(name)]).filter(([, each]) => each !== undefined),
  );
}

async function runLeaf(
  definition: PipelineDefinition,
  component: ComponentSpec,
  { inputs, attempt }: TaskRequest,
): Promise<Values> {
  const folder = mkdtempSync(join(scratch, "task-"));
  const { implementation } = component;
  const parameters = byName(namesOf(component.inputs, false), (name) => inputs[name]);
  const given = namesOf(component.inputs, true).filter((name) => inputs[name]);
  const made: Record<string, Stored> = byName(namesOf(component.outputs, true), (name) => ({
    uri: join(folder, name),
    metadata: {},
  }));
  if (implementation.kind === "function") {
    const fileOf = ({ uri, metadata }: Stored) => ({ path: uri, metadata });
    const files = byName(given, (name) =>
      Array.isArray(inputs[name]) ? inputs[name].map(fileOf) : fileOf(inputs[name] as Stored),
    );
    const context = {
      inputs: files,
      outputs: byName(Object.keys(made), (name) => fileOf(made[name])),
      attempt,
    };
    return {
      ...(await definition[BUILD_PIPELINE]().functions.get(implementation.id)?.execute(parameters, context)),
      ...made,
    };
  }
  if (implementation.kind !== "container") throw new Error(`A test cannot run an ${implementation.kind}.`);
  const outputFile = join(folder, "result.json");
  const executorInput = {
    inputs: {
      parameterValues: parameters,
      artifacts: byName(given, (name) => ({ artifacts: [inputs[name]].flat() })),
    },
    outputs: { outputFile, artifacts: byName(Object.keys(made), (name) => ({ artifacts: [made[name]] })) },
  };
  const [program, ...args] = expandCommand([...implementation.command, ...implementation.args], {
    isPresent: (name) => name in inputs,
    text(part) {
      if (!("name" in part)) return JSON.stringify(executorInput);
      if (part.kind === "input-value") return parameterText(inputs[part.name]);
      return part.kind === "input-artifact" ? (inputs[part.name] as Stored).uri : join(folder, part.name);
    },
  });
  if (program !== "weft-task") {
    execFileSync(program, args, { stdio: "pipe" });
    const read = (name: string) =>
      parseParameter(
        readFileSync(join(folder, name), "utf8"),
        component.outputs[name].type.kind as "any",
        name,
      );
    return { ...byName(namesOf(component.outputs, false), read), ...made };
  }
  if ((await runTask(args, async () => definition)) !== 0) throw new Error("weft-task failed");
  const written = JSON.parse(readFileSync(outputFile, "utf8"));
  return {
    ...written.parameterValues,
    ...byName(Object.keys(made), (name) => written.artifacts[name].artifacts[0]),
  };
}

function run(definition: PipelineDefinition, spec: PipelineSpec, args: Values) {
  const limits = { parallelism: 8, maxDepth: 30, maxIterations: 200 };
  return interpret(
    {
      spec,
      arguments: args,
      limits,
      facts: { id: "run", pipeline: spec.name, startedAt: "", workspace: scratch },
    },
    {
      isInterrupted: () => false,
      wait: async () => {},
      attempt: (request) =>
        runLeaf(definition, spec.components[request.component ?? ""], request).then(
          (outputs) => ({ status: "succeeded", outputs, cached: false }) as const,
          (error) => ({ status: "failed", error: String(error.message) }) as const,
        ),
    },
  );
}

export function runBuilt(definition: PipelineDefinition, args: Values = {}) {
  const built = definition[BUILD_PIPELINE]();
  return run(definition, JSON.parse(JSON.stringify(built.spec)), built.checkArguments(args));
}

export function runAsKfp(definition: PipelineDefinition, args: Values = {}) {
  return run(
    definition,
    loadPipelineSpec(compilePipeline(definition, { target: "kfp", image: "image" })),
    args,
  );
}
