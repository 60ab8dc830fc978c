// The workflow: the runner's interpreter, with an activity for each attempt at a task. A task's failure is an activity's
// result, and the interpreter retries it as it would locally. Temporal's own retries are only for lost workers.
import {
  type Attempt,
  type Engine,
  interpret,
  type TaskRequest,
} from "@weft/pipelines-runner/internal/interpreter";
import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  proxyActivities,
  rootCause,
  sleep,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, CONTRACT_VERSION, type WorkflowInput } from "./contract.ts";

/** How many workers may be lost over one attempt, before it counts as failed. */
const MAX_DELIVERIES = 10;

/** Temporal ends a workflow at 50 MB of history. */
const MAX_HISTORY_BYTES = 20 * 2 ** 20;

/** Temporal takes a workflow that computes for seconds on end to be stuck. */
const RECALLED_IN_ONE_STEP = 500;

export async function weftPipeline(input: WorkflowInput): Promise<void> {
  if (input.version !== CONTRACT_VERSION) {
    throw ApplicationFailure.nonRetryable(
      "The run and the worker have different versions of Weft. Install the same on both.",
    );
  }
  const { cancelRequested } = CancellationScope.current();
  // A cancellation is an interruption: the exit handlers and the result still have to be seen to.
  await CancellationScope.nonCancellable(async () => {
    const store = proxyActivities<Activities>({
      startToCloseTimeout: "1 minute",
      retry: { maximumAttempts: MAX_DELIVERIES },
    });
    const engine = new TemporalEngine(input);
    cancelRequested.catch(() => engine.interrupt());
    const plan = await store.readPlan(input.run);
    const conclusion = await Promise.race([
      interpret(plan, engine).catch(failWorkflow),
      condition(() => engine.mustMoveOn()),
    ]);
    if (!conclusion) return continueAsNew<typeof weftPipeline>({ ...input, ended: [...engine.ended] });
    await store.endRun(input.run, workflowInfo().firstExecutionRunId, conclusion);
    if (conclusion.status === "failed")
      throw ApplicationFailure.nonRetryable(conclusion.error?.slice(0, 1000));
  });
}

/** Temporal answers any other error by trying the same step again, for ever. */
function failWorkflow(error: unknown): never {
  throw ApplicationFailure.fromError(error, { nonRetryable: true });
}

/**
 * A workflow's history is bounded. When it grows long, no more attempts start, and once those under way are over, a
 * new workflow takes over. That one interprets the spec from the top, and is answered at once as far as this one got.
 */
class TemporalEngine implements Engine {
  readonly ended: Map<string, Attempt>;
  readonly #input: WorkflowInput;
  readonly #activities: Activities;
  readonly #work = new CancellationScope();
  readonly #putOff: (() => void)[] = [];
  #running = 0;
  #started = 0;
  #recalled = 0;
  #pause: Promise<void> | undefined;
  #isInterrupted = false;

  constructor(input: WorkflowInput) {
    this.#input = input;
    this.ended = new Map(input.ended);
    this.#activities = proxyActivities<Activities>({
      // The executor keeps a task's own timeout.
      startToCloseTimeout: "3650 days",
      heartbeatTimeout: input.lostAfterSeconds * 1000,
      retry: { maximumAttempts: MAX_DELIVERIES, initialInterval: 500, maximumInterval: "10 seconds" },
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    });
  }

  /** Not before the interpreter is back where the last workflow was, or it would miss the exit handlers on the way. */
  isInterrupted(): boolean {
    return this.#isInterrupted && this.#recalled >= (this.#input.ended?.length ?? 0);
  }

  interrupt(): void {
    this.#isInterrupted = true;
    this.#work.cancel();
    for (const resume of this.#putOff.splice(0)) resume();
  }

  mustMoveOn(): boolean {
    return this.#putOff.length > 0 && this.#running === 0;
  }

  async attempt(request: TaskRequest): Promise<Attempt> {
    const known = this.ended.get(keyOf(request));
    if (known) {
      if (++this.#recalled % RECALLED_IN_ONE_STEP === 0) this.#pause = sleep(1);
      await this.#pause;
      return known;
    }
    const { historyLength, historySize, firstExecutionRunId } = workflowInfo();
    const isFull = historyLength > this.#input.maxHistoryEvents || historySize > MAX_HISTORY_BYTES;
    if (isFull && this.#started > 0 && !this.#isInterrupted)
      await new Promise<void>((resume) => this.#putOff.push(resume));
    this.#started++;
    this.#running++;
    const attempt = await this.#inScopeOf(request, () =>
      this.#activities.attemptTask(this.#input.run, firstExecutionRunId, request),
    ).catch((error: unknown): Attempt => {
      if (isCancellation(error)) return { status: "cancelled" };
      if (!(error instanceof ActivityFailure)) throw error;
      return { status: "failed", error: `No worker saw it through: ${rootCause(error)}` };
    });
    this.#running--;
    this.ended.set(keyOf(request), attempt);
    return attempt;
  }

  async wait(seconds: number, next: TaskRequest): Promise<void> {
    if (this.ended.has(keyOf(next))) return;
    await this.#inScopeOf(next, () => sleep(Math.ceil(seconds * 1000))).catch((error: unknown) => {
      if (!isCancellation(error)) throw error;
    });
  }

  async #inScopeOf<Result>(request: TaskRequest, work: () => Promise<Result>): Promise<Result> {
    return request.isCleanup ? work() : this.#work.run(work);
  }
}

function keyOf({ path, attempt }: TaskRequest): string {
  return `${path} ${attempt}`;
}
