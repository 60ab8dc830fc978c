// Keeps a worker running, and replaces it when it is spent, has crashed or gives no answer.
"use no graph";
import { type ChildProcess, fork } from "node:child_process";
import type { Job, Outcome } from "./worker.ts";

const PATIENCE_MILLISECONDS = 120_000;

/** Its next message, or `undefined` if it ends first. */
function answerOf(child: ChildProcess): Promise<unknown> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MILLISECONDS);
    const finish = (message: unknown): void => {
      clearTimeout(timer);
      child.off("message", finish).off("exit", fail);
      resolve(message);
    };
    const fail = (): void => finish(undefined);
    child.on("message", finish).on("exit", fail);
  });
}

export class Runner {
  #worker: ChildProcess | undefined;

  async run(job: Job): Promise<Outcome> {
    if (!this.#worker) {
      this.#worker = fork(new URL("worker.ts", import.meta.url));
      if (!(await answerOf(this.#worker))) throw new Error("The worker did not start.");
    }
    this.#worker.send(job);
    const outcome = (await answerOf(this.#worker)) as Outcome | undefined;
    if (!outcome || outcome.isWorkerSpent) this.stop();
    // Which run it was is not known, so it counts against all of them.
    const failures = Object.fromEntries(job.bodies.map((body) => [body, "the process crashed or hung"]));
    return outcome ?? { baseline: job.baseline ?? "passes", failures, isWorkerSpent: true };
  }

  stop(): void {
    this.#worker?.kill("SIGKILL");
    this.#worker = undefined;
  }
}
