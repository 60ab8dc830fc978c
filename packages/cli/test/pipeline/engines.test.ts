// The same pipelines, with the same expectations, on this machine and on a real Temporal server with two workers.
import { listRuns, readRun } from "@weft/pipelines-runner";
import { loadTensors } from "@weft/sdk";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Env, isRunning, Project, resultOf, ROOT, type Started, until } from "./project.ts";
import { startTemporal, TEMPORAL } from "./temporal-server.ts";

const IS_FULL = process.env.WEFT_TEST_FULL === "1";
const AWKWARD = `it's "quoted" $(touch hacked) \`x\` {{$.inputs.parameters['text']}} {{workflow.name}}\n\\n second line é😀 \n`;
const SWEEP = [
  join(ROOT, "apps/sweep/src/sweep.ts"),
  "--arg=examples=2000",
  "--arg=target=0.87",
  "--arg=rates=[0.0001,0.003]",
];

type Result = Awaited<ReturnType<typeof resultOf>>;
const ranAfresh = ({ tasks }: Result) =>
  tasks
    .filter(({ cached }) => !cached)
    .map(({ name }) => name)
    .sort();
const pathOf = (artifact: unknown) => (artifact as { uri: string }).uri;
const sweepOf = ({ outputs }: Result) => ({
  ...outputs,
  weights: readFileSync(pathOf(outputs.weights)).toString("base64"),
});

let localSweep: ReturnType<typeof sweepOf> | undefined;

