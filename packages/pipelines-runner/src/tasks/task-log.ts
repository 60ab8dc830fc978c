// What one attempt prints, appended to its task's log as it comes.
import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Output } from "../processes/task-worker.ts";
import type { Secrets } from "./secrets.ts";

export class TaskLog {
  readonly #file: string;
  readonly #stdoutFile: string | undefined;
  readonly #attempt: number;
  readonly #hiders: ((chunk?: Buffer) => Buffer)[];
  #isBegun = false;
  #failure: unknown;

  constructor(files: { log: string; stdout?: string }, attempt: number, secrets: Secrets) {
    this.#file = files.log;
    this.#stdoutFile = files.stdout;
    this.#attempt = attempt;
    this.#hiders = [secrets.hider(), secrets.hider()];
  }

  readonly write: Output = (chunk, stream) => this.#append(this.#hiders[stream](chunk), stream);

  /** Throws if the log could not be written, which a stream's listener had nobody to tell. */
  close(): void {
    this.#hiders.forEach((hider, stream) => this.#append(hider(), stream));
    if (this.#failure) throw this.#failure;
  }

  #append(bytes: Buffer, stream: number): void {
    if (bytes.length === 0 || this.#failure) return;
    try {
      if (!this.#isBegun) {
        mkdirSync(dirname(this.#file), { recursive: true });
        if (existsSync(this.#file)) appendFileSync(this.#file, `--- attempt ${this.#attempt} ---\n`);
        this.#isBegun = true;
      }
      appendFileSync(this.#file, bytes);
      if (stream === 0 && this.#stdoutFile) appendFileSync(this.#stdoutFile, bytes);
    } catch (error) {
      this.#failure = error;
    }
  }
}
