import { spawnSync } from "node:child_process";
import { detectFeatures, Runtime } from "@weft/backend-cpu/internal";
import { Logger } from "@weft/core";
import { expressions as e } from "@weft/kernel/internal";
import { expect, onTestFinished, test } from "vitest";
import { compiled, OUTPUT, threadsMeet } from "./programs.ts";

function runtimeWith(threads: number, mayWait = true) {
  const runtime = new Runtime(new Logger(), { ...detectFeatures(), threads, mayWait });
  onTestFinished(() => runtime.workers.stop());
  return runtime;
}

test("a worker runs a task while the caller runs another, in one module after another", async () => {
  const runtime = runtimeWith(2);
  for (let module = 0; module < 3; module++) expect(await threadsMeet(runtime, 500)).toBe(true);
  expect(await threadsMeet(runtimeWith(1), 2)).toBe(false);
});

test.for([true, false])(
  "each task runs once, by its own module, while memory grows (sleeping: %s)",
  async (mayWait) => {
    const runtime = runtimeWith(4, mayWait);
    await threadsMeet(runtime, 500);
    const [counts, rounds] = [[2, 3, 7, 64, 1000], 20];
    const adders = counts.map((tasks) =>
      compiled(runtime, 1000, (main, kernels) => {
        const invocation = kernels.task("add", (code, task) => {
          const place = { buffer: OUTPUT, index: task };
          code.for("again", 0, 200, 1, () => code.store(place, e.add(e.load(place), tasks)));
        });
        main.for("round", 0, rounds, 1, () =>
          main.add({ kind: "launch", tasks: e.literal(tasks), nodes: [], ...invocation }),
        );
      }),
    );
    for (let turn = 0; turn < 100; turn++) {
      const tasks = counts[turn % counts.length];
      runtime.memory.take(2 ** 20);
      const expected = Array.from({ length: 1000 }, (_, task) => (task < tasks ? 200 * rounds * tasks : 0));
      expect(adders[turn % counts.length](new Int32Array(1000))).toEqual(expected);
    }
  },
);

function node(flags: readonly string[], source: string) {
  const script = `const { add, matmul, ones, sum } = await import("@weft/sdk");\n${source}`;
  const { status, stdout } = spawnSync(process.execPath, [...flags, "--input-type=module", "-e", script], {
    cwd: import.meta.dirname,
    env: { ...process.env, WEFT_BACKEND: "cpu", WEFT_THREADS: "3" },
    encoding: "utf8",
    timeout: 100_000,
  });
  return { status, stdout };
}

const WORK = "console.log(sum(add(ones([600, 500]), 1)).item());";

test("workers do not keep a process alive, whether they are starting or asleep", () => {
  expect(node([], WORK)).toEqual({ status: 0, stdout: "600000\n" });
  expect(node([], `${WORK} setTimeout(() => undefined, 500);`)).toEqual({ status: 0, stdout: "600000\n" });
});

test("where workers are forbidden, the caller does their share", () => {
  const flag = process.allowedNodeEnvironmentFlags.has("--permission")
    ? "--permission"
    : "--experimental-permission";
  expect(node([flag, "--allow-fs-read=*"], WORK)).toEqual({ status: 0, stdout: "600000\n" });
});
