import { isDebugging, type Stage } from "./settings.ts";
import { isNamed } from "./trimming.ts";

/** Where Weft's own messages go: standard error, unless the container holds a subclass. */
export class Logger {
  readonly #warned = new Set<string>();

  /** Warns, unless there has been a warning with the same key. */
  warnOnce(key: string, message: string): void {
    if (this.#warned.has(key)) return;
    this.#warned.add(key);
    this.write(`weft: ${message}`);
  }

  /** Shows one stage of a call, if `WEFT_DEBUG` asks for it. */
  debug(stage: Stage, title: string, text: () => string): void {
    if (isNamed("WEFT_DEBUG") && isDebugging(stage)) this.write(`--- ${stage}: ${title} ---\n${text()}`);
  }

  write(text: string): void {
    console.error(text);
  }
}
