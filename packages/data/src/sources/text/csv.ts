// The rows of a CSV file, as objects of numbers, booleans and strings.
import { ArgumentError, checkChoice, checkOptions, describe, isRecord, quote } from "@weft/core/internal";
import { checkOptionalInteger } from "../../datasets/arguments.ts";
import { type Dataset, datasetOf } from "../../datasets/dataset.ts";
import { type Entry, streamedSource } from "../../datasets/stage.ts";
import { Bytes, type FileSource } from "../bytes.ts";
import { booleanIn, type ColumnType, type DecimalMark, isMissing, readingsOf } from "./csv-cells.ts";
import { badQuoteError, type CsvRecord, originOf, recordsOf } from "./csv-records.ts";
import { type Column, type CsvSettings, surveyCsv, type Table } from "./csv-survey.ts";
import { checkEncoding, errorAt, textOf, type TextOptions } from "./decoding.ts";
import { isRoundedInteger } from "./lines.ts";

/** Columns' types by their names. */
export type CsvColumns = Readonly<Record<string, ColumnType>>;
type Cell = number | boolean | string;

/** The options of `csvRows`. */
export interface CsvOptions<Chosen extends CsvColumns = CsvColumns> extends TextOptions {
  /** The columns to read, with their types. Left out, all are read, as the first rows suggest. */
  readonly columns?: Chosen;
  /** Left out, it is whichever of comma, semicolon, tab and bar splits the first rows evenly. */
  readonly delimiter?: string;
  /** Left out, it is the one that the first rows show. */
  readonly decimal?: DecimalMark;
  /** The row with the columns' names, counted from 1. Left out, it is the first that is not a title. */
  readonly headerRow?: number;
  /** The names of all the columns, for a file that has no header, or in place of those at `headerRow`. */
  readonly names?: readonly string[];
  /** What an empty or `NA` cell is in a column of numbers. Left out, it is an error. */
  readonly missing?: number;
  /** Whether the last row holds totals, and is no example. Left out, one that is labelled so is an error. */
  readonly totalsRow?: boolean;
}

/** A row with the chosen columns. */
export type CsvRow<Chosen extends CsvColumns> = {
  -readonly [Name in keyof Chosen]: { number: number; boolean: boolean; string: string }[Chosen[Name]];
};

const TOTALS = /^(?:(?:grand )?totals?|sum|summe|gesamt|totale|totaal)\s*:?$/i;

/** The rows of a CSV file. What no option states is worked out from the first rows. */
export function csvRows<const Chosen extends CsvColumns = CsvColumns>(
  from: FileSource,
  options?: CsvOptions<Chosen>,
): Dataset<CsvRow<Chosen>> {
  const { missing, totalsRow, ...settings } = checkCsvOptions(options);
  const file = new Bytes(from);
  let table: Table | undefined;
  async function* read(): AsyncGenerator<Entry<CsvRow<Chosen>>[]> {
    const reader = new RowReader(file, (table ??= await surveyCsv(file, settings)), missing);
    const { delimiter, headerRow } = table;
    const entryOf = (record: CsvRecord): Entry<CsvRow<Chosen>> => ({
      origin: originOf(file, record),
      read: () => reader.read(record) as CsvRow<Chosen>,
    });
    /** A row that holds totals if it turns out to be the last. */
    let held: CsvRecord | undefined;
    for await (const records of recordsOf(file, textOf(file, settings.encoding), delimiter)) {
      // A bad quote swallows the rows after it, so it cannot be skipped as one bad row can.
      const broken = records.find(({ hasBadQuote }) => hasBadQuote);
      const rows = records.filter(({ row }) => row > headerRow && row < (broken?.row ?? Infinity));
      if (held) rows.unshift(held);
      const label = rows.at(-1)?.cells.find((cell) => cell !== "") ?? "";
      held = (totalsRow ?? TOTALS.test(label)) ? rows.pop() : undefined;
      yield rows.map(entryOf);
      if (broken) throw badQuoteError(file, broken);
    }
    if (held && !totalsRow) {
      const fix = "Pass { totalsRow: true } to leave it out, or false to read it as an example.";
      throw errorAt(originOf(file, held), "the last row looks like totals", fix);
    }
  }
  const layout = [settings.headerRow ?? "", settings.delimiter ?? "", settings.names ? "named" : ""].join("");
  return datasetOf(streamedSource(`csvRows(${file.identity}${layout && `, ${layout}`})`, read));
}

