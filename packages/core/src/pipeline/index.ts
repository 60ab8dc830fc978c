// The contract between whatever writes a pipeline and whatever runs one.
export type { ArtifactFile, PipelineDefinition, TaskContext } from "./definition.ts";
export * from "./errors.ts";
export type { Expression, JsonValue } from "./expression.ts";
export * from "./spec.ts";
