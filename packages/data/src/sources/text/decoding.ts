// A text file as strings, piece by piece, with every kind of line break as "\n".
import { ArgumentError, FormatError } from "@weft/core";
import type { Bytes } from "../bytes.ts";

/** The options of the sources that read text. */
export interface TextOptions {
  /** Such as "windows-1252". The default is UTF-8. A byte-order mark overrides both. */
  readonly encoding?: string;
}

/** Of a line or a row, so that a file without line breaks cannot fill the memory. */
export const MAX_RECORD_LENGTH = 2 ** 24;

const MARKS = new Map([
  ["255,254", "utf-16le"],
  ["254,255", "utf-16be"],
  ["239,187,191", "utf-8"],
]);

export function checkEncoding(caller: string, encoding = "utf-8"): string {
  try {
    return new TextDecoder(encoding).encoding;
  } catch (cause) {
    const fix = 'Give one such as "utf-8", "utf-16le" or "windows-1252".';
    throw new ArgumentError(`${caller}: there is no encoding "${encoding}".`, { fix, cause });
  }
}

/** An error in one line or row. */
export function errorAt(origin: string, problem: string, fix?: string): FormatError {
  return new FormatError(`${origin}: ${problem}.`, { fix, site: null });
}

export function countBreaks(text: string, start = 0, end = text.length): number {
  let count = 0;
  for (let at = start; (at = text.indexOf("\n", at) + 1) > 0 && at <= end;) count++;
  return count;
}

export async function* textOf(file: Bytes, encoding: string): AsyncGenerator<string, void> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let [line, followsReturn] = [1, false];
  const notText = (before: string, problem: string): FormatError =>
    errorAt(
      `${file.name}, line ${line + (before.match(/\r\n?|\n/g)?.length ?? 0)}`,
      problem,
      'Save it as UTF-8 text, or name its encoding, as in { encoding: "windows-1252" } or "utf-16le".',
    );
  const decode = (chunk?: Uint8Array): string => {
    const mark = (length: number): string | undefined => MARKS.get(chunk?.subarray(0, length).join() ?? "");
    decoder ??= new TextDecoder(mark(2) ?? mark(3) ?? encoding, { fatal: true });
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      // The chunk may start inside a character, which is no fault.
      const lenient = new TextDecoder(decoder.encoding).decode(chunk).replace(/^\uFFFD+/, "");
      throw notText(
        lenient.slice(0, Math.max(0, lenient.indexOf("\uFFFD"))),
        `it is not ${decoder.encoding} text`,
      );
    }
    if (text.includes("\0"))
      throw notText(text.slice(0, text.indexOf("\0")), "it has a zero byte, so is not text");
    const fresh = followsReturn && text.startsWith("\n") ? text.slice(1) : text;
    if (text !== "") followsReturn = text.endsWith("\r");
    const normal = fresh.replace(/\r\n?/g, "\n");
    line += countBreaks(normal);
    return normal;
  };
  for await (const chunk of file.contents()) yield decode(chunk);
  yield decode();
}
