// What the converter costs a program that stages nothing: the speed of numeric host code, and the start-up time.
// Usage: weft run tools/bench/src/host-code/main.ts [kernel...]
"use no graph";
import { transform } from "@weft/autograph/transform";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const WARM_UPS = 15;
const ROUNDS = 30;
const STARTS = 9;

type Kernels = Record<string, (() => number) | undefined>;

/** A data URL passes the loader by, so both forms are exactly the text that is given. */
async function load(code: string): Promise<Kernels> {
  const module = (await import(`data:text/javascript,${encodeURIComponent(code)}`)) as { KERNELS: Kernels };
  return module.KERNELS;
}

function millisecondsOf(run: () => unknown): number {
  const start = performance.now();
  run();
  return performance.now() - start;
}

/** The forms take turns, and each keeps its best time, so that a busy moment favours neither. */
function race(forms: readonly (() => number)[]): number[] {
  const best = forms.map(() => Infinity);
  for (let round = -WARM_UPS; round < ROUNDS; round++) {
    forms.forEach((form, at) => {
      const time = millisecondsOf(form);
      if (round >= 0) best[at] = Math.min(best[at], time);
    });
  }
  return best;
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

const source = readFileSync(new URL("kernels.js", import.meta.url), "utf8");
const runtime = import.meta.resolve("@weft/autograph/runtime");
const written = await load(source);
const converted = await load(transform(source, { filename: "kernels.js", guards: true, runtime }).code);
// In a real program tensors are registered, and the switch has been on before.
const { jit } = await import("@weft/sdk");
jit((x: number) => x)(1);
const asked = process.argv.slice(2);

console.log(`${"kernel".padEnd(16)}as written   converted   speed kept`);
for (const name of asked.length > 0 ? asked : Object.keys(written)) {
  const [plain, guarded] = [written[name], converted[name]];
  if (!plain || !guarded)
    throw new Error(`There is no kernel "${name}". Choose from: ${Object.keys(written).join(", ")}.`);
  if (plain() !== guarded()) throw new Error(`The two forms of ${name} disagree.`);
  const [before, after] = race([plain, guarded]);
  const columns = [
    `${before.toFixed(2)} ms`,
    `${after.toFixed(2)} ms`,
    `${((100 * before) / after).toFixed(0)}%`,
  ];
  console.log(name.padEnd(14) + columns.map((column) => column.padStart(12)).join(""));
}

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
