import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { type ContenderName, SUITES } from "../src/contenders.ts";
import { summarise } from "../src/summary.ts";
import { formatSummary } from "../src/tables.ts";

const MAIN = fileURLToPath(new URL("../src/main.ts", import.meta.url));

/** Runs the command where each environment's Python is a shell script. */
function bench(args: string[], pythons: Record<string, string> = {}) {
  const home = mkdtempSync(join(tmpdir(), "weft-peers-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  for (const [environment, script] of Object.entries(pythons)) {
    mkdirSync(join(home, environment, "bin"), { recursive: true });
    writeFileSync(join(home, environment, "bin", "python"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  const env = { ...process.env, PEERS_HOME: home };
  return spawnSync(process.execPath, ["--import", "@weft/autograph/register", MAIN, ...args], {
    env,
    encoding: "utf8",
  });
}

test("a missing peer is skipped, and one that fails or disagrees fails the run", () => {
  const { status, stdout } = bench(["call", "--json", "--peers", "jax,torch-eager,tf-xla"], {
    "env-jax": `echo '{"ms": 1, "firstCallMs": 2, "check": 26.2}'`,
    "env-torch": "echo 'No module named torch' >&2; exit 1",
  });
  const { skipped, problems, results, comparisons } = JSON.parse(stdout);
  expect(Object.keys(skipped)).toEqual(["tf-xla"]);
  expect(problems).toEqual([
    "call: jax's check is 26.20000, but the recorded one is 26.07681",
    "call: torch-eager failed: it ended with status 1:\nNo module named torch",
  ]);
  expect(comparisons[0].overFastest.call).toBe(1 / results.weft.call.ms);
  expect(status).toBe(1);
});

test.each([
  [["nothing"], "Allowed choices are matmul"],
  [["--peers", "jax,keras"], "some of jax,torch-eager"],
])("%j is refused", (args, message) => {
  expect(bench(args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});

const trialsOf = (contender: ContenderName, times: number[], check: number | null = 59542) =>
  times.map((ms, round) => ({
    workload: "collatz" as const,
    contender,
    round,
    outcome: { ms, firstCallMs: 9, peakMegabytes: 1, check },
  }));

test("ratios are medians of the rounds' ratios, against the fastest peer", () => {
  const summary = summarise(
    [
      ...trialsOf("weft", [1, 4, 2]),
      ...trialsOf("jax", [3, 8, 20], 59580),
      ...trialsOf("tf-xla", [50, 50, 50]),
    ],
    SUITES.native,
  );
  expect(summary).toMatchObject({
    problems: [],
    results: { jax: { collatz: { ms: 8 } } },
    comparisons: [{ overFastest: { collatz: 3 } }],
  });
  expect(formatSummary(summary)).toContain("| tf-xla       |  25.00× |");
});

test("with no peer, a result is checked against the recorded one", () => {
  expect(summarise(trialsOf("weft", [1], null), SUITES.native).problems).toEqual([
    "collatz: weft's check is not finite, but the recorded one is 59542.00",
  ]);
});
