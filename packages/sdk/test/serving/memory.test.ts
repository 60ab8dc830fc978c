// Memory stays flat with no `dispose`. WEFT_TEST_FULL=1 runs 100,000 steps and 1,000 functions.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { useOrSkip } from "./backends.ts";

const PROGRAM = fileURLToPath(new URL("memory-program.ts", import.meta.url));
const IS_FULL = process.env.WEFT_TEST_FULL === "1";

/** The collector's own swings. Even in the short runs, keeping each step's tensors would pass it. */
const SLACK_MEGABYTES = 48;

const SCENARIOS = [
  ["compiled", IS_FULL ? 100_000 : 4000],
  ["eager", IS_FULL ? 100_000 : 4000],
  ["functions", IS_FULL ? 1000 : 40],
] as const;
const CASES = ["native", "cpu"].flatMap((backend) => SCENARIOS.map((one) => [backend, ...one] as const));

test.for(CASES)(
  "on %s, %s: %d in a row",
  { timeout: 1_800_000 },
  async ([backend, scenario, count], context) => {
    await useOrSkip(backend, context);
    const args = ["--import", "@weft/autograph/register", PROGRAM, scenario, String(count)];
    const env = { ...process.env, WEFT_BACKEND: backend };
    const resident: number[] = JSON.parse(
      (await promisify(execFile)(process.execPath, args, { env })).stdout,
    );
    expect(resident).toHaveLength(10);
    const growth = Math.min(...resident.slice(-2)) - Math.max(...resident.slice(0, 5));
    expect(growth, `megabytes: ${resident.join(", ")}`).toBeLessThan(SLACK_MEGABYTES);
  },
);
