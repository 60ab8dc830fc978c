import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const MAIN = fileURLToPath(new URL("../src/main.ts", import.meta.url));

const start = (...args: string[]) =>
  spawnSync(process.execPath, ["--import", "@weft/autograph/register", MAIN, ...args], { encoding: "utf8" });

test("a tenth of the digits, seen once, teaches it over 90% of the test digits", () => {
  const { status, stdout, stderr } = start("--examples", "6000", "--epochs", "1", "--json");
  expect(status, stderr).toBe(0);
  const result = JSON.parse(stdout);
  expect(result).toEqual({ backend: "native", accuracy: expect.any(Number), seconds: expect.any(Number) });
  expect(result.accuracy).toBeGreaterThan(0.9);
  // A log gets a heading and ten plain lines of progress.
  expect(stderr).toMatch(/^Training.*\n(?:\[[#-]+\] +\d+% {2}loss [ -~]+\n){10}$/);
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

test.each([
  [["--optimizer", "adamw(3e-4, weight_decy=0.1)"], 'Did you mean "weight_decay"?'],
  [["--epochs", "1.5"], "whole number from 1"],
  [["--examples", "10"], "--batch-size is more than --examples"],
])("%j is refused", (args, message) => {
  expect(start(...args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});
