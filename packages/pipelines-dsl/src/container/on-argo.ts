// A task on Argo. Its inputs are words of its command line, each output is a file, and artifacts pass by their
// paths on a volume that all the workflow's pods share.
import {
  type ArtifactValue,
  bindInputs,
  box,
  BUILD_PIPELINE,
  type CommandPart,
  type ComponentSpec,
  expandCommand,
  type JsonValue,
  parameterText,
  parseParameter,
  PipelineError,
  type Placeholder,
} from "@weft/core/internal/pipeline";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { forKubernetes, fromWire, MARK, portName, resourcesOf, toWire, UNSET } from "../argo/wire.ts";
import { writeArtifactType } from "../kfp/artifact-types.ts";
import { asJson, mapValues, own } from "../names.ts";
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
          form === "value" ? itemsOf(own(all, name)) : toWire(own(all, name)),
        );
      }
    }
  };
  mkdirSync(join(scratch, "outputs"), { recursive: true });
  for (const [name, text] of Object.entries(await texts()))
    writeFileSync(join(scratch, "outputs", portName(name)), text);
}

function itemsOf(value: JsonValue | undefined): string {
  const items = typeof value === "string" ? parseParameter(value, "list", "What it loops over") : value;
  if (!Array.isArray(items))
    throw new PipelineError(`It loops over ${parameterText(items).slice(0, 200)}, which is no list.`, {
      site: null,
    });
  return JSON.stringify(items.map(toWire));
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

const EXECUTOR_OUTPUT = "executor-output.json";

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
  const pathOf = (name: string): string => join(folder, portName(name));
  const artifactsOf = (side: "inputs" | "outputs", name: string): ArtifactValue[] => {
    const { type } = component[side][name];
    const found =
      side === "outputs"
        ? [{ uri: pathOf(name), metadata: {} }]
        : ([own(given, name) ?? []].flat() as ArtifactValue[]);
    return found.map((artifact) => ({
      name,
      type: type.kind === "artifact" ? writeArtifactType(type) : {},
      ...artifact,
    }));
  };
  const namesOf = (side: "inputs" | "outputs", isArtifact: boolean): string[] =>
    Object.keys(component[side]).filter(
      (name) => (component[side][name].type.kind === "artifact") === isArtifact,
    );
  const byName = (names: string[], value: (name: string) => unknown): object =>
    Object.fromEntries(names.map((name) => [name, value(name)]));
  const listed = (side: "inputs" | "outputs"): object =>
    byName(namesOf(side, true), (name) => ({ artifacts: artifactsOf(side, name) }));
  const text = (part: Placeholder): string => {
    switch (part.kind) {
      case "input-value":
        return parameterText(own(given, part.name));
      case "run-fact":
        return parameterText(own(given, `$.${part.name}`));
      case "output-file":
        return pathOf(part.name);
      case "executor-output":
        return join(folder, EXECUTOR_OUTPUT);
      case "executor-input":
        return JSON.stringify({
          inputs: {
            parameterValues: byName(namesOf("inputs", false), (name) => own(given, name)),
            artifacts: listed("inputs"),
          },
          outputs: {
            parameters: byName(namesOf("outputs", false), (name) => ({ outputFile: pathOf(name) })),
            artifacts: listed("outputs"),
            outputFile: join(folder, EXECUTOR_OUTPUT),
          },
        });
      case "input-artifact":
      case "output-artifact": {
        const side = part.kind === "input-artifact" ? "inputs" : "outputs";
        const { type } = component[side][part.name];
        const all = artifactsOf(side, part.name);
        if (part.field === "json")
          return parameterText(type.kind === "artifact" && type.isList ? all : all.at(0));
        return parameterText(all.at(0)?.[part.field === "metadata" ? "metadata" : "uri"]);
      }
    }
  };
  const expand = (parts: readonly CommandPart[]): string[] =>
    expandCommand(parts, { text, isPresent: (name) => (own(given, name) ?? null) !== null });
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
  const read = (name: string): string | undefined =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : undefined;
  const written = JSON.parse(read(EXECUTOR_OUTPUT) ?? "{}") as {
    parameterValues?: Values;
    artifacts?: Record<string, { artifacts?: Partial<ArtifactValue>[] }>;
  };
  return mapValues(outputs, ({ type, isOptional }, name) => {
    if (type.kind === "artifact") {
      const listed = own(written.artifacts, name)?.artifacts ?? [{}];
      const all = listed.map(({ uri = join(folder, portName(name)), metadata = {} }) => ({ uri, metadata }));
      return type.isList ? all : all[0];
    }
    const value = own(written.parameterValues, name);
    const text = read(portName(name));
    if (value !== undefined || (text === undefined && isOptional)) return value;
    if (text === undefined) throw new PipelineError(`The output "${name}" was not written.`, { site: null });
    return parseParameter(text, type.kind, `The output "${name}"`);
  });
}
