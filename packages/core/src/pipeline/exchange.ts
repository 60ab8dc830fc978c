// How a container's command gets its inputs and gives its outputs, which is as KFP's launcher does it. The local
// runner and the pods around a container on Argo differ only in where the files are.
import { isRecord } from "../checks.ts";
import { PipelineError } from "./errors.ts";
import type { JsonValue } from "./expression.ts";
import { expandCommand, parameterText, parseParameter, requireKind } from "./parameters.ts";
import { mapValues, own } from "./records.ts";
import type { ArtifactValue, CommandPart, ComponentSpec, Placeholder } from "./spec.ts";

type Side = "inputs" | "outputs";

export interface OutputFiles {
  /** Where an output is to be written, parameter or artifact. */
  outputFile(name: string): string;
  /** Where KFP's `ExecutorOutput` may be written instead. */
  readonly resultFile: string;
}

export interface Exchange extends OutputFiles {
  readonly component: ComponentSpec;
  /** The inputs that are present. */
  readonly parameters: Readonly<Record<string, JsonValue>>;
  readonly artifacts: Readonly<Record<string, readonly ArtifactValue[]>>;
  pathOf(artifact: ArtifactValue, name: string): string;
  runFact(name: string): string;
}

export interface CommandResult {
  readonly parameters: Readonly<Record<string, JsonValue>>;
  /** What it said of its output artifacts, if anything. With a URI, it has put one elsewhere. */
  readonly artifacts: Readonly<Record<string, readonly Partial<ArtifactValue>[]>>;
}

export function commandWords(parts: readonly CommandPart[], exchange: Exchange): string[] {
  return expandCommand(parts, {
    isPresent: (name) => (own(exchange.parameters, name) ?? own(exchange.artifacts, name) ?? null) !== null,
    text: (placeholder) => textOf(placeholder, exchange),
  });
}

function textOf(placeholder: Placeholder, exchange: Exchange): string {
  switch (placeholder.kind) {
    case "input-value":
      return parameterText(own(exchange.parameters, placeholder.name));
    case "run-fact":
      return exchange.runFact(placeholder.name);
    case "output-file":
      return exchange.outputFile(placeholder.name);
    case "executor-input":
      return JSON.stringify(executorInput(exchange));
    case "executor-output":
      return exchange.resultFile;
    case "input-artifact":
    case "output-artifact": {
      const { name, field } = placeholder;
      const side = placeholder.kind === "input-artifact" ? "inputs" : "outputs";
      const artifacts = artifactsAt(side, name, exchange);
      const { type } = exchange.component[side][name];
      if (field === "json")
        return parameterText(type.kind === "artifact" && type.isList ? artifacts : artifacts.at(0));
      if (artifacts.length === 0) return "";
      return field === "path" ? exchange.pathOf(artifacts[0], name) : parameterText(artifacts[0][field]);
    }
  }
}

function artifactsAt(
  side: Side,
  name: string,
  exchange: Exchange,
): (ArtifactValue & { name: string; type: JsonValue })[] {
  const { type } = exchange.component[side][name];
  const schema = {
    schemaTitle: type.named?.name ?? "system.Artifact",
    schemaVersion: (type.kind === "artifact" && type.version) || "0.0.1",
  };
  const found =
    side === "outputs" ? [{ uri: exchange.outputFile(name), metadata: {} }] : own(exchange.artifacts, name);
  return (found ?? []).map(({ uri, metadata }) => ({ name, uri, type: schema, metadata }));
}

function executorInput(exchange: Exchange): object {
  const { component, parameters, artifacts, resultFile } = exchange;
  const listed = (side: Side, name: string): object => ({ artifacts: artifactsAt(side, name, exchange) });
  return {
    inputs: {
      parameterValues: parameters,
      artifacts: mapValues(artifacts, (_, name) => listed("inputs", name)),
    },
    outputs: {
      parameters: mapValues(component.outputs, ({ type }, name) =>
        type.kind === "artifact" ? undefined : { outputFile: exchange.outputFile(name) },
      ),
      artifacts: mapValues(component.outputs, ({ type }, name) =>
        type.kind === "artifact" ? listed("outputs", name) : undefined,
      ),
      outputFile: resultFile,
    },
  };
}

/** What a command that has ended wrote. `read` gives `undefined` for a file that is not there. */
export function commandResult(
  outputs: ComponentSpec["outputs"],
  files: OutputFiles,
  read: (file: string) => string | undefined,
): CommandResult {
  const written = read(files.resultFile);
  const result = written === undefined ? {} : parseParameter(written, "any", "Its executor output");
  if (!isRecord(result)) throw new PipelineError("Its executor output is not a JSON object.", { site: null });
  const values = Object(result.parameterValues) as CommandResult["parameters"];
  const parameters = Object.entries(outputs).flatMap(([name, { type, isOptional }]) => {
    if (type.kind === "artifact") return [];
    const what = `The output "${name}"`;
    const text = Object.hasOwn(values, name) ? undefined : read(files.outputFile(name));
    const value = text === undefined ? own(values, name) : parseParameter(text, type.kind, what);
    if (value === undefined) {
      if (isOptional) return [];
      throw new PipelineError(`${what} was not written.`, { site: null });
    }
    if (value !== null || !isOptional) requireKind(value, type.kind, what);
    return [[name, value] as const];
  });
  const lists = Object(result.artifacts) as Record<string, { artifacts?: unknown } | undefined>;
  const artifacts = Object.entries(lists).flatMap(([name, list]) =>
    Array.isArray(list?.artifacts)
      ? [[name, list.artifacts.map(Object) as Partial<ArtifactValue>[]] as const]
      : [],
  );
  return { parameters: Object.fromEntries(parameters), artifacts: Object.fromEntries(artifacts) };
}
