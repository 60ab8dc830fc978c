export {
  listRuns,
  readRun,
  type RunHistory,
  type RunResult,
  type RunSummary,
  type TaskHistory,
} from "./history.ts";
export type { SkippedTask, TaskResult } from "./interpreter/engine.ts";
export type { RunOptions } from "./options.ts";
export type { PipelineSource } from "./prepare.ts";
export { runPipeline } from "./run.ts";
export type { RunEvent, TaskEvent } from "./store/journal.ts";
