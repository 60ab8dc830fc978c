// What the converter costs a program that stages nothing: the speed of numeric host code, and the start-up time.
// Usage: weft run tools/bench/src/host-code/main.ts [kernel...]
"use no graph";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { race } from "./race.ts";

const STARTS = 9;

function millisecondsOf(run: () => unknown): number {
  const start = performance.now();
  run();
  return performance.now() - start;
}

function medianStart(args: readonly string[]): number {
  const start = (): void => {
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
    if (status !== 0) throw new Error(`node ${args.join(" ")} failed:\n${stderr}`);
  };
  start();
  return Array.from({ length: STARTS }, () => millisecondsOf(start) / 1000).sort((a, b) => a - b)[
    STARTS >> 1
  ];
}

const asked = process.argv.slice(2);
const kernels = new URL("kernels/", import.meta.url);
const files = readdirSync(kernels).map((name) => new URL(name, kernels));
const unknown = new Set(asked);

console.log(`${"kernel".padEnd(18)}as written   converted  speed kept`);
for await (const { kernel, written, converted } of race(
  files,
  (name) => asked.length === 0 || unknown.delete(name),
)) {
  const columns = [
    `${written.toFixed(2)} ms`,
    `${converted.toFixed(2)} ms`,
    `${((100 * written) / converted).toFixed(0)}%`,
  ];
  console.log(kernel.padEnd(16) + columns.map((column) => column.padStart(12)).join(""));
}
if (unknown.size > 0)
  throw new Error(`There is no kernel "${[...unknown][0]}" in ${fileURLToPath(kernels)}.`);

if (asked.length === 0) {
  const weft = fileURLToPath(new URL("../../../../packages/cli/bin/weft.js", import.meta.url));
  const programs = {
    "a small file": "const twice = (x: number) => x * 2; console.log(twice(2));",
    "with @weft/sdk": 'import { tensor } from "@weft/sdk"; console.log(tensor([1, 2]).shape);',
  };
  const folder = mkdtempSync(join(tmpdir(), "weft-start-"));
  try {
    console.log(`\nwarm start\n${"node alone".padEnd(18)}${medianStart(["-e", "0"]).toFixed(3)} s`);
    for (const [name, text] of Object.entries(programs)) {
      writeFileSync(join(folder, "app.ts"), text);
      const seconds = medianStart([weft, "run", join(folder, "app.ts")]);
      console.log(`${name.padEnd(18)}${seconds.toFixed(3)} s`);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
