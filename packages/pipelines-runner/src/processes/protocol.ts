// The messages between a runner and a task process. Each request gets one reply.
import type { JsonValue, PipelineSpec, TaskContext } from "@weft/core/pipeline";
import type { Fingerprint } from "../fingerprint/hash-values.ts";
import type { Values } from "../interpreter/engine.ts";

export interface ModuleAddress {
  readonly file: string;
  /** Left out, it is the default export, or else the only pipeline. */
  readonly export?: string;
}

export interface Description {
  readonly spec: PipelineSpec;
  readonly fingerprints: Readonly<Record<string, Fingerprint>>;
  /** The module and the user's files that it imports. A lazy one is loaded only when a task asks for it. */
  readonly files: readonly { readonly path: string; readonly digest: string; readonly isLazy: boolean }[];
}

export interface Requests {
  load: {
    module: ModuleAddress;
    loader?: string;
    plugins?: readonly string[];
    secrets: readonly string[];
    describe: boolean;
  };
  check: { arguments: Values };
  run: { id: string; parameters: Values; context: TaskContext; secrets: Readonly<Record<string, string>> };
}

export interface Replies {
  load: { description?: Description };
  check: { arguments: Values };
  run: { parameters: Values; metadata: Readonly<Record<string, Record<string, JsonValue>>> };
}

export type Request = {
  [Kind in keyof Requests]: Requests[Kind] & {
    readonly kind: Kind;
    /** The process writes this to both its output streams at the end, so the runner knows whose output is whose. */
    readonly marker: string;
  };
}[keyof Requests];

export interface Reply<Value> {
  /** Tells a reply from what a task itself may send. */
  readonly marker: string;
  readonly value?: Value;
  readonly error?: string;
  /** Whether something was left running, which could disturb the next task. */
  readonly isSpent: boolean;
}

/** Is set on `globalThis` in a task process while the pipeline's module loads. */
export const LOADING = Symbol.for("weft.loadingPipeline");
