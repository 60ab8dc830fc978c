// The facts about a run that KFP's placeholders name.
import { PipelineError } from "@weft/core/pipeline";

export interface RunFacts {
  readonly id: string;
  readonly pipeline: string;
  readonly startedAt: string;
  /** A folder that all the run's tasks share. */
  readonly workspace: string;
}

export function runFact(name: string, run: RunFacts, task: { name: string; path: string }): string {
  switch (name) {
    case "pipeline_job_name":
    case "pipeline_job_resource_name":
      return `${run.pipeline}-${run.id}`;
    case "pipeline_job_uuid":
      return run.id;
    case "pipeline_job_create_time_utc":
    case "pipeline_job_schedule_time_utc":
      return run.startedAt;
    case "pipeline_task_name":
      return task.name;
    case "pipeline_task_uuid":
      return `${run.id}/${task.path}`;
    case "pipeline_root":
    case "workspace_path":
      return run.workspace;
    default:
      throw new PipelineError(`{{$.${name}}} has a value only on the platform that defines it.`, {
        site: null,
        fix: "Pass it as an input of the pipeline instead.",
      });
  }
}