/** `flags` is filled in before the first test. */
function behavesAlike(project: Project, flags: string[]) {
  const start = (args: string[], env?: Env) => project.start(["run", "--json", ...args, ...flags], env);
  const run = (args: string[], env?: Env) => resultOf(start(args, env));

  test("the cases that other systems got wrong", async () => {
    const args = ["cases.ts", "--arg", `text=${AWKWARD}`, "--arg", 'items=[{"a":1}]'];
    const first = await run(args, { MODE: "fast" });
    expect(first, first.stderr).toMatchObject({ status: "succeeded", exitCode: 0 });
    expect(first.outputs).toMatchObject({
      flips: 3,
      mode: "fast",
      scaled: [10, 15],
      texts: [AWKWARD, AWKWARD],
      nexts: [2],
      verdict: 101,
    });
    expect(new Set(first.outputs.draws as number[]).size).toBe(2);
    expect(first.tasks.filter(({ cached }) => cached)).toEqual([]);

    // Only the task whose variable changed and the one whose artifact is gone run again. That one makes the same
    // bytes, so what reads them does not.
    rmSync(pathOf(first.outputs.file));
    const second = await run(args, { MODE: "slow" });
    expect(ranAfresh(second)).toEqual(["mode", "write"]);
    expect(second.outputs).toEqual({ ...first.outputs, mode: "slow", file: second.outputs.file });
    expect(readFileSync(pathOf(second.outputs.file), "utf8")).toBe(AWKWARD);
  });

  test("a body that fails fails the run, after retries, timeouts and its exit handler", async () => {
    const { status, exitCode, error, tasks, skipped, stderr } = await run(["troubles.ts#failing"]);
    expect({ status, exitCode }).toEqual({ status: "failed", exitCode: 1 });
    expect(error).toMatch(/boom failed: RangeError: too hot\n {2}at .*troubles\.ts:\d+/);
    expect(
      Object.fromEntries(tasks.map(({ name, status, attempts, error }) => [name, [status, attempts, error]])),
    ).toEqual({
      flaky: ["succeeded", 3, undefined],
      spin: ["failed", 1, "It ran past its timeout of 0.2 s."],
      boom: ["failed", 1, "RangeError: too hot"],
      tidy: ["succeeded", 1, undefined],
    });
    expect(skipped).toMatchObject([{ name: "step", reason: "failure" }]);
    expect(project.read("tidied")).toBe("FAILED");
    expect(stderr).toContain("| about to go");
    const { stdout } = await project.weft(["logs", "last", "flaky"]);
    expect(stdout).toMatch(
      /^try 1\nError: not yet\n.*troubles.ts.*\n--- attempt 2 ---\ntry 2\n[^]*--- attempt 3 ---\ntry 3\n$/,
    );
  });

  test("endless recursion stops at its depth", async () => {
    const { status, error } = await run(["troubles.ts#endless", "--max-depth", "5", "--parallelism", "2"]);
    expect(status).toBe("failed");
    expect(error).toMatch(/descend has called itself 5 deep.*\n {2}at .*troubles\.ts:\d+.*\n.*--max-depth/);
  });

  test("Ctrl-C stops a task and what it started, runs the exit handler, and leaves a run to resume", async () => {
    const started = start(["troubles.ts#stuck"]);
    await until(() => project.read("pids"));
    // A run that is still going cannot be given other code.
    if (flags.length > 0) {
      const source = project.read("troubles.ts");
      project.write("troubles.ts", `${source}\nexport const changed = 1;`);
      const { stderr } = await start(["--resume"]).ended;
      project.write("troubles.ts", source);
      expect(stderr).toContain("is still going, with other code");
    }
    started.process.kill("SIGINT");
    const result = await resultOf(started);
    expect(result).toMatchObject({ status: "failed", interrupted: true, exitCode: 130 });
    expect(result.tasks.map(({ name, status }) => `${name} ${status}`)).toEqual([
      "once succeeded",
      "step succeeded",
      "slow cancelled",
      "tidy succeeded",
    ]);
    expect(project.read("tidied")).toBe("CANCELLED");
    await until(() => !project.read("pids").split(" ").map(Number).some(isRunning));

    project.write("go", "");
    const resumed = await run(["--resume", result.id]);
    expect(resumed).toMatchObject({ id: result.id, status: "succeeded" });
    expect(ranAfresh(resumed)).toEqual(["slow", "tidy"]);
    expect(project.read("once")).toBe("x");
  });

  // What is collected is more than a payload of Temporal's can hold.
  const count = IS_FULL ? 3000 : 12;
  test(`a fan-out of ${count} tasks is collected in order`, { timeout: 900_000 }, async () => {
    const items = JSON.stringify(Array.from({ length: count }, (_, at) => at));
    const { outputs, tasks } = await run([
      "troubles.ts#wide",
      "--quiet",
      `--arg=items=${items}`,
      `--arg=size=${3_000_000 / count}`,
    ]);
    expect(outputs).toEqual({ inOrder: true, length: 3_000_000 });
    expect(tasks.length).toBe(count + 1);
  });

  return { start, run };
}

describe("on this machine", () => {
  const project = new Project();
  afterAll(() => project.remove());
  const { run } = behavesAlike(project, []);

  test("the sweep reaches its target, and a second run is all cache hits", async () => {
    const first = await run(SWEEP);
    expect(first.outputs, first.stderr).toMatchObject({ lr: 0.003 });
    expect(first.outputs.epochs).toBeGreaterThan(1);
    expect(first.outputs.accuracy).toBeGreaterThanOrEqual(0.87);
    expect((await loadTensors(pathOf(first.outputs.weights))).tensors.get("hidden.weight")?.shape).toEqual([
      784, 64,
    ]);
    const second = await run(SWEEP);
    expect(ranAfresh(second)).toEqual([]);
    expect(second.outputs).toEqual(first.outputs);
    localSweep = sweepOf(first);
  });
});

const lacksTemporal = TEMPORAL === undefined && process.env.CI !== "true";

