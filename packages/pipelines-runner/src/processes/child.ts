// A child process in a group of its own, so that stopping it stops all that it started, and a Ctrl-C at the
// terminal reaches only the runner, which decides what to stop.
import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process";
import type { Socket } from "node:net";
import { REAPER } from "../programs.ts";
import { signalGroup } from "./signals.ts";

/** From asking a task to stop until killing it. */
const GRACE_MS = 3000;

/** A process that left the group may hold the pipes open for ever. */
const DRAIN_MS = 1000;

let reaper: ChildProcess | undefined;

function tellReaper(line: string): void {
  if (!reaper) {
    const env = { ...process.env, NODE_OPTIONS: "" };
    reaper = spawn(process.execPath, [REAPER], { stdio: ["pipe", "ignore", "ignore"], detached: true, env });
    reaper.on("error", () => undefined).unref();
    (reaper.stdin as Socket).on("error", () => undefined).unref();
  }
  reaper.stdin?.write(`${line}\n`);
}

export class Child {
  readonly process: ChildProcess;
  /** Settles when it has ended and its output is read: with what went wrong, as a sentence, if anything did. */
  readonly ended: Promise<string | undefined>;
  #isOver = false;

  constructor(command: string, args: readonly string[], options: SpawnOptions) {
    const child = spawn(command, args, { ...options, detached: true, windowsHide: true });
    this.process = child;
    if (child.pid !== undefined) tellReaper(`+${child.pid}`);
    child.on("exit", () => {
      this.kill();
      this.#isOver = true;
      tellReaper(`-${child.pid}`);
      setTimeout(() => child.stdio.forEach((stream) => stream?.destroy()), DRAIN_MS).unref();
    });
    this.ended = new Promise((resolve) => {
      child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
        if (child.pid !== undefined) return;
        resolve(
          code === "ENOENT"
            ? `There is no program "${command}" on this machine.`
            : `It cannot start: ${message}.`,
        );
      });
      child.on("close", (code, signal) => {
        resolve(
          signal ? `It was killed by ${signal}.` : code === 0 ? undefined : `It exited with code ${code}.`,
        );
      });
    });
  }

  get isOver(): boolean {
    return this.#isOver || this.process.pid === undefined;
  }

  /** Asks it to stop, and kills it if it does not. */
  stop(): void {
    this.#signal("SIGTERM");
    setTimeout(() => this.kill(), GRACE_MS).unref();
  }

  kill(): void {
    this.#signal("SIGKILL");
  }

  #signal(signal: NodeJS.Signals): void {
    if (!this.#isOver && this.process.pid !== undefined) signalGroup(this.process.pid, signal);
  }
}

/** Stops a child when the signal aborts, for as long as `work` takes. */
export async function stoppable<Result>(
  child: Child,
  signal: AbortSignal,
  work: Promise<Result>,
): Promise<Result> {
  const stop = (): void => child.stop();
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  try {
    return await work;
  } finally {
    signal.removeEventListener("abort", stop);
  }
}
