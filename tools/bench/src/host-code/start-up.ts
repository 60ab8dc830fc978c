// How long a warm `weft run` takes.
"use no graph";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const STARTS = 9;
const PROGRAMS = {
  "a small file": "const twice = (x: number) => x * 2; console.log(twice(2));",
  "with @weft/sdk": 'import { tensor } from "@weft/sdk"; console.log(tensor([1, 2]).shape);',
};

function medianSeconds(args: readonly string[]): number {
  const start = (): number => {
    const began = performance.now();
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
    if (status !== 0) throw new Error(`node ${args.join(" ")} failed:\n${stderr}`);
    return (performance.now() - began) / 1000;
  };
  start();
  return Array.from({ length: STARTS }, start).sort((a, b) => a - b)[STARTS >> 1];
}

export function* timeStarts(scratch: string): Generator<[name: string, seconds: number]> {
  const weft = fileURLToPath(new URL("../../../../packages/cli/bin/weft.js", import.meta.url));
  yield ["node alone", medianSeconds(["-e", "0"])];
  for (const [name, text] of Object.entries(PROGRAMS)) {
    writeFileSync(join(scratch, "app.ts"), text);
    yield [name, medianSeconds([weft, "run", join(scratch, "app.ts")])];
  }
}
