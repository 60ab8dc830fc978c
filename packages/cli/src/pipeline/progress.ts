// A run's progress, on standard error. A log gets a line as each task starts and ends. A terminal gets the lines of
// those that have ended, and under them a block that is redrawn, with those that are running.
import type { RunEvent, RunResult, TaskEvent } from "@weft/pipelines-runner";
import { printableLines } from "../printable.ts";
import { duration, lineOf, shortened, tally } from "./text.ts";

const REDRAW_MS = 100;
const MOST_SHOWN = 8;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const COLOURS = { succeeded: 32, failed: 31, cancelled: 33, running: 36 };

export class Progress {
  readonly #quiet: boolean;
  readonly #isLive: boolean;
  readonly #startedAt = Date.now();
  readonly #tasks = new Map<string, Pick<TaskEvent, "status" | "cached" | "startedAt">>();
  #pending: string[] = [];
  #drawnLines = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor({ quiet = false }: { quiet?: boolean }) {
    this.#quiet = quiet;
    this.#isLive = !quiet && process.stderr.isTTY && process.env.TERM !== "dumb";
  }

  take(event: RunEvent): void {
    if (event.kind === "warning") return this.say(`weft: ${printableLines(event.message)}`);
    if (this.#quiet) return;
    if (event.kind === "start") {
      this.say(printableLines(`Running ${event.pipeline} as ${event.id}`));
      if (this.#isLive) this.#timer = setInterval(() => this.#draw(this.#block()), REDRAW_MS);
      return;
    }
    const { status, cached, startedAt } = event;
    this.#tasks.set(event.path, { status, cached, startedAt });
    if (!this.#isLive) this.say(lineOf(event));
    else if (status !== "running")
      this.say(lineOf(event).replace(/^\w+/, (word) => painted(word, cached ? 2 : COLOURS[status])));
  }

  /** A line that stays. */
  say(line: string): void {
    this.#pending.push(line);
    if (!this.#timer) this.#draw([]);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#draw([]);
  }

  summarise({ id, status, interrupted, tasks }: RunResult): void {
    const time = duration(Date.now() - this.#startedAt);
    this.say(`Run ${id} ${interrupted ? "was interrupted" : status} after ${time}: ${tally(tasks)}.`);
  }

  #block(): string[] {
    const now = Date.now();
    // A line that wrapped, or one above the screen, could not be drawn over.
    const width = Math.max(20, (process.stderr.columns || 80) - 1);
    const most = Math.max(0, Math.min(MOST_SHOWN, (process.stderr.rows || 24) - 3));
    const spinner = SPINNER[Math.floor(now / REDRAW_MS) % SPINNER.length];
    const running = [...this.#tasks].filter(([, { status }]) => status === "running");
    const lines = running.slice(0, most).map(([path, { startedAt }]) => {
      const name = printableLines(path)
        .replace(/[^ -~]/g, "?")
        .slice(Math.min(-1, 16 - width));
      return `${spinner} ${name}  ${duration(Math.max(0, now - startedAt))}`;
    });
    return [...lines, `${tally(this.#tasks.values())}  ${duration(now - this.#startedAt)}`].map((line) =>
      shortened(line, width),
    );
  }

  #draw(block: readonly string[]): void {
    const erase = this.#drawnLines > 0 ? `\x1b[${this.#drawnLines}F\x1b[J` : "";
    process.stderr.write(erase + [...this.#pending, ...block].map((line) => `${line}\n`).join(""));
    this.#pending = [];
    this.#drawnLines = block.length;
  }
}

function painted(text: string, code: number): string {
  return process.stderr.hasColors() ? `\x1b[${code}m${text}\x1b[0m` : text;
}
