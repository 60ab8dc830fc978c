// The first half of the page: after each edit the program is converted and run, and its stages are shown.
import { find, make, showStatus, type State } from "../elements.ts";
import { Editor } from "./editor.ts";
import { EXAMPLES } from "./examples/index.ts";
import type { Compilation, Problem } from "./program.ts";
import { convert, startRun } from "./runs.ts";
import { Stages } from "./stages.ts";

/** How long after the last key a run begins. */
const PAUSE_MILLISECONDS = 700;

/** Where the tab keeps the source, so that a reload loses nothing. */
const DRAFT = "weft-playground-draft-1";

export function setUpFunction(): void {
  const examples = find("example", HTMLSelectElement);
  const stopButton = find("stop", HTMLButtonElement);
  const status = find("run-status", HTMLElement);
  const output = find("output", HTMLElement);
  const problemBox = find("problem", HTMLElement);
  const editor = new Editor(find("editor", HTMLElement), { edit, run: () => void run() });
  const stages = new Stages((line) => editor.showOrigin(line));
  /** Aborted when a run is stopped or overtaken. */
  let current = new AbortController();

  function begin(): AbortSignal {
    current.abort();
    current = new AbortController();
    return current.signal;
  }

  function setStatus(text: string, state: State): void {
    showStatus(status, text, state);
    stopButton.ariaDisabled = String(state !== "busy");
  }

  function showProblem(problem: Problem | undefined): void {
    editor.showProblem(problem);
    problemBox.replaceChildren();
    if (!problem) return;
    const { name, message, line, column } = problem;
    setStatus("Failed", "bad");
    if (line !== undefined) {
      const link = make("button", "link", `Line ${line}`);
      link.addEventListener("click", () => editor.goTo(line, column));
      problemBox.append(link, " ");
    }
    problemBox.append(make("b", "", `${name}: `), message);
  }

  function edit(): void {
    const timer = setTimeout(() => void run(), PAUSE_MILLISECONDS);
    begin().addEventListener("abort", () => clearTimeout(timer));
    examples.selectedIndex = 1 + EXAMPLES.findIndex(({ program }) => program.source === editor.source);
    setStatus("Edited", "busy");
    withStorage((storage) => storage.setItem(DRAFT, editor.source));
  }

  async function run(): Promise<void> {
    const signal = begin();
    const { source } = editor;
    setStatus("Converting", "busy");
    stages.isStale = true;
    const program =
      EXAMPLES.find(({ program }) => program.source === source)?.program ?? (await convert(source));
    if (signal.aborted) return;
    output.replaceChildren();
    if ("message" in program) return showProblem(program);

    showProblem(undefined);
    setStatus("Running", "busy");
    const compilations: Compilation[] = [];
    const stop = startRun(program, (report) => {
      if (report.kind === "output") output.append(`${report.text}\n`);
      if (report.kind === "compiled") {
        compilations.push(report.compilation);
        stages.show(program.code, compilations);
      }
      if (report.kind === "failed") showProblem(report.problem);
      if (report.kind === "finished") setStatus("Done", "good");
      const isOver = report.kind === "failed" || report.kind === "finished";
      if (isOver && compilations.length === 0) stages.show(program.code, []);
    });
    signal.addEventListener("abort", stop);
  }

  function load(source: string): void {
    editor.source = source;
    void run();
  }

  examples.append(...EXAMPLES.map(({ title }) => new Option(title)));
  examples.addEventListener("change", () => load(EXAMPLES[examples.selectedIndex - 1].program.source));
  find("run", HTMLButtonElement).addEventListener("click", () => void run());
  stopButton.addEventListener("click", () => {
    if (stopButton.ariaDisabled === "true") return;
    current.abort();
    setStatus("Stopped", "idle");
  });
  load(withStorage((storage) => storage.getItem(DRAFT)) || EXAMPLES[0].program.source);
}

/** A browser may forbid storage, or have no room. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
