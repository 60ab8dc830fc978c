// What the interpreter asks of an engine, and what it gives back. All of it is plain JSON.
import type { JsonValue, TaskSpec } from "@weft/core/pipeline";

export type Values = Readonly<Record<string, JsonValue>>;

/** One attempt at a task that is no graph. */
export interface TaskRequest {
  /** Unique in the run, such as `for-1[2]/train`. */
  readonly path: string;
  readonly name: string;
  /** A key of the spec's components, or null for a root that is no graph. */
  readonly component: string | null;
  readonly inputs: Values;
  /** Counts from 1. */
  readonly attempt: number;
  readonly timeoutSeconds?: number;
  readonly cache?: TaskSpec["cache"];
  /** Where it stands in sequential loops and recursion, and among the run's tasks that are just like it. */
  readonly place: string;
  /** Some of the tasks that it waited for, to draw. */
  readonly after: readonly string[];
  /** Whether it belongs to an exit handler, which runs even when the run is interrupted. */
  readonly isCleanup: boolean;
}

export type Attempt =
  | { readonly status: "succeeded"; readonly outputs: Values; readonly cached: boolean }
  | { readonly status: "failed"; readonly error: string }
  | { readonly status: "cancelled" };

export interface Engine {
  /** Whether the user has asked the run to stop. Then only exit handlers start. */
  isInterrupted(): boolean;
  attempt(request: TaskRequest): Promise<Attempt>;
  /** Waits before the given attempt. An interruption may cut that short. */
  wait(seconds: number, next: TaskRequest): Promise<void>;
}

export interface Limits {
  /** How many tasks run at once. */
  readonly parallelism: number;
  readonly maxDepth: number;
  readonly maxIterations: number;
}

/** How one task of a run ended. */
export interface TaskResult {
  readonly name: string;
  /** The name, after the loops and graphs around it: `for-1[2]/train`. */
  readonly path: string;
  readonly status: "succeeded" | "failed" | "cancelled";
  /** Whether an earlier result was reused: from the cache, or from before the run was resumed. */
  readonly cached: boolean;
  readonly attempts: number;
  readonly error?: string;
}

/** A task, a branch or a loop that did not start. */
export interface SkippedTask {
  readonly name: string;
  readonly path: string;
  readonly reason: "condition" | "failure" | "interruption";
  readonly after: readonly string[];
}

export interface Conclusion {
  readonly status: "succeeded" | "failed";
  readonly outputs: Values;
  /** In the order in which they became ready. */
  readonly tasks: readonly TaskResult[];
  readonly skipped: readonly SkippedTask[];
  readonly error?: string;
  readonly interrupted?: true;
}