function checkCsvOptions(
  options: CsvOptions | undefined,
): CsvSettings & Pick<CsvOptions, "missing" | "totalsRow"> {
  const known = [
    "columns",
    "delimiter",
    "decimal",
    "headerRow",
    "names",
    "missing",
    "totalsRow",
    "encoding",
  ] as const;
  const given = checkOptions("csvRows", options, known);
  const demand = (name: (typeof known)[number], holds: (value: unknown) => boolean, fix: string): void => {
    if (given[name] === undefined || holds(given[name])) return;
    throw new ArgumentError(`csvRows: ${name} cannot be ${describe(given[name])}.`, { fix });
  };
  const isNames = (value: unknown): boolean =>
    Array.isArray(value) &&
    value.length > 0 &&
    value.every((name) => typeof name === "string" && name !== "");
  demand(
    "columns",
    (it) => isRecord(it) && isNames(Object.keys(it)),
    'Give types by name, as in { age: "number" }.',
  );
  demand("delimiter", (it) => typeof it === "string" && /^[^"\r\n\uFEFF]$/.test(it), "Give one character.");
  demand("decimal", (it) => it === "." || it === ",", 'Give "." or ",".');
  demand("names", isNames, "Give an array of names.");
  demand("totalsRow", (it) => typeof it === "boolean", "Give true or false.");
  demand("missing", (it) => typeof it === "number", "Give a number, such as NaN or 0.");
  for (const [name, type] of Object.entries(given.columns ?? {})) {
    checkChoice("csvRows", `the type of "${name}"`, type, ["number", "boolean", "string"]);
  }
  const headerRow = checkOptionalInteger("csvRows", "headerRow", given.headerRow, 1);
  return { ...given, headerRow, encoding: checkEncoding("csvRows", given.encoding) };
}

/** Most cells are such, and need no more thought. */
const SHORT_INTEGER = /^-?\d{1,15}$/;
const PLAIN_DECIMAL = /^-?\d+\.\d+$/;

class RowReader {
  readonly #file: Bytes;
  readonly #table: Table;
  readonly #missing: number | undefined;

  constructor(file: Bytes, table: Table, missing: number | undefined) {
    [this.#file, this.#table, this.#missing] = [file, table, missing];
  }

  read(record: CsvRecord): Record<string, Cell> {
    const { width, names, columns, delimiter, headerRow } = this.#table;
    const { cells } = record;
    if (cells.length < width || cells.findLastIndex((cell) => cell !== "") >= width) {
      throw errorAt(
        originOf(this.#file, record),
        `it has ${cells.length} ${cells.length === 1 ? "cell" : "cells"}, but ${headerRow ? `the header in row ${headerRow} has` : "there are names for"} ${width}`,
        `Put quotes around a cell with ${JSON.stringify(delimiter)} in it, remove notes under the table, or pass headerRow.`,
      );
    }
    if (names.every((name, at) => name === cells[at])) {
      throw errorAt(
        originOf(this.#file, record),
        "it repeats the header",
        "Remove it, or use skipInvalid().",
      );
    }
    return Object.fromEntries(columns.map((column) => [column.name, this.#valueOf(record, column)]));
  }

  #valueOf(record: CsvRecord, { name, position, type }: Column): Cell {
    const cell = record.cells[position];
    const { decimal, delimiter } = this.#table;
    if (type === "string") return cell;
    const hasPoint = decimal === "." || (decimal === undefined && delimiter === ",");
    if (type === "number" && (SHORT_INTEGER.test(cell) || (hasPoint && PLAIN_DECIMAL.test(cell))))
      return Number(cell);

    const error = (problem: string, fix: string): Error =>
      errorAt(originOf(this.#file, record), `${quote(cell)} in the column ${quote(name)} ${problem}`, fix);
    const asText = `read the column as text, with { columns: { ${JSON.stringify(name)}: "string", ... } }`;
    if (type === "boolean") {
      const value = booleanIn(cell);
      if (value !== undefined) return value;
      throw error("is not true or false", `Correct it, or ${asText}.`);
    }
    if (isMissing(cell)) {
      if (this.#missing !== undefined) return this.#missing;
      throw error(
        "is a missing number",
        "Fill it in, pass { missing: NaN }, or drop such rows with skipInvalid().",
      );
    }
    const readings = readingsOf(cell, decimal);
    if (readings.length > 1) {
      throw error(
        `could be ${readings.join(" or ")}`,
        'Say which, with { decimal: "." } or { decimal: "," }.',
      );
    }
    if (readings.length === 0) {
      const under = decimal && readingsOf(cell).length > 0 ? ` with "${decimal}" as its decimal mark` : "";
      throw error(`is not a number${under}`, `Write it as a plain number, or ${asText}.`);
    }
    if (/^-?\d+$/.test(cell) && isRoundedInteger(cell))
      throw error("has more digits than a number holds", `You can ${asText}.`);
    return readings[0];
  }
}
