// What a pipeline's module exports. A worker imports the module again, builds it, and finds a function by its id.
import { refuseNewer } from "../versions.ts";
import type { Site } from "../site.ts";
import type { JsonValue } from "./expression.ts";
import { PIPELINE_FORMAT, PIPELINE_VERSION, type PipelineSpec } from "./spec.ts";

export const BUILD_PIPELINE: unique symbol = Symbol.for("weft.buildPipeline");

/** A pipeline as an engine or a compiler sees it: something that builds a spec. */
export interface PipelineDefinition {
  /** Runs the pipeline's body, once, and validates the result. The same source always gives the same ids. */
  [BUILD_PIPELINE](): BuiltPipeline;
}

export function isPipelineDefinition(value: unknown): value is PipelineDefinition {
  return Object(value) === value && BUILD_PIPELINE in (value as object);
}

export interface BuiltPipeline {
  readonly spec: PipelineSpec;
  readonly functions: ReadonlyMap<string, ComponentFunction>;
  /** Checks a run's arguments against the pipeline's schemas, refuses unknown ones, and adds the defaults. */
  checkArguments(given: Readonly<Record<string, JsonValue>>): Record<string, JsonValue>;
}

export interface ComponentFunction {
  /** The user's own function, and the line that made it a component. Its result depends on what it reaches. */
  readonly run: (...args: never[]) => unknown;
  readonly site: Site | undefined;
  /** Its parameters' schemas, whose transforms and defaults are code that its result depends on too. */
  readonly schemas?: unknown;
  /** Checks the parameters, calls `run`, and checks what it returns. Artifacts are only in `context`. */
  execute(
    parameters: Readonly<Record<string, JsonValue>>,
    context: TaskContext,
  ): Promise<Record<string, JsonValue>>;
}

/** An artifact as a running task sees it. */
export interface ArtifactFile {
  /** For an output, nothing is there yet but the folder around it. The task writes a file or a folder, or nothing. */
  readonly path: string;
  /** A task may add to an output's, and the runner reads it afterwards. A report shows the numbers as metrics. */
  readonly metadata: Record<string, JsonValue>;
}

/** The second argument of a component's function. Its environment and secrets are in `process.env`. */
export interface TaskContext {
  readonly inputs: Readonly<Record<string, ArtifactFile | readonly ArtifactFile[] | undefined>>;
  readonly outputs: Readonly<Record<string, ArtifactFile>>;
  /** Counts from 1. */
  readonly attempt: number;
}

/** Whether it is a spec that this Weft reads. One of a later Weft's is refused as that. */
export function isPipelineSpec(value: unknown, what = "The pipeline's spec"): value is PipelineSpec {
  const { format, version } = Object(value) as Partial<PipelineSpec>;
  if (format !== PIPELINE_FORMAT) return false;
  refuseNewer(what, version, PIPELINE_VERSION);
  return version === PIPELINE_VERSION;
}
