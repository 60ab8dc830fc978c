import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";

const MAIN = fileURLToPath(new URL("../src/main.ts", import.meta.url));
const RUN = [fileURLToPath(new URL("../../../packages/cli/bin/weft.js", import.meta.url)), "run", MAIN];
const cwd = mkdtempSync(join(tmpdir(), "weft-mnist-"));
afterAll(() => rmSync(cwd, { recursive: true }));

const start = (...args: string[]) =>
  spawnSync(process.execPath, [...RUN, ...args], { cwd, encoding: "utf8" });

test("a tenth of the digits, seen once, teaches it over 90% of the test digits", () => {
  const { status, stdout, stderr } = start("--examples", "6000", "--epochs", "1", "--json");
  expect(status, stderr).toBe(0);
  const result = JSON.parse(stdout);
  expect(result).toEqual({
    backend: "native",
    accuracy: expect.any(Number),
    seconds: expect.any(Number),
    checkpoint: "runs/mnist-1.safetensors",
  });
  expect(result.accuracy).toBeGreaterThan(0.9);
  // A log gets a heading, ten plain lines of progress, and a plot that falls.
  expect(stderr).toMatch(
    /^Training.*\n(?:\[[#-]+\] +\d+% {2}loss [ -~]+\n){10}\n +[\d.]+ \|'[^]* \| +[ .']+\n +loss \+-+ step 93\n\n$/,
  );
});

test("it learns with no C compiler too", () => {
  const flags = [
    "--import",
    "@weft/autograph/register",
    MAIN,
    "--examples",
    "3000",
    "--epochs",
    "1",
    "--json",
    `--out=${join(cwd, "cpu.safetensors")}`,
  ];
  const env = { ...process.env, PATH: "", CC: "", WEFT_CC: "", WEFT_BACKEND: "" };
  const { status, stdout, stderr } = spawnSync(process.execPath, flags, { encoding: "utf8", env });
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).backend).toBe("cpu");
  expect(JSON.parse(stdout).accuracy).toBeGreaterThan(0.8);
});

test("--optimizer replaces the default, which would learn more from as few steps", () => {
  const flags = ["--examples", "1280", "--epochs", "1", "--json"];
  const { status, stdout, stderr } = start(...flags, "--optimizer", "adamw(3e-5, weight_decay=0.1)");
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).accuracy).toBeLessThan(0.5);
});

test("Ctrl-C saves, and --resume ends with the bits of an unbroken run", async () => {
  const flags = ["--examples", "3200", "--epochs", "8"];
  const child = spawn(process.execPath, [...RUN, ...flags], { cwd });
  let said = "";
  child.stderr.on("data", (text) => {
    if (/ 10%/.test(text)) child.kill("SIGINT");
    said += text;
  });
  expect(await once(child, "close")).toEqual([130, null]);
  expect(said).toMatch(/Stopped after step \d+ of 400. Run it again with --resume/);
  expect(start("--resume", "--batch-size", "32").stderr).toContain("its batchSize differs");
  const files = [["--resume"], flags].map((args) => JSON.parse(start(...args, "--json").stdout).checkpoint);
  expect(files[0]).not.toBe(files[1]);
  expect(readFileSync(join(cwd, files[0])).equals(readFileSync(join(cwd, files[1])))).toBe(true);
});

test.each([
  [["--resume", "--out", "nothing"], "There is no nothing to go on from"],
  [["--optimizer", "adamw(3e-4, weight_decy=0.1)"], 'Did you mean "weight_decay"?'],
  [["--epochs", "1.5"], "whole number from 1"],
  [["--examples", "10"], "--batch-size is more than --examples"],
])("%j is refused", (args, message) => {
  expect(start(...args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});
