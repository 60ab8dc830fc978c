// Runs the tests that it is sent, one at a time. Node never frees the realm of a script that may import, so this is a
// process of its own, which says when it has grown too large.
"use no graph";
import { runTest } from "./realm.ts";
import type { Baseline } from "./record.ts";
import { readTest, type Test } from "./suite.ts";
import { asWritten, type Body, throughBodies } from "./variants.ts";

const MAX_HEAP_BYTES = 400 * 2 ** 20;

export interface Job {
  readonly checkout: string;
  readonly name: string;
  /** If it is known from an earlier run. */
  readonly baseline: Baseline | undefined;
  readonly bodies: readonly Body[];
  readonly isPlanted: boolean;
}

export interface Outcome {
  readonly baseline: Baseline;
  readonly failures: Partial<Record<Body, string>>;
  readonly isWorkerSpent: boolean;
}

const variants: Partial<Record<Body, ReturnType<typeof throughBodies>>> = {};

async function baselineOf(test: Test | undefined): Promise<Baseline> {
  if (!test) return "not strict";
  if ((await runTest(test, asWritten(false))) !== undefined) return "fails";
  if (test.isModule || test.negative?.phase === "parse") return "passes";
  return (await runTest(test, asWritten(true))) === undefined ? "passes in a function" : "passes";
}

async function run(job: Job): Promise<Outcome> {
  const test = readTest(job.checkout, job.name);
  const baseline = job.baseline ?? (await baselineOf(test));
  const failures: Outcome["failures"] = {};
  for (const body of test && baseline !== "fails" ? job.bodies : []) {
    const variant = (variants[body] ??= throughBodies(body, job.isPlanted));
    failures[body] = await runTest(test as Test, variant(baseline === "passes in a function"));
  }
  return { baseline, failures, isWorkerSpent: process.memoryUsage().heapUsed > MAX_HEAP_BYTES };
}

// Tests reject promises on purpose.
process.on("unhandledRejection", () => undefined);

process.on("message", (job) => {
  run(job as Job).then(
    (outcome) => process.send?.(outcome),
    (error: unknown) => {
      console.error(error);
      process.exit(1);
    },
  );
});
process.send?.("ready");
