// The pipeline spec: plain JSON that holds what the DSL builds and what a KFP IR file says.
//
// There is one way to nest. A graph is a component made of tasks, and sees nothing but its own inputs. A branch
// is a task with `when`, a loop is a task with `loop`, an exit handler is a task with `trigger: "completed"`, and
// recursion is a task that names a graph it is inside of.
import type { Expression, JsonValue } from "./expression.ts";

/** A spec's `format`. */
export const PIPELINE_FORMAT = "weft-pipeline";
/** The `version` of the specs that this Weft writes. */
export const PIPELINE_VERSION = 1;

type ByName<Value> = Readonly<Record<string, Value>>;

/** A whole pipeline as plain JSON: its root graph, and every component that it names. */
export interface PipelineSpec {
  readonly format: typeof PIPELINE_FORMAT;
  readonly version: typeof PIPELINE_VERSION;
  readonly name: string;
  readonly displayName?: string;
  readonly description?: string;
  /** A graph, but for a file that holds one bare component. */
  readonly root: ComponentSpec;
  readonly components: ByName<ComponentSpec>;
  /** What a KFP file says that means nothing elsewhere, kept in order to save it again. */
  readonly kfp?: {
    readonly schemaVersion?: string;
    readonly sdkVersion?: string;
    readonly pipelineRoot?: string;
    /** The file's second document, untouched. */
    readonly platforms?: JsonValue;
  };
}

/** `status` is a `TaskFinalStatus`, and `any` is any JSON value. */
export type ParameterKind =
  "string" | "integer" | "number" | "boolean" | "list" | "struct" | "status" | "any";

/** A type that is known by its name, such as `system.Model`, and that properties may narrow. */
export interface NamedType {
  readonly name: string;
  readonly properties?: ByName<JsonValue>;
}

/** A small JSON value. */
export interface ParameterType {
  readonly kind: ParameterKind;
  /** The JSON Schema, where more is known than the kind. */
  readonly schema?: JsonValue;
  readonly named?: NamedType;
}

/** A file or a folder. At run time it is an `ArtifactValue`, or with `isList`, an array of them. */
export interface ArtifactType {
  readonly kind: "artifact";
  /** Left out, it matches any artifact. */
  readonly named?: NamedType;
  readonly version?: string;
  readonly isList?: boolean;
}

/** The type of an input or an output. */
export type PortType = ParameterType | ArtifactType;

/** An artifact as it passes between tasks. A runner may add fields of its own, such as a digest. */
export type ArtifactValue = {
  readonly uri: string;
  readonly metadata: ByName<JsonValue>;
};

/** An output of a component. */
export interface OutputSpec {
  readonly type: PortType;
  readonly description?: string;
  /** Whether it may be absent. An input with a default is optional too. */
  readonly isOptional?: boolean;
}

/** An input of a component. */
export interface InputSpec extends OutputSpec {
  readonly default?: JsonValue;
}

/** What a task calls: its ports, and what is behind them. */
export interface ComponentSpec {
  /** For people. Tasks refer to a component by its key in `components`. */
  readonly name?: string;
  readonly description?: string;
  readonly inputs: ByName<InputSpec>;
  readonly outputs: ByName<OutputSpec>;
  readonly implementation: Implementation;
}

/** What a component does. */
export type Implementation =
  GraphImplementation | FunctionImplementation | ContainerImplementation | ImporterImplementation;

/**
 * A task starts when all of `dependenciesOf(task)` are over. When one fails, those that do not depend on it still
 * run, and then the graph fails, whatever its exit handlers did. If none failed, `outputs` are evaluated.
 */
export interface GraphImplementation {
  readonly kind: "graph";
  readonly tasks: ByName<TaskSpec>;
  readonly outputs: ByName<Expression>;
}

/** Where and with what a function or a command runs. */
export interface Environment {
  readonly image?: CommandPart;
  readonly env?: ByName<string>;
  /** Names of environment variables whose values come from the place where the task runs, and are never stored. */
  readonly secrets?: readonly string[];
  readonly resources?: Resources;
  /** The name that a KFP file's platform section knows it by. */
  readonly executorLabel?: string;
}

/** Kubernetes quantities, such as "500m" and "2Gi". */
export interface Resources {
  readonly cpuRequest?: CommandPart;
  readonly cpuLimit?: CommandPart;
  readonly memoryRequest?: CommandPart;
  readonly memoryLimit?: CommandPart;
  readonly acceleratorType?: CommandPart;
  readonly acceleratorCount?: CommandPart;
}

/** A function in the pipeline's module. */
export interface FunctionImplementation extends Environment {
  readonly kind: "function";
  /** Its key in `BuiltPipeline.functions`. */
  readonly id: string;
}

