// A progress bar on standard error. A terminal gets one line that redraws, and a log gets a line for each tenth.

const WIDTH = 30;
const REDRAW_MS = 100;

function duration(milliseconds: number): string {
  const seconds = Math.ceil(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

export class ProgressBar {
  readonly #started = performance.now();
  #drawnAt = -Infinity;
  #tenths = 0;
  /** The first update, which has waited for the compiler. The pace is measured from it. */
  #first: { at: number; done: number } | undefined;

  /** `done` rises to 1. */
  update(done: number, note: string): void {
    const now = performance.now();
    const first = (this.#first ??= { at: now, done });
    const { isTTY, columns } = process.stderr;
    const tenths = Math.floor(done * 10);
    if (tenths === this.#tenths && !(isTTY && now - this.#drawnAt >= REDRAW_MS)) return;
    this.#drawnAt = now;
    this.#tenths = tenths;

    const left = done > first.done ? duration(((now - first.at) * (1 - done)) / (done - first.done)) : "?";
    const time = done < 1 ? `${left} left` : duration(now - this.#started);
    const bar = "#".repeat(Math.floor(done * WIDTH)).padEnd(WIDTH, "-");
    const line = `[${bar}] ${String(Math.floor(done * 100)).padStart(3)}%  ${note}  ${time}`;
    // A line that wrapped could not be drawn over.
    if (isTTY) process.stderr.write(`\r${line.slice(0, (columns || 80) - 1)}\x1b[K${done < 1 ? "" : "\n"}`);
    else process.stderr.write(`${line}\n`);
  }
}
