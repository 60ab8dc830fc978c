// The panel of what a program became: its converted source, and each compiled function's graph and kernels.
import { find } from "../elements.ts";
import { codeView, type Language } from "./code-view.ts";
import { showGraph } from "./graph-view.ts";
import type { Compilation, Listing } from "./program.ts";

const NO_GRAPH = "There is no graph yet. One is made at the first call of a jit(…) function.";

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export class Stages {
  readonly #form = find("stages", HTMLFormElement);
  readonly #functions = find("function-choice", HTMLSelectElement);
  readonly #kernels = find("kernel-choice", HTMLSelectElement);
  readonly #drawing = find("drawing", HTMLElement);
  readonly #listing = find("listing", HTMLElement);
  readonly #empty = find("no-stage", HTMLElement);
  readonly #caption = find("stage-caption", HTMLElement);
  readonly #showCode = codeView(this.#listing, "Generated code");
  readonly #onPick: (line: number | undefined) => void;
  #code: string | undefined;
  #compilations: Compilation[] = [];
  /** The name that the visitor chose, which is chosen again after an edit. */
  #wanted: string | undefined;

  constructor(onPick: (line: number | undefined) => void) {
    this.#onPick = onPick;
    this.#form.addEventListener("change", ({ target }) => {
      if (target === this.#functions) this.#wanted = this.#compilations[this.#functions.selectedIndex].name;
      if (target !== this.#kernels) this.#kernels.replaceChildren();
      this.#render();
    });
  }

  /** Dims what is shown, since it is of an earlier source. */
  set isStale(isStale: boolean) {
    this.#form.classList.toggle("stale", isStale);
  }

  show(code: string, compilations: readonly Compilation[]): void {
    this.#code = code;
    this.#compilations = [...compilations];
    this.#functions.replaceChildren(...compilations.map(({ name }) => new Option(name)));
    this.#functions.selectedIndex = Math.max(
      0,
      compilations.findIndex(({ name }) => name === this.#wanted),
    );
    this.#kernels.replaceChildren();
    this.isStale = false;
    this.#render();
  }

  #render(): void {
    const { stage, view, language } = Object.fromEntries(new FormData(this.#form));
    const compilation = this.#compilations.at(this.#functions.selectedIndex);
    this.#form.dataset.stage = stage === "source" || compilation ? String(stage) : "none";
    this.#onPick(undefined);
    if (stage === "source" && this.#code !== undefined) {
      this.#list(
        this.#code,
        "typescript",
        "Each function gains a staged body, which runs while jit traces it.",
      );
    } else if (!compilation) {
      this.#reveal(this.#empty, "");
      this.#empty.textContent = this.#code === undefined ? "Nothing has run yet." : NO_GRAPH;
    } else if (stage === "graph") {
      this.#drawing.classList.toggle("whole", view === "whole");
      this.#renderGraph(compilation, view !== "text");
    } else if (language === "wasm") {
      this.#renderKernels(compilation.wasm, "wasm", "WebAssembly function", "from the cpu backend.");
    } else {
      this.#renderKernels(compilation.wgsl, "wgsl", "shader", "for the same graph on WebGPU.");
    }
  }

  #renderGraph(compilation: Compilation, wantsDrawing: boolean): void {
    const size = counted(compilation.nodeCount, "node");
    if (wantsDrawing && compilation.sheets.length > 0) {
      this.#reveal(this.#drawing, `${size}. Pick one to see the line that made it.`);
      showGraph(this.#drawing, compilation, this.#onPick);
    } else {
      this.#list(compilation.text, "graph", wantsDrawing ? `${size}: too many to draw.` : `${size}.`);
    }
  }

  #renderKernels(listings: readonly Listing[], language: Language, noun: string, origin: string): void {
    if (this.#kernels.length === 0)
      this.#kernels.append(new Option("All"), ...listings.map(({ name }) => new Option(name)));
    const chosen = this.#kernels.selectedIndex;
    const source = (chosen > 0 ? [listings[chosen - 1]] : listings).map(({ source }) => source).join("\n\n");
    this.#list(source, language, `${counted(listings.length, noun)}, ${origin}`);
  }

  #list(text: string, language: Language, caption: string): void {
    this.#reveal(this.#listing, caption);
    this.#showCode(text, language);
  }

  #reveal(shown: HTMLElement, caption: string): void {
    for (const part of [this.#drawing, this.#listing, this.#empty]) part.hidden = part !== shown;
    this.#caption.textContent = caption;
  }
}
