// Runs and tasks as words.
import type { TaskHistory } from "@weft/pipelines-runner";
import { printableLines } from "../printable.ts";

export function duration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Empty for what never began, or never ended and is not going on. */
export function elapsed(span: { startedAt?: number; endedAt?: number; status: string }): string {
  const end = span.endedAt ?? (span.status === "running" ? Date.now() : undefined);
  return span.startedAt && end !== undefined ? duration(end - span.startedAt) : "";
}

export function statusOf({ status, cached }: Pick<TaskHistory, "status" | "cached">): string {
  return cached ? "cached" : status;
}

/** Such as "12 succeeded, 3 cached". */
export function tally(tasks: Iterable<Pick<TaskHistory, "status" | "cached">>): string {
  const counts = new Map(
    ["succeeded", "cached", "failed", "cancelled", "running"].map((status) => [status, 0]),
  );
  for (const task of tasks) counts.set(statusOf(task), (counts.get(statusOf(task)) ?? 0) + 1);
  return (
    [...counts].flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : [])).join(", ") || "no tasks"
  );
}

/** In the local time zone. */
export function timeOf(milliseconds: number): string {
  return new Date(milliseconds).toLocaleString("sv-SE");
}

export function shortened(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

/** One task's line in a log of progress. */
export function lineOf(
  task: Pick<TaskHistory, "status" | "cached" | "path" | "attempt" | "startedAt" | "endedAt" | "error">,
): string {
  const notes = [
    !task.cached && task.endedAt !== undefined && elapsed(task),
    task.attempt > 1 && `attempt ${task.attempt}`,
    task.error && shortened(task.error.split("\n")[0], 200),
  ];
  const path = task.path.length > 100 ? `…${task.path.slice(-99)}` : task.path;
  return printableLines([statusOf(task).padEnd(9), path, ...notes.filter(Boolean)].join("  "));
}
