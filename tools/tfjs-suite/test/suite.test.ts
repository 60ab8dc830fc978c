import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

// The cpu backend runs the same kernels as the native one, and needs no compiler for them.
test("tfjs-core's op specs pass, but for those that the manual explains", () => {
  const { stdout, stderr } = spawnSync(
    process.execPath,
    ["--import", "@weft/autograph/register", path("../src/main.ts"), "--json"],
    { encoding: "utf8", maxBuffer: 2 ** 26, env: { WEFT_BACKEND: "cpu", ...process.env } },
  );
  const line = stdout.split("\n").find((text) => text.startsWith("[{"));
  expect(line, stderr).toBeDefined();
  const outcomes = JSON.parse(line);
  const manual = readFileSync(path("../../../docs/tfjs.md"), "utf8");
  const unexplained = outcomes.filter(
    ({ name, status }) => status !== "passed" && !manual.includes(`\`${name}\``),
  );
  expect(unexplained).toEqual([]);
  expect(outcomes).toHaveLength(3473);
}, 600_000);
