// `npm run bench:process`: how long the native backend takes to start, and how it shares the machine.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { besideSource, CONTENDERS, WEFT } from "../contenders.ts";
import { type Session, start } from "../run.ts";
import { formatMs, formatTable } from "../tables.ts";
import { type Measurement, median } from "../timing.ts";
import type { Probe } from "./probe.ts";

const BLOCKS = [4, 12, 40];
const SHARED = ["mlp", "gpt", "lstm"];
const ROUNDS = 3;

async function measured<Result extends object>(session: Session<Result>): Promise<Result> {
  const outcome = await session.measure();
  if ("failure" in outcome) throw new Error(String(outcome.failure));
  return outcome;
}

async function probe(blocks: number, cache: string): Promise<Probe> {
  const command = [...WEFT, besideSource("process/probe.ts"), String(blocks)];
  const session = start<Probe>(command, "firstCallMs", { WEFT_BACKEND: "native", WEFT_CACHE_DIR: cache });
  return measured(session).finally(() => session.close());
}

const starts = [["Blocks of gpt", "First call, cold ms", "First call, warm ms", "Idle CPU ms a second"]];
for (const blocks of BLOCKS) {
  const cache = mkdtempSync(join(tmpdir(), "weft-cold-"));
  try {
    const [cold, warm] = [await probe(blocks, cache), await probe(blocks, cache)];
    starts.push([String(blocks), ...[cold.firstCallMs, warm.firstCallMs, warm.idleMs].map(formatMs)]);
  } finally {
    rmSync(cache, { recursive: true });
  }
}
console.log(`${formatTable(starts)}\n`);

const shares = [["Two processes at once", "Speed that the slower keeps"]];
for (const workload of SHARED) {
  const { command, variables } = CONTENDERS.weft;
  const sessions = [1, 2].map(() => start<Required<Measurement>>([...command(), workload], "ms", variables));
  await Promise.all(sessions.map(measured));
  const kept: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const alone = await measured(sessions[0]);
    const together = await Promise.all(sessions.map(measured));
    kept.push(alone.meanMs / Math.max(...together.map(({ meanMs }) => meanMs)));
  }
  for (const session of sessions) await session.close();
  shares.push([workload, `${(100 * median(kept)).toFixed(0)}%`]);
}
console.log(formatTable(shares));
