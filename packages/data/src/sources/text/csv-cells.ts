// What a cell means. A number may be written for any locale, and one that two locales read differently is read
// only when the file, or the user, has said which is meant.

/** What stands before a number's fraction. */
export type DecimalMark = "." | ",";
/** What the cells of a CSV column become. */
export type ColumnType = "number" | "boolean" | "string";

function numberPattern(decimal: string, group: string): RegExp {
  const grouped = String.raw`[1-9]\d{0,2}([${group}'’ \u00a0\u202f])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:[${group}]\d\d)+[${group}]\d{3}`;
  return new RegExp(
    String.raw`^[-+−]?(?:(?:\d+|${grouped})(?:[${decimal}]\d*)?|[${decimal}]\d+)(?:e[-+]?\d+)?$`,
    "i",
  );
}

const PATTERNS = { ".": numberPattern(".", ","), ",": numberPattern(",", ".") };
const NAMED_NUMBER = /^([-+]?)(?:(nan)|inf|infinity)$/i;
const MISSING = /^(?:|na|n\/a|#n\/a|null|none|-|\?)$/i;
const BOOLEAN = /^(?:true|false)$/i;
/** A spreadsheet's currency, percent and accounting formats. Their column is one of numbers, so they are refused. */
const FORMATTED_NUMBER =
  /^(?:[-(]?\p{Sc}\s?-?\d[\d.,]*\)?|-?\d[\d., \u00a0\u202f]*(?:[%-]|\p{Sc})|\(\d[\d.,]*\))$/u;
/** No number is longer, and the patterns stay quick. */
const MAX_NUMBER_LENGTH = 400;

/** A cell's number under one decimal mark, if it is one. */
export function numberIn(cell: string, mark: DecimalMark): number | undefined {
  if (cell.length > MAX_NUMBER_LENGTH) return undefined;
  if (PATTERNS[mark].test(cell)) {
    const plain = cell.replace(mark === "." ? /[^\d.e+−-]/gi : /[^\d,e+−-]/gi, "");
    return Number(plain.replace(",", ".").replace("−", "-"));
  }
  const named = NAMED_NUMBER.exec(cell);
  if (!named) return undefined;
  return named[2] ? NaN : Number(`${named[1]}Infinity`);
}

/** Each number that a cell could be. */
export function readingsOf(cell: string, mark?: DecimalMark): number[] {
  const marks: DecimalMark[] = mark ? [mark] : [".", ","];
  return [...new Set(marks.flatMap((each) => numberIn(cell, each) ?? []))];
}

export function isMissing(cell: string): boolean {
  return MISSING.test(cell);
}

export function booleanIn(cell: string): boolean | undefined {
  return BOOLEAN.test(cell) ? cell.length === "true".length : undefined;
}

/** The type of most of a column's cells, so that a stray word among numbers is an error at its row. */
export function typeOfColumn(cells: readonly string[]): ColumnType {
  const present = cells.filter((cell) => !isMissing(cell));
  // Leading zeros mark a code, such as a postcode.
  if (present.length === 0 || present.some((cell) => /^0\d+$/.test(cell))) return "string";
  const isMost = (test: (cell: string) => boolean): boolean =>
    2 * present.filter(test).length >= present.length;
  if (isMost((cell) => booleanIn(cell) !== undefined)) return "boolean";
  const isNumeric = (cell: string): boolean =>
    readingsOf(cell).length > 0 || (cell.length <= MAX_NUMBER_LENGTH && FORMATTED_NUMBER.test(cell));
  return isMost(isNumeric) ? "number" : "string";
}

/** The marks that some of these cells can only be read with. */
export function marksShownBy(cells: readonly string[]): DecimalMark[] {
  const needs = (mark: DecimalMark, other: DecimalMark): boolean =>
    cells.some((cell) => numberIn(cell, other) === undefined && numberIn(cell, mark) !== undefined);
  return [...(needs(".", ",") ? ["." as const] : []), ...(needs(",", ".") ? ["," as const] : [])];
}
