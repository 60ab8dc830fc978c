// Works out a CSV file's delimiter, header, column types and decimal mark from its first rows. Where two answers
// fit equally well it stops, and names the option that settles the matter.
import { quote } from "@weft/core/internal";
import type { Bytes } from "../bytes.ts";
import { type ColumnType, type DecimalMark, marksShownBy, readingsOf, typeOfColumn } from "./csv-cells.ts";
import { badQuoteError, type CsvRecord, originOf, recordsOf } from "./csv-records.ts";
import { errorAt, MAX_RECORD_LENGTH, textOf } from "./decoding.ts";

export interface CsvSettings {
  readonly encoding: string;
  readonly delimiter?: string;
  readonly decimal?: DecimalMark;
  readonly headerRow?: number;
  readonly names?: readonly string[];
  readonly columns?: Readonly<Record<string, ColumnType>>;
}

export interface Column {
  readonly name: string;
  readonly position: number;
  readonly type: ColumnType;
}

export interface Table {
  readonly delimiter: string;
  /** Undefined where the file does not show which it is. */
  readonly decimal: DecimalMark | undefined;
  /** The last row that is not data. */
  readonly headerRow: number;
  readonly names: readonly string[];
  /** How many cells a row needs, and how many of them may be filled. */
  readonly width: number;
  readonly columns: readonly Column[];
}

const DELIMITERS = [",", ";", "\t", "|"];
const SAMPLE_ROWS = 1000;
const SAMPLE_LENGTH = 2 ** 18;
const SAMPLE_LINES = 20;

async function sampleOf(file: Bytes, encoding: string): Promise<{ text: string; isWhole: boolean }> {
  let [text, lines] = ["", 0];
  for await (const piece of textOf(file, encoding)) {
    text += piece;
    lines += piece.split("\n").length - 1;
    const isEnough = text.length >= SAMPLE_LENGTH && lines >= SAMPLE_LINES;
    if (isEnough || text.length > MAX_RECORD_LENGTH) return { text, isWhole: false };
  }
  return { text, isWhole: true };
}

interface Split {
  readonly delimiter: string;
  readonly records: readonly CsvRecord[];
  /** The commonest number of cells in a row, and how many rows have it. */
  readonly width: number;
  readonly votes: number;
}

async function splitBy(file: Bytes, text: string, isWhole: boolean, delimiter: string): Promise<Split> {
  let records: CsvRecord[] = [];
  for await (const group of recordsOf(file, [text], delimiter, isWhole)) {
    records = records.concat(group).slice(0, SAMPLE_ROWS);
  }
  const counts = new Map<number, number>();
  for (const { cells, hasBadQuote } of records) {
    if (!hasBadQuote) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  }
  const [[width, votes] = [1, 0]] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
  return { delimiter, records, width, votes };
}

async function bestSplit(file: Bytes, { encoding, delimiter }: CsvSettings): Promise<Split> {
  const { text, isWhole } = await sampleOf(file, encoding);
  const stated = delimiter ?? /^"?sep=(.)"?\n/.exec(text)?.[1];
  const splits = await Promise.all(
    (stated ? [stated] : DELIMITERS).map((it) => splitBy(file, text, isWhole, it)),
  );
  const [best = splits[0], next] = splits.filter(({ width }) => width > 1).sort((a, b) => b.votes - a.votes);
  if (next === undefined || next.votes < best.votes) return best;
  const [one, other] = [best, next].map((split) => JSON.stringify(split.delimiter));
  const problem = `both ${one} and ${other} split the rows evenly`;
  throw errorAt(
    originOf(file, best.records[0]),
    problem,
    `Say which is meant, as in { delimiter: ${other} }.`,
  );
}

const filledWidth = ({ cells }: CsvRecord): number => cells.findLastIndex((cell) => cell !== "") + 1;

