// Runs a container component's command on this machine, with no container and no shell of the runner's own: each
// word goes to the program as it is. Files are exchanged as KFP's launcher does it.
import {
  type ArtifactValue,
  type ContainerImplementation,
  expandCommand,
  isOfKind,
  type JsonValue,
  parameterText,
  parseParameter,
  PipelineError,
  type Placeholder,
  type PortType,
} from "@weft/core/internal/pipeline";
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { valueIn } from "../interpreter/steps.ts";
import { Child, stoppable } from "../processes/child.ts";
import { parseObject, readIfThere } from "../store/files.ts";
import { fileNameOf, type Job, type Product } from "./job.ts";
import { localPath } from "./run-function.ts";

export interface Host {
  /** What the command's own environment is added to. */
  readonly env: NodeJS.ProcessEnv;
  runFact(name: string): string;
}

/** Of a file that holds output parameters. */
const MAX_PARAMETER_BYTES = 64 * 2 ** 20;

export async function runCommand(job: Job, container: ContainerImplementation, host: Host): Promise<Product> {
  if (container.command.length === 0) {
    throw new PipelineError("It runs its image's entry point, and there is no image on this machine.", {
      fix: "Give the component a command.",
      site: null,
    });
  }
  const files = new Exchange(job);
  const [program, ...args] = expandCommand([...container.command, ...container.args], {
    isPresent: (name) => (valueIn(job.request.inputs, name) ?? null) !== null,
    text: (placeholder) =>
      placeholder.kind === "run-fact" ? host.runFact(placeholder.name) : files.text(placeholder),
  });
  mkdirSync(job.scratch, { recursive: true });
  const child = start(program, args, { ...host.env, ...container.env, ...job.secrets });
  child.process.stdout?.on("data", (chunk: Buffer) => job.output(chunk, 0));
  child.process.stderr?.on("data", (chunk: Buffer) => job.output(chunk, 1));
  const problem = await stoppable(child, job.begin(), child.ended);
  if (problem) throw new PipelineError(problem, { site: null });
  return files.read();
}

function start(program: string, args: readonly string[], env: NodeJS.ProcessEnv): Child {
  const fix = "Pass that value as an artifact instead.";
  if (args.some((word) => word.includes("\0"))) {
    throw new PipelineError("A command line cannot hold the character U+0000.", { fix, site: null });
  }
  try {
    return new Child(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "E2BIG") throw error;
    throw new PipelineError("Its command line is longer than the system allows.", { fix, site: null });
  }
}

/** The files and JSON that a command's placeholders stand for. */
class Exchange {
  readonly #job: Job;
  readonly #parameterFiles: Map<string, string>;
  readonly #resultFile: string;

  constructor(job: Job) {
    this.#job = job;
    const parameters = Object.keys(job.component.outputs).filter((name) => !Object.hasOwn(job.outputs, name));
    this.#parameterFiles = new Map(
      parameters.map((name, at) => [name, join(job.scratch, fileNameOf(name, at))]),
    );
    this.#resultFile = join(job.scratch, "executor-output.json");
  }

  text(placeholder: Exclude<Placeholder, { kind: "run-fact" }>): string {
    switch (placeholder.kind) {
      case "input-value":
        return parameterText(valueIn(this.#job.parameters, placeholder.name));
      case "output-file":
        return this.#parameterFiles.get(placeholder.name) ?? "";
      case "executor-input":
        return JSON.stringify(this.#executorInput());
      case "executor-output":
        return this.#resultFile;
      case "input-artifact":
      case "output-artifact": {
        const { name, field } = placeholder;
        const side = placeholder.kind === "input-artifact" ? "inputs" : "outputs";
        const artifacts = this.#artifacts(side, name);
        const { type } = this.#job.component[side][name];
        if (field === "json")
          return parameterText(type.kind === "artifact" && type.isList ? artifacts : artifacts.at(0));
        if (artifacts.length === 0) return "";
        return field === "path" ? localPath(artifacts[0], name) : parameterText(artifacts[0][field]);
      }
    }
  }

  read(): Product {
    const written = readText(this.#resultFile);
    const result = written === undefined ? {} : parseObject(written);
    if (!result) throw new PipelineError("Its executor output is not a JSON object.", { site: null });
    const values = Object(result.parameterValues) as Record<string, JsonValue>;
    const parameters = [...this.#parameterFiles].flatMap(([name, file]) => {
      const { type, isOptional } = this.#job.component.outputs[name];
      const what = `The output "${name}"`;
      const kind = type.kind === "artifact" ? "any" : type.kind;
      const text = readText(file);
      const value = Object.hasOwn(values, name)
        ? values[name]
        : text === undefined
          ? undefined
          : parseParameter(text, kind, what);
      if (value !== undefined && (isOfKind(value, kind) || (value === null && isOptional)))
        return [[name, value] as const];
      if (value === undefined && isOptional) return [];
      const problem =
        value === undefined
          ? "was not written"
          : `must be of type ${kind}, but it is ${JSON.stringify(value).slice(0, 200)}`;
      throw new PipelineError(`${what} ${problem}.`, { site: null });
    });
    const lists = Object(result.artifacts) as Record<string, { artifacts?: unknown } | undefined>;
    const artifacts = Object.entries(lists).flatMap(([name, list]) =>
      Array.isArray(list?.artifacts)
        ? [[name, list.artifacts.map(Object) as Product["artifacts"][string]] as const]
        : [],
    );
    return { parameters: Object.fromEntries(parameters), artifacts: Object.fromEntries(artifacts) };
  }

  #artifacts(
    side: "inputs" | "outputs",
    name: string,
  ): (ArtifactValue & { name: string; type: JsonValue })[] {
    const { inputs, outputs, component } = this.#job;
    const given = Object.hasOwn(inputs, name) ? inputs[name] : [];
    const found = side === "outputs" ? [{ uri: outputs[name], metadata: {} }] : given;
    return found.map(({ uri, metadata }) => ({
      name,
      uri,
      type: schemaOf(component[side][name].type),
      metadata,
    }));
  }

  #executorInput(): JsonValue {
    const listed = (side: "inputs" | "outputs"): JsonValue =>
      Object.fromEntries(
        Object.keys(this.#job[side]).map((name) => [name, { artifacts: this.#artifacts(side, name) }]),
      );
    const parameters = [...this.#parameterFiles].map(([name, outputFile]) => [name, { outputFile }] as const);
    return {
      inputs: { parameterValues: this.#job.parameters, artifacts: listed("inputs") },
      outputs: {
        parameters: Object.fromEntries(parameters),
        artifacts: listed("outputs"),
        outputFile: this.#resultFile,
      },
    };
  }
}

function schemaOf(type: PortType): JsonValue {
  const schemaVersion = (type.kind === "artifact" && type.version) || "0.0.1";
  return { schemaTitle: type.named?.name ?? "system.Artifact", schemaVersion };
}

function readText(file: string): string | undefined {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found && (!found.isFile() || found.size > MAX_PARAMETER_BYTES)) {
    throw new PipelineError(
      `An output parameter must be a file of at most ${MAX_PARAMETER_BYTES / 2 ** 20} MiB.`,
      {
        fix: "Declare that output as an artifact.",
        site: null,
      },
    );
  }
  return readIfThere(file)?.toString();
}
