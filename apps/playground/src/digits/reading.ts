// The drawing pad, and what the model makes of it.
import { find, make } from "../elements.ts";
import { type Digits, download } from "./download.ts";
import { Pad } from "./pad.ts";
import { DIGIT_SETS, PIXELS } from "./sets.ts";

export class Reading {
  readonly #verdict = find("verdict", HTMLElement);
  readonly #note = find("verdict-note", HTMLElement);
  readonly #pad = new Pad(find("pad", HTMLCanvasElement), find("pen", HTMLElement), () => this.refresh());
  readonly #bars = Array.from({ length: 10 }, () => make("span", "bar"));
  #classify: ((image: Uint8Array) => void) | undefined;
  /** One image is with the model at a time. If things have changed meanwhile, another follows its answer. */
  #question: "none" | "asked" | "outdated" = "none";
  #samples: Digits | undefined;

  constructor() {
    const columns = this.#bars.map((bar, digit) =>
      make("div", "", make("span", "track", bar), String(digit)),
    );
    find("chances", HTMLElement).append(...columns);
    find("clear", HTMLButtonElement).addEventListener("click", () => this.#pad.clear());
    find("sample", HTMLButtonElement).addEventListener("click", () => {
      this.#showSample().catch((error: Error) => this.#show([], error.message));
    });
    this.refresh();
  }

  /** Sets how to ask the model, whose answers go to `receive`, or that there is none. */
  connect(classify: ((image: Uint8Array) => void) | undefined): void {
    this.#classify = classify;
    this.#question = "none";
    this.refresh();
  }

  refresh(): void {
    if (this.#question !== "none") {
      this.#question = "outdated";
      return;
    }
    const { image } = this.#pad;
    if (!this.#classify) this.#show([], "Train the model first.");
    else if (!image) this.#show([], "Draw a digit from 0 to 9.");
    else {
      this.#question = "asked";
      this.#classify(image);
    }
  }

  receive(probabilities: readonly number[]): void {
    this.#show(probabilities, `${Math.floor(100 * Math.max(...probabilities))}% sure`);
    const isOutdated = this.#question === "outdated";
    this.#question = "none";
    if (isOutdated) this.refresh();
  }

  #show(probabilities: readonly number[], note: string): void {
    const best = probabilities.indexOf(Math.max(...probabilities));
    const verdict = best < 0 ? "?" : String(best);
    // A screen reader would repeat text that is set again.
    if (this.#verdict.textContent !== verdict) this.#verdict.textContent = verdict;
    this.#verdict.classList.toggle("unknown", best < 0);
    this.#note.textContent = note;
    this.#bars.forEach((bar, digit) => {
      bar.style.height = `${100 * (probabilities[digit] ?? 0)}%`;
      bar.classList.toggle("best", digit === best);
    });
  }

  async #showSample(): Promise<void> {
    const { images, labels } = (this.#samples ??= await download(DIGIT_SETS.test, document.baseURI));
    const at = Math.floor(Math.random() * labels.length);
    this.#pad.show(images.subarray(at * PIXELS, (at + 1) * PIXELS));
  }
}
