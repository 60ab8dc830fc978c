// A summary as Markdown tables, which read well in a terminal and paste into the manual.
import type { Summary } from "./summary.ts";
import type { WorkloadName } from "./workloads/index.ts";

export function formatSummary({ workloads, results, comparisons }: Summary): string {
  function section<Cell>(
    title: string,
    rows: Readonly<Record<string, Partial<Record<WorkloadName, Cell>>>>,
    format: (cell: Cell) => string,
  ): string {
    const body = Object.entries(rows).map(([name, row]) => [
      name,
      ...workloads.map((workload) => (row[workload] === undefined ? "" : format(row[workload]))),
    ]);
    return `${title}\n\n${formatTable([["", ...workloads], ...body])}`;
  }

  const sections = [
    section("Median ms a call", results, ({ ms }) => formatMs(ms)),
    section("First call, ms", results, ({ firstCallMs }) => formatMs(firstCallMs)),
    section("Peak memory, MB", results, ({ peakMegabytes }) => peakMegabytes.toFixed(0)),
  ];
  for (const { subject, ratios, overFastest, geometricMean, unaveraged } of comparisons) {
    const rows = { ...ratios, "fastest peer": overFastest };
    sections.push(section(`The speed of ${subject}, as a multiple of each peer's`, rows, formatRatio));
    const without = unaveraged.length > 0 ? `, without ${unaveraged.join(" and ")}` : "";
    if (geometricMean !== undefined)
      sections.push(`Geometric mean against the fastest peer${without}: ${formatRatio(geometricMean)}`);
  }
  return sections.join("\n\n");
}

/** Three significant digits, without an exponent. */
export function formatMs(ms: number): string {
  return ms >= 100 ? ms.toFixed(0) : ms.toPrecision(3);
}

function formatRatio(ratio: number): string {
  return `${ratio.toFixed(2)}×`;
}

/** The first row is the heading. The first column is aligned left, and the rest right. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const rule = widths.map((width, column) => (column === 0 ? "-" : ":").padStart(width, "-"));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return [rows[0], rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(" | ")} |`).join("\n");
}