describe.skipIf(lacksTemporal)(
  `on Temporal${lacksTemporal ? " (skipped: the program `temporal` is not installed)" : ""}`,
  () => {
    const project = lacksTemporal ? ({} as Project) : new Project();
    const flags: string[] = [];
    let server: Awaited<ReturnType<typeof startTemporal>>;
    let workers: Started[];
    beforeAll(async () => {
      server = await startTemporal();
      flags.push("--engine", "temporal", "--address", server.address);
      workers = [0, 1].map(() =>
        project.start(["worker", "--address", server.address, "--parallelism", "2"]),
      );
      await until(() =>
        workers.every((worker) => worker.stderr().includes("is ready") || worker.process.exitCode !== null),
      );
      for (const worker of workers) expect(worker.stderr()).toContain("is ready");
    });
    afterAll(async () => {
      await project.remove();
      await server?.stop();
    });
    const { start, run } = behavesAlike(project, flags);

    test("a long history is handed on to a new workflow, and no task runs twice", async () => {
      const { runOnTemporal } = await import("@weft/pipelines-temporal");
      const { Client, Connection } = await import("@temporalio/client");
      const started: string[] = [];
      const { id, outputs, tasks } = await runOnTemporal(project.path("troubles.ts#wide"), {
        args: { items: Array.from({ length: 12 }, (_, at) => at), size: 7 },
        address: server.address,
        store: project.path("store"),
        parallelism: 2,
        maxHistoryEvents: 40,
        onEvent: (event) =>
          void (event.kind === "task" && event.status !== "running" && started.push(event.path)),
      });
      expect(outputs).toEqual({ inOrder: true, length: 84 });
      expect(started.sort()).toEqual(tasks.map(({ path }) => path).sort());
      const connection = await Connection.connect({ address: server.address });
      const { events } = await new Client({ connection }).workflow.getHandle(`wide-${id}`).fetchHistory();
      await connection.close();
      expect(events?.[0].workflowExecutionStartedEventAttributes?.continuedExecutionRunId).toMatch(/./);
    });

    test("a cancellation just as a new workflow takes over still runs the exit handlers", async () => {
      const { Client, Connection } = await import("@temporalio/client");
      const connection = await Connection.connect({ address: server.address });
      const { workflow } = new Client({ connection });
      // The run that was resumed above, as if all but its exit handler had ended in an earlier workflow.
      const store = project.path("store");
      const id = listRuns({ store }).find(({ pipeline }) => pipeline === "stuck")?.id ?? "";
      const ended = readRun(id, { store })
        .tasks.filter(({ name }) => name !== "tidy")
        .map(({ path, outputs }) => [`${path} 1`, { status: "succeeded", outputs, cached: false }]);
      const input = { version: 1, run: id, lostAfterSeconds: 15, maxHistoryEvents: 10_000, ended };
      project.write("tidied", "");
      const handle = await workflow.start("weftPipeline", {
        workflowId: "handed-on",
        taskQueue: "weft",
        args: [input],
        startDelay: 500,
      });
      await handle.cancel();
      await handle.result();
      await connection.close();
      expect(project.read("tidied")).toBe("SUCCEEDED");
    });

    test("a store that the workers do not share is an error, not a wait", async () => {
      const { status, error } = await run(["troubles.ts#failing", "--store", "elsewhere"]);
      expect(status).toBe("failed");
      expect(error).toContain("the same shared folder");
    });

    test("the sweep gives the local result although a worker is killed mid-task, and then is all cache hits", async () => {
      const started = start([...SWEEP, "--lost-after", "3"]);
      const isTraining = (worker: Started) => /running +\S*train\n/.test(worker.stderr());
      await until(() => workers.some(isTraining));
      const victim = workers.find(isTraining) as Started;
      victim.process.kill("SIGKILL");
      const first = await resultOf(started);
      expect(first.status, first.stderr).toBe("succeeded");
      const count = (status: string) =>
        victim.stderr().match(new RegExp(`${first.id} +${status} `, "g"))?.length ?? 0;
      expect(count("running")).toBeGreaterThan(count("succeeded"));
      expect(sweepOf(first)).toEqual(
        localSweep ?? sweepOf(await project.run([...SWEEP, "--store", "local"])),
      );
      expect(ranAfresh(await run(SWEEP))).toEqual([]);

      const survivor = workers.find((worker) => worker !== victim) as Started;
      survivor.process.kill("SIGINT");
      expect((await survivor.ended).status).toBe(0);
    });
  },
);
