// The runner's side of one task process: sends a request, and gathers the reply and what was printed meanwhile.
import { PipelineError } from "@weft/core/pipeline";
import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { TASK_PROCESS } from "../programs.ts";
import { Child, stoppable } from "./child.ts";
import type { Replies, Reply, Requests } from "./protocol.ts";

/** Takes what a process prints. `stream` is 0 for standard output and 1 for standard error. */
export type Output = (chunk: Buffer, stream: number) => void;

export class TaskWorker {
  readonly #child: Child;
  readonly #streams: Readable[];
  #isSpent = false;
  #onEnd: ((problem: string | undefined) => void) | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.#child = new Child(process.execPath, [TASK_PROCESS], {
      env,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    const { stdout, stderr } = this.#child.process;
    this.#streams = [stdout, stderr].flatMap((stream) => stream?.resume() ?? []);
    void this.#child.ended.then((problem) => this.#onEnd?.(problem));
  }

  get isUsable(): boolean {
    return !this.#isSpent && !this.#child.isOver;
  }

  async close(): Promise<void> {
    this.#child.kill();
    await this.#child.ended;
  }

  /** Rejects with a PipelineError if the request fails or the process ends. */
  async ask<Kind extends keyof Requests>(
    kind: Kind,
    request: Requests[Kind],
    output: Output,
    signal: AbortSignal,
  ): Promise<Replies[Kind]> {
    const { process: child } = this.#child;
    const marker = `\0${randomUUID()}`;
    const readers = this.#streams.map((stream, at) =>
      readUntil(stream, marker, (chunk) => output(chunk, at)),
    );
    let onMessage: (message: Reply<Replies[Kind]> | null) => void = () => undefined;
    const answered = new Promise<Reply<Replies[Kind]>>((resolve) => {
      onMessage = (message) => {
        if (message?.marker === marker)
          void Promise.all(readers.map(({ done }) => done)).then(() => resolve(message));
      };
      this.#onEnd = (problem = "It called process.exit before it returned.") =>
        resolve({ marker, error: problem, isSpent: true });
    });
    child.on("message", onMessage);
    if (this.#child.isOver) void this.#child.ended.then(this.#onEnd);
    else child.send({ ...request, kind, marker }, () => undefined);

    const { value, error, isSpent } = await stoppable(this.#child, signal, answered);
    child.off("message", onMessage);
    for (const reader of readers) reader.stop();
    this.#isSpent ||= isSpent || signal.aborted;
    if (value === undefined) throw new PipelineError(error ?? "", { site: null });
    return value;
  }
}

/** Passes a stream's bytes on until the marker, which may come in pieces. */
function readUntil(
  stream: Readable,
  marker: string,
  take: (chunk: Buffer) => void,
): { done: Promise<void>; stop(): void } {
  let held: Buffer = Buffer.alloc(0);
  let finish = (): void => undefined;
  const done = new Promise<void>((resolve) => (finish = resolve));
  const stop = (): void => {
    stream.off("data", onData);
    if (held.length > 0) take(held);
    held = Buffer.alloc(0);
    finish();
  };
  const onData = (chunk: Buffer): void => {
    const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    const end = bytes.indexOf(marker);
    const possible = end >= 0 ? end : bytes.lastIndexOf(0);
    const cut =
      possible >= 0 && (end >= 0 || bytes.length - possible < marker.length) ? possible : bytes.length;
    if (cut > 0) take(bytes.subarray(0, cut));
    held = end >= 0 ? Buffer.alloc(0) : bytes.subarray(cut);
    if (end >= 0) stop();
  };
  stream.on("data", onData);
  return { done, stop };
}
