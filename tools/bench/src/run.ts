// Runs one contender on one workload, in a process of its own: no thread pool or heap of one measurement
// reaches another. The process stays for all the rounds, and sleeps while the others take their turns.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { besideSource } from "./contenders.ts";
import { peersHome } from "./environments.ts";

export type Outcome<Result> = Result | { readonly failure: string };

export interface Session<Result> {
  /** Asks for a measurement, with a line on standard input, and waits for its line of JSON. */
  measure(): Promise<Outcome<Result>>;
  close(): Promise<void>;
}

/** Far more than the slowest compile needs, which is PyTorch's unrolled LSTM. */
const TIME_LIMIT_MS = 30 * 60_000;
const LAST_WORDS = 4000;

/** Starts a program whose answers are lines of JSON that start with `firstKey`. */
export function start<Result>(
  [program, ...args]: readonly string[],
  firstKey: keyof Result & string,
  variables?: Readonly<Record<string, string>>,
): Session<Result> {
  const child = spawn(program, args, {
    cwd: besideSource(".."),
    env: { TORCHINDUCTOR_CACHE_DIR: join(peersHome(), "inductor"), ...process.env, ...variables },
    timeout: TIME_LIMIT_MS,
  });
  let said = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (said = (said + text).slice(-LAST_WORDS)));
  // A program that has ended cannot be asked. Its status says why.
  child.stdin.on("error", () => undefined);
  const ending = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("close", (status, signal) => {
      if (status === 0) resolve("it printed no measurement");
      else resolve(`it ended with ${signal ?? `status ${status}`}:\n${said.trim()}`);
    });
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async measure() {
      child.stdin.write("\n");
      for (let line = await lines.next(); !line.done; line = await lines.next())
        if (line.value.startsWith(`{"${firstKey}"`)) return JSON.parse(line.value) as Result;
      return { failure: await ending };
    },
    async close() {
      child.stdin.end();
      await ending;
    },
  };
}
