// A later process finds a large graph's library without lowering it. These run the built packages.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { need } from "./toolchains.ts";

/** A graph with constants, a table that the lowering makes, an effect, a fault and a result of run-time length. */
const PROGRAM = `
  import "@weft/backend-native";
  import { Backends, container } from "@weft/core/internal";
  import { buildGraph } from "@weft/graph/internal";
  const { scale, op, line } = JSON.parse(process.argv[1]);
  const floats = (shape, value) => ({ dtype: "float32", shape, data: new Float32Array(shape.reduce((a, b) => a * b)).fill(value) });
  const int = (value) => ({ dtype: "int32", shape: [], data: Int32Array.of(value) });
  const heard = [];
  const graph = buildGraph("long", [floats([1, 1, 2, 32], 0), int(0)].map(({ dtype, shape }) => ({ dtype, shape })), (b, [image, count]) => {
    const window = { stride: [1, 1], dilation: [1, 1], padding: [[0, 0], [1, 1]], groups: 32 };
    let x = b.emit({ op: "conv", window }, [image, b.constant(floats([1, 3, 1, 32], scale))]);
    for (let step = 0; step < 70; step++) x = b.emit({ op: step === 50 ? op : "add" }, [x, image]);
    x = b.emit({ op: "reshape", shape: [64] }, [x]);
    const site = { file: "long.ts", line, column: 1 };
    const picked = b.at({ site }, () => b.emit({ op: "gather", axis: 0, batchDims: 0 }, [x, count]));
    b.emitAll({ op: "print", template: [""], handler: ([{ data }]) => heard.push(data[0]) }, [picked]);
    return [b.emit({ op: "resize" }, [x, count])];
  });
  const backend = await container.resolve(Backends).use("native");
  const executable = backend.compile(graph);
  const run = (count) => [...backend.read(executable.run([floats([1, 1, 2, 32], 1), int(count)].map((it) => backend.upload(it)))[0]).data];
  let failedAt;
  try { run(64); } catch (error) { failedAt = error.site.line; }
  console.log(JSON.stringify({ result: run(2), heard, failedAt }));`;

test("a remembered graph runs as itself, and one that differs is not taken for it", async (context) => {
  need(context, "cc");
  const folder = mkdtempSync(join(tmpdir(), "weft-recall-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const entries = () => readdirSync(join(folder, "native")).filter((name) => name.endsWith(".bin"));
  async function check(given) {
    const { scale, op, line } = { scale: 3, op: "add", line: 5, ...given };
    const words = ["--input-type=module", "-e", PROGRAM, JSON.stringify({ scale, op, line })];
    const env = { ...process.env, WEFT_CACHE_DIR: folder };
    const { stdout } = await promisify(execFile)(process.execPath, words, { cwd: import.meta.dirname, env });
    const value = 2 * scale + (op === "add" ? 70 : 68);
    expect(JSON.parse(stdout)).toEqual({ result: [value, value], heard: [value], failedAt: line });
    return entries().length;
  }

  const first = await check({});
  // A graph that was lowered again would have its entry replaced.
  const files = () => entries().map((name) => statSync(join(folder, "native", name)).ino);
  const before = files();
  await check({ line: 9 });
  expect(files()).toEqual(before);
  // Other constants need the same library, so all that is new is the graph's own entry.
  expect(await check({ scale: 4 })).toBe(first + 1);
  expect(await check({ op: "sub" })).toBe(first + 3);
  for (const name of entries()) writeFileSync(join(folder, "native", name), "damaged");
  await check({});
});
