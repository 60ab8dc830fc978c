// A user's folder, with Weft installed, and the `weft pipeline` command run in it.
import type { RunResult } from "@weft/pipelines-runner";
import { type ChildProcess, spawn } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));

export type Env = Record<string, string | undefined>;

export interface Started {
  process: ChildProcess;
  stderr(): string;
  ended: Promise<{ status: number | null; stdout: string; stderr: string }>;
}

export class Project {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "weft pipeline-")));
  readonly #started: Started[] = [];

  constructor() {
    symlinkSync(join(ROOT, "node_modules"), this.path("node_modules"));
    cpSync(fileURLToPath(new URL("fixtures", import.meta.url)), this.folder, { recursive: true });
    this.write("package.json", '{ "type": "module" }');
  }

  path(...parts: string[]) {
    return join(this.folder, ...parts);
  }

  write(name: string, text: string) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  read(name: string) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : "";
  }

  start(args: readonly string[], env: Env = {}): Started {
    const child = spawn(process.execPath, [join(ROOT, "packages/cli/bin/weft.js"), "pipeline", ...args], {
      cwd: this.folder,
      // The WebAssembly backend needs no compiler.
      env: { ...process.env, WEFT_STORE: this.path("store"), WEFT_BACKEND: "cpu", ...env },
    });
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    const ended: Started["ended"] = new Promise((done) =>
      child.on("close", (status) => done({ status, ...output })),
    );
    const started = { process: child, stderr: () => output.stderr, ended };
    this.#started.push(started);
    return started;
  }

  weft(args: readonly string[], env?: Env) {
    return this.start(args, env).ended;
  }

  async run(args: readonly string[], env?: Env) {
    return resultOf(this.start(["run", "--json", ...args], env));
  }

  async remove() {
    for (const { process } of this.#started) process.kill("SIGKILL");
    await Promise.all(this.#started.map(({ ended }) => ended));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

export async function resultOf({ ended }: Started) {
  const { status, stdout, stderr } = await ended;
  if (stdout === "") throw new Error(stderr);
  return { ...(JSON.parse(stdout) as RunResult), exitCode: status, stderr };
}

export function until(condition: () => unknown) {
  return vi.waitUntil(condition, { timeout: 100_000, interval: 20 });
}

export function isRunning(pid: number) {
  try {
    // Where nothing reaps orphans, a dead one stays in the table.
    return (
      process.kill(pid, 0) &&
      !(existsSync("/proc/self") && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8")))
    );
  } catch {
    return false;
  }
}
