// A summary as Markdown tables, which read well in a terminal and paste into the manual.
import type { Contender } from "./run.ts";
import type { Result, Summary } from "./summary.ts";

export function formatSummary(summary: Summary, contenders: readonly Contender[]): string {
  const heading = ["", ...summary.workloads.map(({ workload }) => workload)];
  const rowOf = (contender: Contender, cell: (result: Result) => string): string[] => [
    contender,
    ...summary.workloads.map(({ results }) => (results[contender] ? cell(results[contender]) : "failed")),
  ];
  const times = (key: "ms" | "firstCallMs"): string =>
    formatTable([heading, ...contenders.map((name) => rowOf(name, (result) => formatMs(result[key])))]);

  const sections = [`Median ms a call\n\n${times("ms")}`, `First call, ms\n\n${times("firstCallMs")}`];
  if (summary.geometricMean !== undefined) {
    const peers = contenders.filter((name) => name !== "weft");
    const ratios = formatTable([
      heading,
      ...peers.map((name) => rowOf(name, ({ ratio }) => formatRatio(ratio))),
      ["fastest peer", ...summary.workloads.map(({ ratio }) => formatRatio(ratio))],
    ]);
    sections.push(
      `Weft's speed, as a multiple of each peer's\n\n${ratios}`,
      `Geometric mean against the fastest peer: ${formatRatio(summary.geometricMean)}`,
    );
  }
  return sections.join("\n\n");
}

/** Three significant digits, without an exponent. */
export function formatMs(ms: number): string {
  return ms >= 100 ? ms.toFixed(0) : ms.toPrecision(3);
}

function formatRatio(ratio: number | undefined): string {
  return ratio === undefined ? "" : `${ratio.toFixed(2)}×`;
}

/** The first row is the heading. The first column is aligned left, and the rest right. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const rule = widths.map((width, column) => (column === 0 ? "-" : ":").padStart(width, "-"));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return [rows[0], rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(" | ")} |`).join("\n");
}
