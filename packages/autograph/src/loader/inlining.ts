// V8 decides what to inline by the size of the bytecode. Prologues and guards make a small function's several
// times as large, though nearly all of them compile to nothing, so its budgets are scaled to match. Twins spare
// plain functions that, but a method cannot have one: without this, chains of small methods run ten times slower.
import { setFlagsFromString } from "node:v8";

const GROWTH = 6;

/** V8's defaults, in bytes. */
const BUDGETS = {
  "max-inlined-bytecode-size-small": 27,
  "max-inlined-bytecode-size": 460,
  "max-inlined-bytecode-size-cumulative": 920,
  "max-inlined-bytecode-size-absolute": 4600,
};

export function widenInlining(): void {
  // Whoever has set one of them has the last word.
  if (process.execArgv.some((flag) => /^--max[-_]inlined[-_]bytecode/.test(flag))) return;
  for (const [flag, bytes] of Object.entries(BUDGETS)) setFlagsFromString(`--${flag}=${bytes * GROWTH}`);
}
