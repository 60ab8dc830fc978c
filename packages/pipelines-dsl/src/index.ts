// Typed components and pipelines, with compilers to Kubeflow and Argo. docs/pipelines.md is the manual.
export { PipelineError } from "@weft/core/pipeline";
export type { ArtifactFile, PipelineSpec, TaskFinalStatus } from "@weft/core/pipeline";
export { type CompileOptions, compilePipeline } from "./compile.ts";
export type { Word } from "./components/command.ts";
export { type Component, component, type ComponentOptions, type RunContext } from "./components/component.ts";
export type { Duration, TaskSettings } from "./components/settings.ts";
export type { FallibleTask, Task } from "./components/task.ts";
export {
  constant,
  exitStatus,
  type FanOutOptions,
  fold,
  forEach,
  group,
  onExit,
  parallel,
  unchecked,
  when,
  whileLoop,
} from "./explicit.ts";
export {
  graphComponent,
  type GraphComponentDecorator,
  type GraphComponentOptions,
} from "./graph-component.ts";
export { loadComponent, type LoadOptions, loadPipelineSpec } from "./load.ts";
export { type Pipeline, pipeline, type PipelineOptions } from "./pipeline.ts";
export { type Artifact, artifact, type ArtifactPort, Dataset, Metrics, Model } from "./types/artifacts.ts";
export { InconsistentTypeError } from "./types/compatibility.ts";
export { type Arguments, named, type NoPorts, type Port, type Ports, type Values } from "./types/ports.ts";
export { type ValidateOptions, validatePipeline } from "./validate.ts";
