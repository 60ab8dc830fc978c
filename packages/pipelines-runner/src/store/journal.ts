// What a run's tasks did, one JSON line for each start and end. Each process appends to a file of its own, since
// appends from two machines can interleave. A line that a crash cut short is ignored, and its task runs again.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Values } from "../interpreter/engine.ts";
import { parseObject, readFrom } from "./files.ts";

/** One attempt at a task, when it starts or ends. Times are milliseconds since 1970. */
export interface TaskEvent {
  readonly kind: "task";
  readonly name: string;
  readonly path: string;
  readonly status: "running" | "succeeded" | "failed" | "cancelled";
  readonly cached: boolean;
  readonly attempt: number;
  readonly startedAt: number;
  readonly endedAt?: number;
  /** The host and the process id of the runner or worker. */
  readonly worker: string;
  readonly after: readonly string[];
  readonly inputs: Values;
  readonly outputs?: Values;
  readonly error?: string;
  /** What a resumed run must find unchanged in order to keep the outputs. */
  readonly key?: string;
}

/** What `onEvent` hears. */
export type RunEvent =
  | TaskEvent
  | { readonly kind: "warning"; readonly message: string }
  | { readonly kind: "start"; readonly id: string; readonly pipeline: string };

export class Journal {
  readonly #folder: string;
  readonly #offsets = new Map<string, number>();
  #own: string | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  append(event: RunEvent): void {
    if (this.#own === undefined) mkdirSync(this.#folder, { recursive: true });
    this.#own ??= join(this.#folder, `${Date.now()}-${randomUUID().slice(0, 8)}.jsonl`);
    appendFileSync(this.#own, `${JSON.stringify(event)}\n`);
  }

  /** The events that no earlier call gave. */
  readNew(): RunEvent[] {
    const events = (existsSync(this.#folder) ? readdirSync(this.#folder).sort() : []).flatMap((name) => {
      const offset = this.#offsets.get(name) ?? 0;
      const bytes = readFrom(join(this.#folder, name), offset);
      const whole = bytes.lastIndexOf("\n") + 1;
      this.#offsets.set(name, offset + whole);
      return bytes.toString("utf8", 0, whole).split("\n").map(parseObject).filter(isEvent);
    });
    const timeOf = (event: RunEvent): number =>
      event.kind === "task" ? (event.endedAt ?? event.startedAt) : 0;
    return events.sort((one, other) => timeOf(one) - timeOf(other));
  }
}

function isEvent(line: Record<string, unknown> | undefined): line is RunEvent & Record<string, unknown> {
  if (line?.kind === "warning") return typeof line.message === "string";
  const hasTexts = [line?.name, line?.path, line?.status].every((field) => typeof field === "string");
  return line?.kind === "task" && hasTexts && typeof line.startedAt === "number" && Array.isArray(line.after);
}