/** A title, a comment or Excel's `sep=` line. A spreadsheet pads those with empty cells. */
function isPreamble(record: CsvRecord, { records, width }: Split): boolean {
  if (/^sep=/.test(record.cells[0])) return true;
  if (/^#/.test(record.cells[0]) && filledWidth(record) < width) return true;
  const used = Math.min(width, Math.max(...records.map(filledWidth)));
  return filledWidth(record) <= (record.cells.length === width && used < 4 ? 1 : used / 2) && used > 1;
}

function findHeader(file: Bytes, split: Split, { headerRow, columns = {} }: CsvSettings): CsvRecord {
  const { records } = split;
  const wanted = Object.keys(columns);
  const named = records.find(
    ({ cells }) => wanted.length > 0 && wanted.every((name) => cells.includes(name)),
  );
  const header =
    headerRow === undefined
      ? (named ?? records.find((record) => !isPreamble(record, split)))
      : records.find(({ row }) => row === headerRow);
  if (header?.hasBadQuote) throw badQuoteError(file, header);
  if (header) return header;
  throw headerRow === undefined
    ? file.error("it has no rows")
    : file.error(`row ${headerRow} is empty, or is not among the first ${SAMPLE_ROWS}`, "Check headerRow.");
}

function columnsOf(
  origin: string,
  names: readonly string[],
  rows: readonly CsvRecord[],
  { columns }: CsvSettings,
): Column[] {
  const positions = new Map(names.map((name, position) => [name, position]));
  const firsts = new Map([...names.entries()].toReversed().map(([position, name]) => [name, position]));
  return (columns ? Object.keys(columns) : names).map((name) => {
    const position = positions.get(name);
    if (position === undefined) {
      throw errorAt(
        origin,
        `there is no column ${quote(name)}`,
        `Its columns are ${names.slice(0, 30).map(quote).join(", ")}.`,
      );
    }
    if (position !== firsts.get(name)) {
      throw errorAt(
        origin,
        `two columns are named ${quote(name)}`,
        "Rename one, or pass names and headerRow.",
      );
    }
    return {
      name,
      position,
      type: columns?.[name] ?? typeOfColumn(rows.map(({ cells }) => cells[position])),
    };
  });
}

/** A title such as "Prices, May" can have as many cells as the table. Its spaces give it away. */
function mayBeTitle({ isSpaced }: CsvRecord, body: readonly CsvRecord[]): boolean {
  const names = body.at(0)?.cells ?? [""];
  const isName = (cell: string): boolean => cell !== "" && readingsOf(cell).length === 0;
  return isSpaced && names.every(isName) && !body.some((record) => record.isSpaced);
}

export async function surveyCsv(file: Bytes, settings: CsvSettings): Promise<Table> {
  const split = await bestSplit(file, settings);
  const { delimiter, records } = split;
  const header =
    settings.names && settings.headerRow === undefined ? undefined : findHeader(file, split, settings);
  const headerRow = header?.row ?? 0;
  const origin = header ? originOf(file, header) : file.name;
  const body = records.filter(({ row, hasBadQuote }) => row > headerRow && !hasBadQuote);

  // A column with neither a name nor a value is a spreadsheet's margin. pandas leaves its index unnamed.
  const given = settings.names ?? header?.cells ?? [];
  const isUsed = (name: string, at: number): boolean => name !== "" || body.some(({ cells }) => cells[at]);
  const names = given.slice(0, given.findLastIndex(isUsed) + 1);
  const labelled = names.map((name, at) => name || `column${at + 1}`);
  const rows = body.filter(({ cells }) => cells.length >= names.length);
  const columns = columnsOf(origin, labelled, rows, settings).filter(({ position }) =>
    isUsed(names[position], position),
  );

  const numeric = columns.filter(({ type }) => type === "number");
  const isGuessed = header && settings.headerRow === undefined && !settings.columns;
  if (isGuessed && numeric.length > 0 && numeric.every(({ name }) => readingsOf(name).length > 0)) {
    throw errorAt(
      origin,
      `it has numbers, such as ${quote(numeric[0].name)}, where the names of the columns should be`,
      `Pass { names: [...] } if there is no header, or { headerRow: ${headerRow} } if this is it. Check the delimiter, ${JSON.stringify(delimiter)}, too: one column with decimal commas needs { delimiter: ";" }.`,
    );
  }
  if (isGuessed && mayBeTitle(header, body)) {
    throw errorAt(
      origin,
      `it could be a title, above the header in row ${body[0].row}`,
      `Say which is the header, with { headerRow: ${body[0].row} } or { headerRow: ${headerRow} }.`,
    );
  }
  const shown = marksShownBy(numeric.flatMap(({ position }) => rows.map(({ cells }) => cells[position])));
  const decimal = settings.decimal ?? (shown.length === 1 ? shown[0] : undefined);
  return { delimiter, decimal, headerRow, names, width: names.length, columns };
}
