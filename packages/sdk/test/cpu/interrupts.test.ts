// Ctrl-C in a compiled loop, in a process of its own.
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

function interrupted(...args: string[]) {
  const words = ["--import", "@weft/autograph/register", "endless.ts", ...args];
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, words, {
    cwd: import.meta.dirname,
    env: { ...process.env, WEFT_BACKEND: "cpu" },
    encoding: "utf8",
    timeout: 100_000,
    killSignal: "SIGKILL",
  });
  expect(stderr).toBe("");
  return { ended: signal ?? status, report: stdout && JSON.parse(stdout) };
}

test("with no listener, the signal ends the process", () => {
  expect(interrupted("none")).toEqual({ ended: "SIGINT", report: "" });
});

test("listeners run at once and not again, the call throws at its line, and variables are whole", () => {
  const { ended, report } = interrupted("count");
  expect(report).toMatchObject({ heardLater: 0, sums: [0, 64] });
  expect(report.heardAtOnce).toBeGreaterThan(0);
  expect(report.error).toMatch(/^InterruptedError: .*\n {2}at .*endless\.ts:\d+/);
  expect(ended).toBe("SIGINT");
});

test("a listener may exit", () => {
  expect(interrupted("exit")).toEqual({ ended: 7, report: "" });
});

test("a loop that ends soon is left to finish", () => {
  expect(interrupted("count", "short").report).toEqual({ heardAtOnce: 0, heardLater: 1, sums: [192, 256] });
});

test("a signal that npm passes on is no second Ctrl-C", () => {
  expect(interrupted("count", "echo").report).toMatchObject({ heardAtOnce: 0, sums: [1_920_000, 1_920_064] });
});
