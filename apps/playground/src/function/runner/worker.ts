// Runs one program, and is then thrown away: that stops an endless loop, and no run sees what another left.
import type { Program, Report } from "../program.ts";
import { watchCompilations } from "./compilations.ts";
import { link, missingImport } from "./link.ts";
import { captureConsole } from "./output.ts";
import { problemFrom } from "./problems.ts";

// The visitor's frame can be far below Weft's own.
Error.stackTraceLimit = 200;

async function run(program: Program, report: (report: Report) => void): Promise<void> {
  report({ kind: "started" });
  const problem = missingImport(program);
  if (problem) return report({ kind: "failed", problem });

  const address = link(program);
  const fail = (thrown: unknown): void =>
    report({ kind: "failed", problem: problemFrom(thrown, address, program) });
  onerror = (message, _file, _line, _column, error) => {
    fail(error ?? message);
    return true;
  };
  onunhandledrejection = (event) => {
    event.preventDefault();
    fail(event.reason);
  };
  captureConsole((text) => report({ kind: "output", text }));
  watchCompilations((compilation) => report({ kind: "compiled", compilation }));
  try {
    await import(/* @vite-ignore */ address);
    report({ kind: "finished" });
  } catch (thrown) {
    fail(thrown);
  }
}

// Reports have a port of their own, so that the program's `postMessage` is not taken for one.
onmessage = ({ data, ports: [port] }: MessageEvent<Program>) => {
  void run(data, (report) => port.postMessage(report));
};
