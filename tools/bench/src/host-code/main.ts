// What the converter costs a program that stages nothing: the speed of numeric host code, and the start-up time.
"use no graph";
import { Argument, Command, Option } from "commander";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { browser, type Setting, SETTINGS } from "./players.ts";
import { race } from "./race.ts";
import { timeStarts } from "./start-up.ts";

const GROUPS = readdirSync(new URL("kernels/", import.meta.url)).map((name) => basename(name, ".ts"));
const ALL = Object.keys(SETTINGS);

const command = new Command("bench:host")
  .description(
    "Times plain JavaScript as written and converted, and prints the share of its speed that it keeps.",
  )
  .addArgument(new Argument("[groups...]", "the files of kernels to run").choices(GROUPS))
  .addOption(
    new Option("--in <settings...>", "under the loader, bundled for Node, or in Chromium")
      .choices(ALL)
      .default(ALL.filter((setting) => setting !== "page" || browser)),
  )
  .option("--rounds <count>", "how many fresh pairs of processes to take the median of", "1")
  .option("--tracing-often", "trace so often that the engine cannot compile the prologues away")
  .option("--control", "race each program against itself as written, to see what chance alone does")
  .parse();
const {
  in: settings,
  rounds,
  tracingOften,
  control,
} = command.opts<{ in: Setting[]; rounds: string; tracingOften?: true; control?: true }>();
if (!/^[1-9]\d*$/.test(rounds)) command.error(`--rounds is "${rounds}". Give a whole number of 1 or more.`);
if (settings.includes("page") && !browser) command.error("Chromium was not found. Name it in CHROME_BIN.");

function printRow(name: string, cells: readonly string[]): void {
  console.log(name.padEnd(18) + cells.map((cell) => cell.padStart(9)).join(""));
}

function median(shares: number[]): number {
  return shares.sort((a, b) => a - b)[(shares.length - 1) >> 1];
}

function geometricMean(shares: readonly number[]): number {
  return Math.exp(shares.reduce((sum, share) => sum + Math.log(share), 0) / shares.length);
}

function percent(share: number): string {
  return `${(100 * share).toFixed(0)}%`;
}

const TARGET = 0.9;
const columns = settings.map((): number[] => []);
const scratch = mkdtempSync(join(tmpdir(), "weft-host-code-"));
try {
  printRow("speed kept", settings);
  for (const group of command.args.length > 0 ? command.args : GROUPS) {
    const rows = new Map<string, number[][]>();
    for (let round = 0; round < Number(rounds); round++) {
      for (const [column, setting] of settings.entries()) {
        for await (const { kernel, kept } of race(
          setting,
          { file: `${group}.ts`, isConverted: !control, scratch },
          tracingOften ? 40 : 1,
        )) {
          const row = rows.get(kernel) ?? settings.map(() => []);
          rows.set(kernel, row);
          row[column].push(kept);
        }
      }
    }
    for (const [kernel, row] of rows) {
      const shares = row.map(median);
      shares.forEach((share, column) => columns[column].push(share));
      printRow(kernel, shares.map(percent));
    }
  }
  console.log();
  printRow("geometric mean", columns.map(geometricMean).map(percent));
  const reaching = (shares: number[]): string =>
    `${shares.filter((share) => share >= TARGET).length}/${shares.length}`;
  printRow(`${percent(TARGET)} or more`, columns.map(reaching));
  if (command.args.length === 0) {
    console.log("\nwarm start");
    for (const [name, seconds] of timeStarts(scratch)) printRow(name, [`${seconds.toFixed(3)} s`]);
  }
} finally {
  rmSync(scratch, { recursive: true });
}
