// The page's side of the two workers: one converts, and one runs.
import type { Problem, Program, Report } from "./program.ts";

const MOST_SECONDS = 15;

const NOT_LOADED: Problem = {
  name: "Not loaded",
  message: "A part of the playground did not load.\nCheck the connection, and run again.",
};

let converter: Worker | undefined;

/** The first call loads Babel. */
export function convert(source: string): Promise<Program | Problem> {
  const worker = (converter ??= new Worker(new URL("./converter/worker.ts", import.meta.url), {
    type: "module",
  }));
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(source, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }: MessageEvent<Program | Problem>) => resolve(data);
    worker.onerror = () => {
      converter = undefined;
      resolve(NOT_LOADED);
    };
  });
}

/** Gives a function that stops the run. Until then, or the time limit, the program's timers can still report. */
export function startRun(program: Program, listen: (report: Report) => void): () => void {
  const worker = new Worker(new URL("./runner/worker.ts", import.meta.url), { type: "module" });
  const { port1, port2 } = new MessageChannel();
  let deadline: number | undefined;
  let isFinished = false;

  function stop(): void {
    clearTimeout(deadline);
    port1.onmessage = worker.onerror = null;
    port1.close();
    worker.terminate();
  }

  function receive(report: Report): void {
    if (report.kind === "started") deadline = window.setTimeout(expire, 1000 * MOST_SECONDS);
    if (report.kind === "finished") isFinished = true;
    if (report.kind === "failed") stop();
    listen(report);
  }

  function expire(): void {
    if (isFinished) return stop();
    const message = `The program was still running after ${MOST_SECONDS} seconds.\nLook for a loop that never ends.`;
    receive({ kind: "failed", problem: { name: "Stopped", message } });
  }

  port1.onmessage = ({ data }: MessageEvent<Report>) => receive(data);
  worker.onerror = () => receive({ kind: "failed", problem: NOT_LOADED });
  worker.postMessage(program, [port2]);
  return stop;
}
