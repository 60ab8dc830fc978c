// What passes between the parts of the interpreter: a component about to run, and how that ended.
import type { TaskSpec } from "@weft/core/pipeline";
import type { Values } from "./engine.ts";
import type { Sources, SourcesByName } from "./lineage.ts";

export interface Call {
  readonly name: string;
  readonly path: string;
  readonly component: string | null;
  readonly policy: Pick<TaskSpec, "retry" | "timeoutSeconds" | "cache" | "site">;
  readonly inputs: Values;
  readonly sources: SourcesByName;
  /** The tasks that it waited for, other than for its inputs. */
  readonly after: Sources;
  /** How often each graph is around it, by its component, and how deep the deepest recursion among those is. */
  readonly enclosing: ReadonlyMap<string | null, number>;
  readonly depth: number;
  readonly place: string;
  readonly isCleanup: boolean;
}

export interface Outcome {
  /** `skipped` is for a false condition, and `held` for a failure upstream. */
  readonly state: "succeeded" | "failed" | "cancelled" | "skipped" | "held";
  readonly outputs: Values;
  readonly error?: string;
  readonly sources: SourcesByName;
  /** The tasks that it ended with. */
  readonly ends: Sources;
}

export function withoutOutputs(state: Outcome["state"], ends: Sources, error?: string): Outcome {
  return { state, outputs: {}, sources: new Map(), ends, error };
}

/** The outcome that decides for several, if they did not all go well. A failure says more than an interruption. */
export function worstOf(outcomes: readonly Outcome[]): Outcome | undefined {
  return (
    outcomes.find(({ state }) => state === "failed") ?? outcomes.find(({ state }) => state === "cancelled")
  );
}
