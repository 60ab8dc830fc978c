// A task on Argo. Its inputs are words of its command line, each output is a file, and artifacts pass by their
// paths on a volume that all the workflow's pods share.
import {
  type ArtifactValue,
  asJson,
  bindInputs,
  box,
  BUILD_PIPELINE,
  type CommandPart,
  commandResult,
  commandWords,
  type ComponentSpec,
  type Exchange,
  type JsonValue,
  loopItems,
  mapValues,
  type OutputFiles,
  own,
  parameterText,
  parseParameter,
} from "@weft/core/internal/pipeline";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { forKubernetes, fromWire, MARK, portName, resourcesOf, toWire, UNSET } from "../argo/wire.ts";
import { compute, evaluateAll, type Load, type Values } from "./compute.ts";
import type { ArgoStep, Plan } from "./plan.ts";

/** After the plan: the pod's own folder, its folder on the volume, its retries so far, and names with values. */
export async function runOnArgo(
  plan: Plan,
  [scratch, folder, retries, ...pairs]: readonly string[],
  load: Load,
): Promise<void> {
  const inputs = Object.fromEntries(
    pairs.flatMap((name, at) => (at % 2 === 0 ? [[name, fromWire(pairs[at + 1])] as const] : [])),
  );
  const texts = async (): Promise<Record<string, string>> => {
    switch (plan.kind) {
      case "arguments":
        return mapValues(await readArguments(plan, join(scratch, "inputs"), load), toWire);
      case "results":
        return mapValues(evaluateAll(plan.values, inputs), parameterText);
      case "prepare":
        return { patch: patchOf(plan, inputs, folder), folder: toWire(folder) };
      case "collect":
        return mapValues(collect(plan.outputs, String(inputs.folder)), toWire);
      case "compute": {
        const names = Object.keys(plan.outputs).filter(
          (name) => plan.function && plan.outputs[name] === "artifact",
        );
        const outputs = Object.fromEntries(
          names.map((name) => [name, { path: join(folder, portName(name)), metadata: {} }]),
        );
        const values = await compute(plan, inputs, {
          load,
          attempt: Number(retries) + 1,
          outputs,
          pathOf: (uri) => uri,
        });
        const all: Values = {
          ...values,
          ...mapValues(outputs, ({ path, metadata }) => ({ uri: path, metadata })),
        };
        // The items of a loop are the one thing that Argo itself must read.
        return mapValues(plan.outputs, (form, name) =>
          form === "value" ? JSON.stringify(loopItems(own(all, name)).map(toWire)) : toWire(own(all, name)),
        );
      }
    }
  };
  mkdirSync(join(scratch, "outputs"), { recursive: true });
  for (const [name, text] of Object.entries(await texts()))
    writeFileSync(join(scratch, "outputs", portName(name)), text);
}

async function readArguments(
  { inputs, checks }: ArgoStep & { kind: "arguments" },
  folder: string,
  load: Load,
): Promise<Values> {
  const parsed = mapValues(inputs, ({ type, default: byDefault }, name): JsonValue | undefined => {
    const text = readFileSync(join(folder, portName(name)), "utf8").slice(MARK.length);
    const what = `The input "${name}"`;
    if (text === UNSET) return byDefault;
    if (type.kind !== "artifact") return parseParameter(text, type.kind, what);
    const artifact = (uri: JsonValue): ArtifactValue => ({ uri: String(uri), metadata: {} });
    return type.isList ? (parseParameter(text, "list", what) as JsonValue[]).map(artifact) : artifact(text);
  });
  const given = asJson(parsed) as Record<string, JsonValue>;
  const checked = checks && load ? (await load())[BUILD_PIPELINE]().checkArguments(given) : given;
  return mapValues(inputs, (_, name) => own(checked, name));
}

function filesIn(folder: string): OutputFiles {
  return {
    outputFile: (name) => join(folder, portName(name)),
    resultFile: join(folder, "executor-output.json"),
  };
}

function patchOf(
  { values, component }: ArgoStep & { kind: "prepare" },
  inputs: Values,
  folder: string,
): string {
  const given = bindInputs(
    component,
    asJson(evaluateAll(values, inputs)) as Record<string, JsonValue>,
    component.name ?? "the container",
  );
  const declared = Object.entries(given).filter(([name]) => own(component.inputs, name));
  const isArtifact = (name: string): boolean => component.inputs[name].type.kind === "artifact";
  const artifacts = declared.filter(([name, value]) => isArtifact(name) && value !== null);
  const exchange: Exchange = {
    ...filesIn(folder),
    component,
    parameters: Object.fromEntries(declared.filter(([name]) => !isArtifact(name))),
    artifacts: mapValues(Object.fromEntries(artifacts), (value) => [value].flat() as ArtifactValue[]),
    pathOf: ({ uri }) => uri,
    runFact: (name) => parameterText(own(given, `$.${name}`)),
  };
  const expand = (parts: readonly CommandPart[]): string[] => commandWords(parts, exchange);
  const { image = "", command, args, env = {}, resources = {} } = component.implementation;
  if (Object.keys(component.outputs).length > 0) mkdirSync(folder, { recursive: true, mode: 0o777 });
  const main = {
    name: "main",
    image: expand([image]).join(""),
    command: command.length > 0 ? expand(command).map(forKubernetes) : undefined,
    args: expand(args).map(forKubernetes),
    env: Object.entries(env).map(([name, value]) => ({ name, value: forKubernetes(value) })),
    resources: resourcesOf(mapValues({ ...resources }, (part) => expand([part ?? ""]).join("") || undefined)),
  };
  return box({ containers: [main] });
}

function collect(outputs: ComponentSpec["outputs"], folder: string): Values {
  const files = filesIn(folder);
  const { parameters, artifacts } = commandResult(outputs, files, (file) =>
    existsSync(file) ? readFileSync(file, "utf8") : undefined,
  );
  return mapValues(outputs, ({ type }, name) => {
    if (type.kind !== "artifact") return own(parameters, name);
    const listed = own(artifacts, name) ?? [{}];
    const all = listed.map(({ uri, metadata = {} }) => ({ uri: uri || files.outputFile(name), metadata }));
    return type.isList ? all : all[0];
  });
}
