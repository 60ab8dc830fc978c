// What passes between the client, the workflow and its activities. Specs, logs and artifacts do not: they are in the
// shared store, and these name them.
import type { Attempt, Conclusion, Plan, TaskRequest } from "@weft/pipelines-runner/internal/interpreter";

export const WORKFLOW_TYPE = "weftPipeline";

/** Of `WorkflowInput` and of the requests that the interpreter makes for it. */
export const CONTRACT_VERSION = 1;

export interface WorkflowInput {
  readonly version: number;
  /** The id of a run in the store. */
  readonly run: string;
  readonly lostAfterSeconds: number;
  readonly maxHistoryEvents: number;
  /** The attempts that earlier workflows of the same run saw end, by task path and number. */
  readonly ended?: readonly (readonly [string, Attempt])[];
}

/** `session` is new each time that a run is started or resumed. */
export interface Activities {
  readPlan(run: string): Promise<Plan>;
  attemptTask(run: string, session: string, request: TaskRequest): Promise<Attempt>;
  endRun(run: string, session: string, conclusion: Conclusion): Promise<void>;
}
