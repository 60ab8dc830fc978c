// `weft inspect`.
import { writeFileDurably } from "@weft/core/internal";
import { readGraphFile } from "@weft/graph/internal";
import { basename } from "node:path";
import { Refusal } from "../refusal.ts";
import { kindOf, parseShapes, refuseForGraph } from "./files.ts";
import { summarizeGraph } from "./graph-summary.ts";
import { type Summary, summaryPage, summaryText } from "./summary.ts";
import { summarizeSymbol } from "./symbol-summary.ts";

export interface InspectOptions {
  readonly shape?: readonly string[];
  readonly params?: string;
  /** The page's path, or true for one named after the file. */
  readonly html?: string | true;
  readonly json?: boolean;
}

export async function inspect(file: string, options: InspectOptions): Promise<void> {
  const page = options.html === true ? `${basename(file).replace(/\.\w+$/, "")}.html` : options.html;
  if (page !== undefined && !/\.html?$/i.test(page)) {
    throw new Refusal(`--html would write a page over ${page}.\nGive it a name that ends in .html.`);
  }
  const summary = await summarize(file, options);
  console.log(options.json ? JSON.stringify(summary, undefined, 2) : summaryText(summary));
  if (page === undefined) return;
  const { graphPage } = await import("../drawing/index.ts");
  await writeFileDurably(page, [new TextEncoder().encode(graphPage(summaryPage(summary)))]);
  console.error(`Wrote ${page}`);
}

async function summarize(file: string, { shape = [], params }: InspectOptions): Promise<Summary> {
  const shapes = parseShapes(shape);
  if ((await kindOf(file)) === "graph") {
    refuseForGraph(file, { "--shape": shape.length > 0, "--params": params !== undefined });
    return summarizeGraph(basename(file), await readGraphFile(file));
  }
  // An operator with no shape rule of its own is traced, which takes a backend.
  await import("@weft/sdk");
  const { loadParams, loadSymbol } = await import("@weft/mxnet");
  const symbol = await loadSymbol(file);
  const weights = params === undefined ? undefined : Object.entries(await loadParams(params));
  const stored = weights && Object.fromEntries(weights.map(([name, weight]) => [name, weight.shape]));
  return summarizeSymbol(basename(file), symbol, shapes, stored);
}
