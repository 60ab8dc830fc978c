// The local engine: the interpreter and the executor in this process, and the tasks in its children.
import { messageOf } from "@weft/core/internal/environment";
import { PipelineError } from "@weft/core/pipeline";
import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { setImmediate, setTimeout } from "node:timers/promises";
import { resultOf, type RunResult } from "./history.ts";
import type { Engine, TaskRequest } from "./interpreter/engine.ts";
import { interpret } from "./interpreter/interpret.ts";
import { checkRules, RUN_RULES, type RunOptions } from "./options.ts";
import { type PipelineSource, prepareRun } from "./prepare.ts";
import { planOf } from "./store/run-folder.ts";
import { Executor } from "./tasks/executor.ts";
import { MAX_TIMER_MS } from "./tasks/run-task.ts";

/**
 * Runs a pipeline on this machine. It rejects if the run cannot start, and otherwise gives its result, also if a task
 * failed. Container commands run on the host itself.
 */
export async function runPipeline(source: PipelineSource, options: RunOptions = {}): Promise<RunResult> {
  checkRules("runPipeline", options, RUN_RULES);
  const parallelism = Math.max(2, availableParallelism());
  const { store, run, record, pool } = await prepareRun(source, options, { name: "local", parallelism });
  const [work, cleanup] = [new AbortController(), new AbortController()];
  setMaxListeners(0, work.signal, cleanup.signal);
  const interrupt = (): void => work.abort();
  options.signal?.addEventListener("abort", interrupt);
  if (options.signal?.aborted) interrupt();
  try {
    run.begin(record);
    options.onEvent?.({ kind: "start", id: run.id, pipeline: record.spec.name });
    const executor = new Executor({ store, run, record, pool, onEvent: options.onEvent });
    const signalOf = (request: TaskRequest): AbortSignal => (request.isCleanup ? cleanup : work).signal;
    const engine: Engine = {
      isInterrupted: () => work.signal.aborted,
      attempt: async (request) => {
        // Cache hits need no turn of the event loop, and a long row of them would keep Ctrl-C out.
        await setImmediate();
        return executor.attempt(request, signalOf(request));
      },
      wait: (seconds, next) =>
        setTimeout(Math.min(seconds * 1000, MAX_TIMER_MS), undefined, { signal: signalOf(next) }).catch(
          () => undefined,
        ),
    };
    const conclusion = await interpret(planOf(run, record), engine);
    run.end(conclusion);
    return resultOf(store, run, conclusion);
  } catch (cause) {
    if (!(cause instanceof Error && "syscall" in cause)) throw cause;
    const fix = "Put that right, and resume the run.";
    throw new PipelineError(`The store failed: ${messageOf(cause)}.`, { fix, site: null, cause });
  } finally {
    options.signal?.removeEventListener("abort", interrupt);
    work.abort();
    cleanup.abort();
    await pool?.close();
  }
}
