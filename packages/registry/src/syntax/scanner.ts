// A cursor over a call string, with Python's rules for names, spaces and comments.
import { ArgumentError } from "@weft/core";

const LONGEST_TEXT = 100_000;
const DEEPEST_NESTING = 100;

/** A call string that cannot be read. Its message shows the place. */
export class CallSyntaxError extends ArgumentError {
  override name = "CallSyntaxError";
  /** Both count from 1. */
  readonly line: number;
  readonly column: number;

  constructor(text: string, offset: number, problem: string, fix?: string) {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    const before = [...lines[lines.length - 1]];
    const after = text.slice(offset, offset + 40).split(/[\r\n]/)[0];
    const shown = before.slice(-60).join("").replaceAll("\t", " ");
    const place = `${lines.length > 1 ? `line ${lines.length}, ` : ""}column ${before.length + 1}`;
    super(`${problem} (${place})\n  ${shown}${after}\n  ${" ".repeat([...shown].length)}^`, { fix });
    this.line = lines.length;
    this.column = before.length + 1;
  }
}

const NAME = /[\p{XID_Start}_]\p{XID_Continue}*/uy;
const GAP = /(?:[ \t\f]|\\(?:\r\n?|\n)|#[^\r\n]*)*/y;
const GAP_WITH_BREAKS = /(?:[ \t\f\r\n]|\\(?:\r\n?|\n)|#[^\r\n]*)*/y;

const RESERVED = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from
   global if import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

export class Scanner {
  offset = 0;
  #depth = 0;

  constructor(readonly text: string) {
    if (typeof text !== "string") {
      throw new ArgumentError(
        `Expected a call as a string, but got ${text === null ? "null" : typeof text}.`,
        {
          fix: 'Write something like "resize(224)".',
        },
      );
    }
    if (text.length > LONGEST_TEXT) {
      throw new ArgumentError(
        `A call string has ${text.length} characters, and the limit is ${LONGEST_TEXT}.`,
        {
          fix: "Pass large values as extra keywords, or name a file that holds them.",
        },
      );
    }
  }

  get atEnd(): boolean {
    return this.offset >= this.text.length;
  }

  /** Takes what a sticky pattern matches here. */
  match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.offset;
    const match = pattern.exec(this.text);
    if (match) this.offset = pattern.lastIndex;
    return match;
  }

  /** Passes over spaces and comments, and over line breaks inside brackets. */
  skip(breaks = this.#depth > 0): void {
    this.match(breaks ? GAP_WITH_BREAKS : GAP);
  }

  take(token: string): boolean {
    this.skip();
    if (!this.text.startsWith(token, this.offset)) return false;
    this.offset += token.length;
    return true;
  }

  /** Any identifier or keyword, normalised as Python does it. */
  word(): string | undefined {
    this.skip();
    return this.match(NAME)?.[0].normalize("NFKC");
  }

  name(): string {
    this.skip();
    const start = this.offset;
    const name = this.word();
    if (name === undefined) throw this.unexpected("a name");
    if (RESERVED.has(name))
      throw this.error(`"${name}" is a keyword of Python, and cannot be a name.`, undefined, start);
    return name;
  }

  /** Reads the inside of a bracket that has just been opened. */
  nested<Inside>(read: () => Inside): Inside {
    if (++this.#depth > DEEPEST_NESTING) throw this.error(`Brackets nest more than ${DEEPEST_NESTING} deep.`);
    const inside = read();
    this.#depth--;
    return inside;
  }

  /** Reads items up to a closing bracket, and says whether there was any comma. */
  list(close: string, readItem: () => void): boolean {
    return this.nested(() => {
      let commas = false;
      while (!this.take(close)) {
        readItem();
        if (this.take(close)) break;
        if (!this.take(",")) throw this.unexpected(`"," or "${close}"`);
        commas = true;
      }
      return commas;
    });
  }

  unexpected(wanted: string): CallSyntaxError {
    const [found] = this.text.slice(this.offset, this.offset + 2);
    // Text that is copied from a page brings no-break spaces, which would be shown as ordinary ones.
    if (/(?! )[\p{Z}\p{Cf}]/u.test(found ?? "")) {
      const code = found.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
      return this.error(
        `Expected ${wanted}, but found the invisible character U+${code}.`,
        "Delete it, or type an ordinary space in its place.",
      );
    }
    const fix = /[-+*/%~<>([.]/.test(found ?? "")
      ? "Nothing is evaluated: write the value itself."
      : undefined;
    return this.error(
      `Expected ${wanted}, but ${this.atEnd ? "the text ends" : `found ${JSON.stringify(found)}`}.`,
      fix,
    );
  }

  error(problem: string, fix?: string, offset = this.offset): CallSyntaxError {
    return new CallSyntaxError(this.text, offset, problem, fix);
  }
}
