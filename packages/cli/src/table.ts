// Rows as aligned text for a terminal.
import { printable } from "./printable.ts";

/** A longer cell pushes its own row out of line, and not every other. */
const WIDEST = 60;

export function formatTable(
  rows: readonly (readonly string[])[],
  rightAligned: readonly number[] = [],
): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0].map((_, column) =>
    cells.reduce(
      (widest, row) => (row[column].length > WIDEST ? widest : Math.max(widest, row[column].length)),
      0,
    ),
  );
  const pad = (cell: string, column: number): string =>
    rightAligned.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
