import { PipelineError, type TaskSpec } from "@weft/core/pipeline";

/** An error about a task, at the line that made it if there is one. */
export function taskError(task: TaskSpec | undefined, problem: string, fix?: string): PipelineError {
  const [, file, line, column] = /^(.*):(\d+):(\d+)$/.exec(task?.site ?? "") ?? [];
  return new PipelineError(problem, {
    fix,
    site: file ? { file, line: Number(line), column: Number(column) } : null,
  });
}
