// A secret is the name of an environment variable. Its value is read where the task runs, goes only to the tasks
// that ask for it, and is kept out of everything that the store holds.
import { PipelineError, type PipelineSpec } from "@weft/core/pipeline";

const MASK = "***";

/** A shorter value would be found in honest outputs by chance. It is still hidden in logs. */
const MIN_REFUSED_LENGTH = 8;

export function secretNamesOf(spec: PipelineSpec): string[] {
  const names = [spec.root, ...Object.values(spec.components)].flatMap(({ implementation }) =>
    "secrets" in implementation ? (implementation.secrets ?? []) : [],
  );
  return [...new Set(names)];
}

export class Secrets {
  readonly names: readonly string[];
  /** Each value as it is, trimmed, as JSON would write it, and line by line. The longest come first. */
  readonly #forms: { readonly name: string; readonly text: string; readonly isLine?: boolean }[];

  constructor(names: readonly string[]) {
    this.names = names;
    this.#forms = names
      .flatMap((name) => {
        const value = process.env[name] ?? "";
        const whole = [value, value.trim()].flatMap((text) => [text, JSON.stringify(text).slice(1, -1)]);
        // A key of many lines is often printed with something between them.
        const lines = value.split("\n").map((line) => line.trim());
        return [
          ...[...new Set(whole)].filter(Boolean).map((text) => ({ name, text })),
          ...lines
            .filter((text) => text.length >= MIN_REFUSED_LENGTH && !whole.includes(text))
            .map((text) => ({ name, text, isLine: true })),
        ];
      })
      .sort((one, other) => other.text.length - one.text.length);
  }

  valuesOf(names: readonly string[] = []): Record<string, string> {
    return Object.fromEntries(
      names.map((name) => {
        const value = process.env[name];
        if (value !== undefined) return [name, value];
        throw new PipelineError(`The secret ${name} is not set.`, {
          fix: `Set the environment variable ${name} for the runner, or on Temporal, for the worker.`,
          site: null,
        });
      }),
    );
  }

  hide(text: string): string {
    return this.#forms.reduce((hidden, secret) => hidden.replaceAll(secret.text, MASK), text);
  }

  /** Hides secrets in a stream. It holds back what may be the start of one, until it is called with nothing. */
  hider(): (chunk?: Buffer) => Buffer {
    // As latin1, each byte is one character, so output that is no text passes unharmed.
    const forms = this.#forms.map(({ text }) => Buffer.from(text).toString("latin1"));
    let held = "";
    return (chunk) => {
      if (forms.length === 0) return chunk ?? Buffer.alloc(0);
      const text = forms.reduce(
        (hidden, form) => hidden.replaceAll(form, MASK),
        held + (chunk?.toString("latin1") ?? ""),
      );
      let cut = chunk
        ? Math.max(0, text.length - Math.max(...forms.map(({ length }) => length)))
        : text.length;
      while (cut < text.length && !forms.some((form) => form.startsWith(text.slice(cut)))) cut++;
      held = text.slice(cut);
      return Buffer.from(text.slice(0, cut), "latin1");
    };
  }

  /** Is given the bytes of something that is about to be stored, and throws if a secret is among them. */
  guard(what: string): (chunk: Buffer) => void {
    const forms = this.#forms.filter(({ text, isLine }) => text.length >= MIN_REFUSED_LENGTH && !isLine);
    const overlap = Math.max(0, ...forms.map(({ text }) => Buffer.byteLength(text)));
    let tail = Buffer.alloc(0);
    return (chunk) => {
      if (forms.length === 0) return;
      const bytes = Buffer.concat([tail, chunk]);
      tail = bytes.subarray(-overlap);
      const found = forms.find(({ text }) => bytes.includes(text));
      if (!found) return;
      throw new PipelineError(`${what} holds the value of the secret ${found.name}, which is never stored.`, {
        fix: "List the secret on each component that needs it, instead of passing it on.",
        site: null,
      });
    };
  }
}
