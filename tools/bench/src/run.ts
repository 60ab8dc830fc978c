// Runs one contender on one workload, in a process of its own: no thread pool, heap or warm cache of one
// measurement reaches the next.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type PeerName, PEERS, peersHome, pythonOf } from "./peers.ts";
import type { Measurement } from "./timing.ts";
import type { WorkloadName } from "./workloads/index.ts";

export type Contender = "weft" | PeerName;

export type Outcome = (Measurement & { readonly backend?: string }) | { readonly failure: string };

/** Far more than the slowest compile needs, which is PyTorch's unrolled LSTM. */
const TIME_LIMIT_MS = 30 * 60_000;

const besideThisFile = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** The command that runs a TypeScript file. */
export const WEFT = [process.execPath, "--import", "@weft/autograph/register"];

function commandOf(contender: Contender, workload: WorkloadName): string[] {
  if (contender === "weft") return [...WEFT, besideThisFile("time-weft.ts"), workload];
  const { script, flags } = PEERS[contender];
  return [pythonOf(contender), "-B", besideThisFile(`../python/${script}`), workload, ...flags];
}

export function run(contender: Contender, workload: WorkloadName): Outcome {
  return runProgram<Measurement>(commandOf(contender, workload), "ms");
}

/** Runs a program that prints its result as a line of JSON, which starts with `firstKey`. */
export function runProgram<Result>(
  [program, ...args]: readonly string[],
  firstKey: keyof Result & string,
): Result | { readonly failure: string } {
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, {
    cwd: besideThisFile(".."),
    env: { TORCHINDUCTOR_CACHE_DIR: join(peersHome(), "inductor"), ...process.env },
    encoding: "utf8",
    timeout: TIME_LIMIT_MS,
    maxBuffer: 2 ** 28,
  });
  if (error) return { failure: error.message };
  if (status !== 0) {
    const lastWords = stderr.trim().split("\n").slice(-20).join("\n");
    return { failure: `it ended with ${signal ?? `status ${status}`}:\n${lastWords}` };
  }
  // Weft's warnings matter here: one of them says that the native backend did not start.
  if (program === process.execPath) process.stderr.write(stderr);
  const line = stdout.split("\n").findLast((text) => text.startsWith(`{"${firstKey}"`));
  return line === undefined ? { failure: "it printed no measurement" } : (JSON.parse(line) as Result);
}
