// Starts a run on a cluster, and follows it through the journal in the shared store. The run needs no client: it goes
// on if this process dies, and resuming it then attaches again.
import {
  Client,
  Connection,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from "@temporalio/client";
import { rootCause } from "@temporalio/common";
import { messageOf } from "@weft/core/internal/environment";
import { PipelineError } from "@weft/core/pipeline";
import type { PipelineSource, RunOptions, RunResult } from "@weft/pipelines-runner";
import {
  checkRules,
  count,
  type PreparedRun,
  prepareRun,
  resultOf,
  RUN_RULES,
  type RunRecord,
} from "@weft/pipelines-runner/internal";
import { setTimeout } from "node:timers/promises";
import { CLUSTER_RULES, type Cluster, clusterOf, type ClusterOptions, unusable } from "./cluster.ts";
import { CONTRACT_VERSION, WORKFLOW_TYPE, type WorkflowInput } from "./contract.ts";

/** The options of `runOnTemporal`. */
export interface TemporalRunOptions extends RunOptions, ClusterOptions {
  /** How long a worker may be silent before its tasks go to another: 15. */
  readonly lostAfterSeconds?: number;
  /** The length of history at which a new workflow takes the run over: 10,000. */
  readonly maxHistoryEvents?: number;
}

const POLL_MS = 200;

/** As `runPipeline`, but the tasks run on the workers that serve the queue. They must have the same store. */
export async function runOnTemporal(
  source: PipelineSource,
  options: TemporalRunOptions = {},
): Promise<RunResult> {
  checkRules("runOnTemporal", options, {
    ...RUN_RULES,
    ...CLUSTER_RULES,
    lostAfterSeconds: count(86_400),
    maxHistoryEvents: count(1_000_000),
  });
  const prepared = await prepareRun(source, options, { name: "temporal", parallelism: 200 });
  await prepared.pool?.close();
  const cluster = clusterOf(options);
  const connection = await Connection.connect({ ...cluster.connection, connectTimeout: "5 seconds" }).catch(
    (cause: unknown) => {
      throw unusable(cluster, cause);
    },
  );
  try {
    const { namespace, queue } = cluster;
    const { pollers } = await connection.workflowService
      .describeTaskQueue({ namespace, taskQueue: { name: queue } })
      .catch((cause: unknown) => Promise.reject(unusable(cluster, cause)));
    const journal = prepared.run.journal();
    // What happened before a resumption is not news.
    journal.readNew();
    const handle = await startOrAttach(new Client({ connection, namespace }), cluster, prepared, options);
    options.onEvent?.({ kind: "start", id: prepared.run.id, pipeline: prepared.record.spec.name });
    if (pollers.length === 0) {
      const message = `No worker serves the queue "${queue}" yet. The run waits for \`weft pipeline worker\`.`;
      options.onEvent?.({ kind: "warning", message });
    }
    return await follow(handle, prepared, options.signal, () => {
      for (const event of journal.readNew()) options.onEvent?.(event);
    });
  } finally {
    await connection.close();
  }
}

async function startOrAttach(
  client: Client,
  cluster: Cluster,
  { run, record }: PreparedRun,
  { resume, lostAfterSeconds = 15, maxHistoryEvents = 10_000 }: TemporalRunOptions,
): Promise<WorkflowHandle> {
  const workflowId = `${record.spec.name}-${run.id}`;
  const existing = client.workflow.getHandle(workflowId);
  if (resume && (await isRunning(existing, cluster))) {
    requireUnchanged(run.id, run.read(), record);
    return existing;
  }
  run.begin(record);
  const input: WorkflowInput = { version: CONTRACT_VERSION, run: run.id, lostAfterSeconds, maxHistoryEvents };
  // A worker that takes a workflow over must replay its history in this time.
  const workflowTaskTimeout = Math.min(Math.max(2 * lostAfterSeconds, 10), 120) * 1000;
  try {
    return await client.workflow.start(WORKFLOW_TYPE, {
      workflowId,
      taskQueue: cluster.queue,
      args: [input],
      workflowTaskTimeout,
    });
  } catch (cause) {
    const error = unusable(cluster, cause);
    run.end({ status: "failed", outputs: {}, tasks: [], skipped: [], error: error.message });
    throw error;
  }
}

async function isRunning(handle: WorkflowHandle, cluster: Cluster): Promise<boolean> {
  try {
    return (await handle.describe()).status.name === "RUNNING";
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw unusable(cluster, error);
  }
}

/** To attach changes nothing, so the result would not be that of what was asked for. */
function requireUnchanged(id: string, going: RunRecord, asked: RunRecord): void {
  const hasSameCode = going.module?.digest === asked.module?.digest;
  if (hasSameCode && JSON.stringify(going.arguments) === JSON.stringify(asked.arguments)) return;
  throw new PipelineError(`The run ${id} is still going, with other ${hasSameCode ? "arguments" : "code"}.`, {
    fix: "Attach to it as it was started, or cancel its workflow and then resume it.",
    site: null,
  });
}

async function follow(
  handle: WorkflowHandle,
  { store, run }: PreparedRun,
  signal: AbortSignal | undefined,
  report: () => void,
): Promise<RunResult> {
  const cancel = (): void => void handle.cancel().catch(() => undefined);
  signal?.addEventListener("abort", cancel);
  if (signal?.aborted) cancel();
  const poll = setInterval(report, POLL_MS);
  let problem =
    "The worker's result is not in this store. Give the run and every worker the same shared folder.";
  try {
    await endOf(handle);
  } catch (cause) {
    if (!(cause instanceof WorkflowFailedError)) {
      const fix = `It may still be going: attach to it again with --resume ${run.id}.`;
      throw new PipelineError(`Lost touch with the run: ${messageOf(cause)}.`, { fix, site: null, cause });
    }
    problem = rootCause(cause.cause) ?? cause.message;
  } finally {
    clearInterval(poll);
    signal?.removeEventListener("abort", cancel);
  }
  report();
  const ending = run.readEnding();
  if (ending) return resultOf(store, run, ending);
  // The workflow was terminated, or no worker could read the run.
  const conclusion = { status: "failed", outputs: {}, tasks: [], skipped: [], error: problem } as const;
  run.end(conclusion);
  return resultOf(store, run, conclusion);
}

/** A wait of hours outlasts a dropped connection or a sleeping laptop, for as long as the server still answers. */
async function endOf(handle: WorkflowHandle): Promise<void> {
  for (;;) {
    try {
      return void (await handle.result());
    } catch (error) {
      if (error instanceof WorkflowFailedError) throw error;
      await setTimeout(1000);
      await handle.describe();
    }
  }
}
