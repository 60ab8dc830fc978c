// CSV text as rows of cells. Papa Parse does the parsing; this feeds it a file's pieces and numbers the rows.
import type { FormatError } from "@weft/core";
import type { Bytes } from "../bytes.ts";
import { countBreaks, errorAt, MAX_RECORD_LENGTH } from "./decoding.ts";

export interface CsvRecord {
  /** Without the spaces around them. */
  readonly cells: readonly string[];
  /** As a spreadsheet numbers it. */
  readonly row: number;
  /** As an editor numbers it, which differs after a quoted line break. */
  readonly line: number;
  readonly hasBadQuote: boolean;
  /** Whether a space follows each of its delimiters, as in a sentence. */
  readonly isSpaced: boolean;
}

export function originOf(file: Bytes, { row, line }: Pick<CsvRecord, "row" | "line">): string {
  return `${file.name}, row ${row}${line === row ? "" : ` (line ${line})`}`;
}

export function badQuoteError(file: Bytes, record: Pick<CsvRecord, "row" | "line">): FormatError {
  const fix = 'Close the quote at the end of its cell, and write a quote inside a cell as "".';
  return errorAt(originOf(file, record), "a quote is left open, or is closed in the middle of a cell", fix);
}

/** Papa Parse takes quotes that follow a space, as in `1, "a"`, for text. */
function contentOf(cell: string): string {
  const text = cell.trim();
  const isQuoted = cell.startsWith(" ") && text.length > 1 && text.startsWith('"') && text.endsWith('"');
  return isQuoted ? text.slice(1, -1).replaceAll('""', '"').trim() : text;
}

/** The rows that are not empty, in groups. Unless the text `isWhole`, its last row may be cut short and is left out. */
export async function* recordsOf(
  file: Bytes,
  pieces: AsyncIterable<string> | Iterable<string>,
  delimiter: string,
  isWhole = true,
): AsyncGenerator<CsvRecord[], void> {
  const { default: papa } = await import("papaparse");
  let [unparsed, row, line, waitFor] = ["", 1, 1, 0];
  const parse = (isLast: boolean): CsvRecord[] => {
    // Papa Parse would drop a leading mark, and count its cursor from after it.
    const text = unparsed.replace(/^\uFEFF/, "");
    const found: { cells: string[]; end: number; hasBadQuote: boolean }[] = [];
    papa.parse<string[]>(text, {
      delimiter,
      newline: "\n",
      step: ({ data, errors, meta }) =>
        found.push({ cells: data, end: meta.cursor, hasBadQuote: errors.length > 0 }),
    });
    if (!isLast) found.pop();
    const records: CsvRecord[] = [];
    let start = 0;
    for (const { cells, end, hasBadQuote } of found) {
      const trimmed = cells.map(contentOf);
      const isSpaced = cells.length > 1 && cells.every((cell, at) => at === 0 || cell.startsWith(" "));
      if (hasBadQuote || trimmed.some((cell) => cell !== ""))
        records.push({ cells: trimmed, row, line, hasBadQuote, isSpaced });
      row++;
      line += countBreaks(text, start, end);
      start = end;
    }
    unparsed = text.slice(start);
    return records;
  };
  for await (const piece of pieces) {
    unparsed += piece;
    if (unparsed.length <= waitFor) continue;
    yield parse(false);
    if (unparsed.length > MAX_RECORD_LENGTH) {
      const problem = `it is longer than ${MAX_RECORD_LENGTH} characters`;
      throw errorAt(originOf(file, { row, line }), problem, "Look there for a quote that is left open.");
    }
    // Parsing a long row again for each piece of it would take quadratic time.
    waitFor = Math.min(2 * unparsed.length, MAX_RECORD_LENGTH);
  }
  yield parse(isWhole);
}
