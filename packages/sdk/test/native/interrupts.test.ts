// Ctrl-C in a compiled loop, in a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { need } from "./toolchains.ts";

async function interrupted(context, ...args: string[]) {
  need(context, "cc");
  const child = spawn(process.execPath, ["--import", "@weft/autograph/register", "endless.ts", ...args], {
    cwd: import.meta.dirname,
    env: { ...process.env, WEFT_BACKEND: "native" },
    timeout: 100_000,
    killSignal: "SIGKILL",
  });
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  const [status, signal] = await once(child, "close");
  return { status, signal, said };
}

test("with no listener, the signal ends the process", async (context) => {
  expect(await interrupted(context)).toEqual({ status: null, signal: "SIGINT", said: "" });
});

test("a listener runs once, the call throws at its line, and variables are whole", async (context) => {
  const { status, said } = await interrupted(context, "listen");
  expect(said).toMatch(/^heard\nInterruptedError: .*\n {2}at .*endless\.ts:\d+.*\n.*\n0 0\n64 1\n$/);
  expect(status).toBe(0);
});

test("a listener may exit", async (context) => {
  expect(await interrupted(context, "exit")).toMatchObject({ status: 7, said: "" });
});

test("a loop that ends soon is left to finish", async (context) => {
  expect(await interrupted(context, "listen", "short")).toMatchObject({
    status: 0,
    said: "192 3\n256 4\nheard\n",
  });
});

test("a signal that npm passes on is no second Ctrl-C", async (context) => {
  const { status, said } = await interrupted(context, "listen", "echo");
  expect(said).toMatch(/^320 5\n384 6\n(heard\n)+$/);
  expect(status).toBe(0);
});
