// A worker: it serves a queue's workflows and activities, and runs tasks just as the local runner does.
import { Context } from "@temporalio/activity";
import { ApplicationFailure, ApplicationFailureCategory } from "@temporalio/common";
import { messageOf, WeftError } from "@weft/core/internal/environment";
import type { RunEvent } from "@weft/pipelines-runner";
import {
  abortSignal,
  addressOf,
  callback,
  checkRules,
  count,
  fileUrls,
  planOf,
  Store,
  text,
} from "@weft/pipelines-runner/internal";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { CLUSTER_RULES, clusterOf, type ClusterOptions, unusable } from "./cluster.ts";
import type { Activities } from "./contract.ts";
import { storeCodec } from "./payloads.ts";
import { Sessions } from "./sessions.ts";

/** The options of `runWorker`. */
export interface WorkerOptions extends ClusterOptions {
  /** The folder that the runs and all workers share. It may be mounted at a different path on each machine. */
  readonly store?: string;
  /** The pipeline modules to serve. Left out, a run's module is loaded from the path that it was started with. */
  readonly modules?: readonly string[];
  /** How many tasks this worker runs at once. */
  readonly parallelism?: number;
  /** The URL of the converter's loader, if `@weft/autograph` is not installed beside the modules. */
  readonly loader?: string;
  /** The URLs of modules that each task's process imports before the pipeline's. */
  readonly plugins?: readonly string[];
  /** Stops the worker. The tasks that it was running go to another. */
  readonly signal?: AbortSignal;
  /** Called once it serves the queue. */
  readonly onReady?: () => void;
  /** Hears of this worker's own tasks, with the id of their run. */
  readonly onEvent?: (event: RunEvent, run: string) => void;
}

const HEARTBEAT_MS = 500;

/**
 * The SDK aborts a workflow's step after 5 s by the wall clock, and on Node 20 that can crash the process. A machine
 * that is paused, or busy with its tasks, is enough to bring that about. The interpreter has limits of its own.
 */
const NO_DEADLOCK_DETECTION = { isolateExecutionTimeout: "1 hour" };

/** Serves runs until the signal aborts. */
export async function runWorker(options: WorkerOptions = {}): Promise<void> {
  checkRules("runWorker", options, {
    ...CLUSTER_RULES,
    store: text,
    modules: (value) => !(Array.isArray(value) && !value.some(text)) && "a list of paths",
    parallelism: count(1000),
    loader: text,
    plugins: fileUrls,
    signal: abortSignal,
    onReady: callback,
    onEvent: callback,
  });
  const { parallelism = Math.max(2, availableParallelism()), signal } = options;
  const modules = (options.modules ?? []).map(addressOf);
  const store = new Store(options.store).create();
  const sessions = new Sessions({ ...options, store, modules, parallelism });
  const cluster = clusterOf(options);
  const refuse = (cause: unknown): never => {
    throw unusable(cluster, cause);
  };

  // It brings a native library and a bundler, which a client has no use for.
  const { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } =
    await import("@temporalio/worker");
  const logger = new DefaultLogger("WARN");
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: { logging: { filter: { core: "WARN" }, forward: {} } },
    });
  } catch {
    // The program has a runtime already, with its own settings.
  }
  const connection = await NativeConnection.connect(cluster.connection).catch(refuse);
  try {
    const workflowsPath = fileURLToPath(new URL("../dist/workflow.js", import.meta.url));
    const worker = await Worker.create({
      connection,
      namespace: cluster.namespace,
      taskQueue: cluster.queue,
      workflowBundle: await bundleWorkflowCode({ workflowsPath, logger }),
      activities: activitiesOf(store, sessions),
      dataConverter: { payloadCodecs: [storeCodec(store)] },
      maxConcurrentActivityTaskExecutions: parallelism,
      // A cancellation arrives in the answer to a heartbeat.
      maxHeartbeatThrottleInterval: 2 * HEARTBEAT_MS,
      stickyQueueScheduleToStartTimeout: "3 seconds",
      ...NO_DEADLOCK_DETECTION,
    }).catch(refuse);
    const running = worker.run();
    const stop = (): void => void (worker.getState() === "RUNNING" && worker.shutdown());
    signal?.addEventListener("abort", stop);
    if (signal?.aborted) stop();
    else options.onReady?.();
    await running.finally(() => signal?.removeEventListener("abort", stop));
  } finally {
    await sessions.closeAll();
    await connection.close();
  }
}

function activitiesOf(store: Store, sessions: Sessions): Activities {
  return {
    async readPlan(id) {
      try {
        const run = store.run(id);
        return planOf(run, run.read());
      } catch (error) {
        throw error instanceof WeftError
          ? ApplicationFailure.nonRetryable(`On a worker: ${error.message}`)
          : error;
      }
    },

    async attemptTask(run, session, request) {
      const context = Context.current();
      const beat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        const attempt = await sessions.use(run, session, (executor) =>
          executor.attempt(request, context.cancellationSignal),
        );
        if (attempt.status !== "cancelled" || context.cancellationDetails?.cancelRequested) return attempt;
        throw ApplicationFailure.create({
          message: "Its worker stopped.",
          category: ApplicationFailureCategory.BENIGN,
        });
      } catch (error) {
        if (!(error instanceof WeftError)) throw error;
        return { status: "failed", error: messageOf(error) };
      } finally {
        clearInterval(beat);
      }
    },

    async endRun(run, session, conclusion) {
      await sessions.close(session);
      store.run(run).end(conclusion);
    },
  };
}