/** A command in an image. */
export interface ContainerImplementation extends Environment {
  readonly kind: "container";
  /** Empty for the image's own entry point. */
  readonly command: readonly CommandPart[];
  readonly args: readonly CommandPart[];
}

/** Makes the artifact that is its one output from a URI. Its expressions read the task's arguments as `input`s. */
export interface ImporterImplementation {
  readonly kind: "importer";
  readonly uri: Expression;
  readonly type: ArtifactType;
  readonly metadata?: Expression;
  readonly reimport?: boolean;
  readonly downloadToWorkspace?: boolean;
  readonly executorLabel?: string;
}

/** A word of a command line. A string is always just that text. `expandCommand` gives the meaning of the rest. */
export type CommandPart =
  | string
  | Placeholder
  | { readonly kind: "concat"; readonly parts: readonly CommandPart[] }
  | {
      readonly kind: "if-present";
      readonly name: string;
      readonly then: readonly CommandPart[];
      readonly else?: readonly CommandPart[];
    };

/** A part of a command line that is filled in when the task runs. */
export type Placeholder =
  /** A parameter, as `parameterText` writes it. */
  | { readonly kind: "input-value"; readonly name: string }
  /** The file that an output parameter is to be written to, for `parseParameter`. */
  | { readonly kind: "output-file"; readonly name: string }
  /** `metadata` and `json` (the whole artifact, or list of them) are written as JSON. */
  | {
      readonly kind: "input-artifact" | "output-artifact";
      readonly name: string;
      readonly field: "path" | "uri" | "metadata" | "json";
    }
  /** KFP's `ExecutorInput` as JSON, and the file that its `ExecutorOutput` may be written to. */
  | { readonly kind: "executor-input" | "executor-output" }
  /** A fact about the run, by KFP's name for it: `pipeline_job_name`, `pipeline_task_uuid`, `workspace_path`… */
  | { readonly kind: "run-fact"; readonly name: string };

/** One call of a component in a graph. */
export interface TaskSpec {
  /** A key of `PipelineSpec.components`. */
  readonly component: string;
  readonly displayName?: string;
  /** See `evaluateArguments`. There may be more than the component has inputs, for `when` and the like to read. */
  readonly arguments: ByName<Expression>;
  /** Tasks of the same graph to wait for, beside those that its expressions read. */
  readonly after?: readonly string[];
  /**
   * Left out, it runs only if no dependency failed or was itself held back by a failure. One that `when` skipped,
   * or that was allowed to fail, holds nothing back: its outputs are just absent. With "completed" it runs anyway.
   */
  readonly trigger?: "completed";
  /** Tested once, before any loop. If it is false the task is skipped. */
  readonly when?: Expression;
  readonly loop?: FanOut | Repeat;
  /** Its failure does not fail the graph. */
  readonly mayFail?: boolean;
  readonly retry?: RetryPolicy;
  /** For each attempt. */
  readonly timeoutSeconds?: number;
  /** Left out, no earlier result is ever reused. It means nothing on a task whose component is a graph. */
  readonly cache?: { readonly maxStalenessSeconds?: number; readonly key?: string };
  /** The line that made it, for messages: "file:line:column". It is no part of its meaning. */
  readonly site?: string;
}

/**
 * Runs the component once for each item, side by side. Each output of the task is the list of that output over the
 * items, in their order, less those where it is absent. Lists of artifacts are joined into one list.
 */
export interface FanOut {
  readonly kind: "fan-out";
  /** A list, or as in KFP, a string that holds one as JSON. */
  readonly items: Expression;
  /** The input that gets the item. */
  readonly item: string;
  readonly parallelism?: number;
}

/**
 * Starts from the arguments, and runs the component for as long as the one named by `while` is true. After each run,
 * each output replaces the argument of its name, also if it is absent. The task's outputs are those arguments at the end.
 */
export interface Repeat {
  readonly kind: "repeat";
  readonly while: string;
}

/** How often a failed task is tried again, and after what wait. */
export interface RetryPolicy {
  /** How many more attempts there are after the first. */
  readonly count: number;
  /** The first wait (0 if left out), what each next one is multiplied by (2), and the longest (3600). */
  readonly backoffSeconds?: number;
  readonly backoffFactor?: number;
  readonly maxBackoffSeconds?: number;
}

/** How a task ended, in KFP's form. */
export type TaskFinalStatus = {
  readonly state: "SUCCEEDED" | "FAILED" | "SKIPPED" | "CANCELLED";
  readonly pipelineTaskName: string;
  readonly pipelineJobResourceName: string;
  readonly error: { readonly code?: number; readonly message?: string };
};
