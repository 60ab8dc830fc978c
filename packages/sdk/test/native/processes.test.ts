// What shows only in a process of its own. These run the built packages.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { need } from "./toolchains.ts";

const IMPORT = 'const { add, currentBackend, ones, sum } = await import("@weft/sdk");';
/** Large enough for several threads. */
const WORK = "sum(add(ones([600, 500]), 1)).item()";

function node(source: string, settings: Record<string, string> = {}) {
  const env = { ...process.env, WEFT_BACKEND: "", WEFT_THREADS: "3", ...settings };
  const words = ["--input-type=module", "-e", `${IMPORT}\n${source}`];
  return promisify(execFile)(process.execPath, words, { cwd: import.meta.dirname, env, timeout: 100_000 });
}

test("with no compiler, Weft says so once and falls back", async () => {
  const source = `${WORK}; console.log(currentBackend().name, ${WORK});`;
  const { stdout, stderr } = await node(source, { PATH: "", CC: "", WEFT_CC: "" });
  expect(stdout).toBe("cpu 600000\n");
  expect(stderr).toMatch(
    /^weft: [^\n]*No C compiler was found.\nInstall gcc[^\n]*\nFalling back to the cpu backend.\n$/,
  );
});

test("a bad setting is an error, and no reason to fall back", async () => {
  await expect(node(WORK, { WEFT_THREADS: "many" })).rejects.toThrow('ArgumentError: WEFT_THREADS is "many"');
});

test("two processes fill one cache at once", async (context) => {
  need(context, "cc");
  const folder = mkdtempSync(join(tmpdir(), "weft-shared-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const source = "console.log(currentBackend().name, sum(ones([7])).item());";
  const runs = await Promise.all([1, 2].map(() => node(source, { WEFT_CACHE_DIR: folder })));
  expect(runs).toMatchObject(Array(2).fill({ stdout: "native 7\n", stderr: "" }));
  expect(readdirSync(join(folder, "native")).filter((name) => !/\.(bin|sum)$/.test(name))).toEqual([]);
});

test("results repeat bit for bit, however the threads share the tasks", async (context) => {
  need(context, "cc");
  const source = `
    const { conv2d, grad, jit, matmul, reshape, softmax, square, tensor } = await import("@weft/sdk");
    const wave = (shape) =>
      tensor(Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => Math.sin(at * at)), { shape });
    const [images, weights] = [wave([16, 20, 20, 8]), wave([6400, 48])];
    const loss = (filter) => sum(square(softmax(matmul(reshape(conv2d(images, filter, { padding: "same" }), [16, -1]), weights))));
    const [step, filter] = [jit(grad(loss)), wave([3, 3, 8, 16])];
    const results = new Set(Array.from({ length: 200 }, () => step(filter).dataSync().join() + " " + sum(weights).item()));
    console.log(results.size, ...results);`;
  const [first, second] = await Promise.all([node(source), node(source)]);
  expect(first.stdout).toMatch(/^1 -?\d\.\d{5}/);
  expect(second.stdout).toBe(first.stdout);
});

test("worker threads share the pool, and may be stopped in the middle of their work", async (context) => {
  need(context, "cc");
  const inWorker = `(async () => {
    ${IMPORT}
    const { parentPort } = await import("node:worker_threads");
    for (let i = 1; ; i++) {
      if (${WORK} !== 600000) throw new Error("wrong");
      if (i === 100) parentPort.postMessage(currentBackend().name);
    }
  })()`;
  const { stdout } = await node(`
    import { once } from "node:events";
    import { Worker } from "node:worker_threads";
    const workers = [1, 2].map(() => new Worker(${JSON.stringify(inWorker)}, { eval: true }));
    const names = await Promise.all(workers.map((worker) => once(worker, "message")));
    await Promise.all(workers.map((worker) => worker.terminate()));
    console.log(names.join(), ${WORK});`);
  expect(stdout).toBe("native,native 600000\n");
});

test.runIf(process.platform === "linux")(
  "the pool's threads fall asleep, and wake again",
  async (context) => {
    need(context, "cc");
    const { stdout } = await node(`
    import { readdirSync, readFileSync } from "node:fs";
    import { setTimeout } from "node:timers/promises";
    const states = () => readdirSync("/proc/self/task")
      .flatMap((id) => /\\(weft\\) (\\w)/.exec(readFileSync("/proc/self/task/" + id + "/stat", "utf8"))?.[1] ?? []);
    for (let round = 0; round < 2; round++) {
      const result = ${WORK};
      while (states().join("") !== "SS") await setTimeout(10);
      console.log(result);
    }`);
    expect(stdout).toBe("600000\n600000\n");
  },
);
