// Reads a store's runs: the finished, the crashed and those still going.
import { FormatError } from "@weft/core/internal/environment";
import type { Conclusion, SkippedTask, Values } from "./interpreter/engine.ts";
import { checkRules, count, text } from "./options.ts";
import { withPaths } from "./store/artifacts.ts";
import type { TaskEvent } from "./store/journal.ts";
import type { RunFolder } from "./store/run-folder.ts";
import { Store } from "./store/store.ts";

/** How a run ended. An artifact among its outputs is `{ uri, metadata }`, and on this machine its URI is its path. */
export interface RunResult extends Conclusion {
  readonly id: string;
}

/** A run, as `listRuns` gives it. */
export interface RunSummary {
  readonly id: string;
  readonly pipeline: string;
  readonly engine: string;
  /** A run has `crashed` if its process is gone and it has no result, and is `unreadable` if its files are damaged or a later Weft's. */
  readonly status: "running" | "succeeded" | "failed" | "interrupted" | "crashed" | "unreadable";
  /** Milliseconds since 1970. */
  readonly startedAt: number;
  readonly endedAt?: number;
  readonly arguments: Values;
}

/** A task's last attempt. One that was refused before it began has no times. */
export type TaskHistory = Omit<TaskEvent, "kind" | "key" | "startedAt" | "worker"> &
  Partial<Pick<TaskEvent, "startedAt" | "worker">> & {
    /** It is there only if the task printed something. */
    readonly logFile: string;
    /** A command's standard output alone. A function's two streams are one, so it has no such file. */
    readonly stdoutFile: string;
  };

/** A run with its tasks, as `readRun` gives it. */
export interface RunHistory extends RunSummary {
  readonly outputs: Values;
  readonly error?: string;
  readonly warnings: readonly string[];
  readonly tasks: readonly TaskHistory[];
  readonly skipped: readonly SkippedTask[];
}

/** The runs in a store, newest first. */
export function listRuns(options: { readonly store?: string; readonly limit?: number } = {}): RunSummary[] {
  checkRules("listRuns", options, { store: text, limit: count(Number.MAX_SAFE_INTEGER) });
  const store = new Store(options.store);
  const ids = store.runIds().reverse().slice(0, options.limit);
  return ids.map((id) => {
    try {
      return summaryOf(store.run(id));
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      return { id, pipeline: "", engine: "", status: "unreadable", startedAt: 0, arguments: {} };
    }
  });
}

/** One run of a store. `id` may be the start or the end of one, or "last". */
export function readRun(id: string, options: { readonly store?: string } = {}): RunHistory {
  checkRules("readRun", options, { store: text });
  const store = new Store(options.store);
  const run = store.findRun(id);
  const summary = summaryOf(run);
  const ending = run.readEnding();
  const warnings = new Set<string>();
  const latest = new Map<string, TaskEvent>();
  for (const event of run.journal().readNew()) {
    if (event.kind === "warning") warnings.add(event.message);
    if (event.kind === "task" && event.startedAt >= (latest.get(event.path)?.startedAt ?? 0))
      latest.set(event.path, event);
  }
  // The result has the last word: it knows of tasks that never began, and of none that a resumption left behind.
  const tasks = (ending?.tasks ?? [...latest.values()]).map((task): TaskHistory => {
    const { name, path, cached, error } = task;
    const {
      kind: _kind,
      key: _key,
      inputs = {},
      outputs,
      ...last
    } = latest.get(path) ?? ({} as Partial<TaskEvent>);
    const status = task.status === "running" && summary.status !== "running" ? "cancelled" : task.status;
    const values = { inputs: withPaths(inputs, store), outputs: outputs && withPaths(outputs, store) };
    return {
      attempt: 0,
      after: [],
      ...last,
      ...values,
      name,
      path,
      status,
      cached,
      error,
      logFile: run.logFile(path),
      stdoutFile: run.stdoutFile(path),
    };
  });
  const outputs = withPaths(ending?.outputs ?? {}, store);
  return {
    ...summary,
    outputs,
    error: ending?.error,
    warnings: [...warnings],
    tasks,
    skipped: ending?.skipped ?? [],
  };
}

export function resultOf(
  store: Store,
  run: RunFolder,
  { status, outputs, tasks, skipped, error, interrupted }: Conclusion,
): RunResult {
  const failure = { ...(error !== undefined && { error }), ...(interrupted && { interrupted }) };
  return { id: run.id, status, outputs: withPaths(outputs, store), tasks, skipped, ...failure };
}

function summaryOf(run: RunFolder): RunSummary {
  const { spec, engine, startedAt, arguments: values } = run.read();
  // Asked first, since a run may end between the two questions. On a cluster it needs no process of its own.
  const isAbandoned = engine === "local" && run.ownerState() === "gone";
  const ending = run.readEnding();
  const status = ending?.interrupted
    ? "interrupted"
    : (ending?.status ?? (isAbandoned ? "crashed" : "running"));
  return {
    id: run.id,
    pipeline: spec.name,
    engine,
    status,
    startedAt,
    endedAt: ending?.endedAt,
    arguments: values,
  };
}
