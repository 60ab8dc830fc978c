// `weft pipeline runs`, `logs` and `report`: the commands that read a store.
import { ArgumentError } from "@weft/core/internal/environment";
import { listRuns, readRun, type RunHistory, type TaskHistory } from "@weft/pipelines-runner";
import { readFrom, Store } from "@weft/pipelines-runner/internal";
import { setTimeout } from "node:timers/promises";
import { formatTable } from "../table.ts";
import { printableLines } from "../printable.ts";
import { elapsed, lineOf, shortened, tally, timeOf } from "./text.ts";

interface StoreFlags {
  readonly store?: string;
}

export type RunsFlags = StoreFlags & { readonly limit?: number; readonly json?: boolean };
export type LogsFlags = StoreFlags & { readonly follow?: boolean; readonly stdout?: boolean };
export type ReportFlags = StoreFlags & { readonly html?: string };

const POLL_MS = 300;
const CHUNK_BYTES = 2 ** 20;

export function runs(
  id: string | undefined,
  { store, json, limit = json ? undefined : 20 }: RunsFlags,
): void {
  if (id !== undefined) {
    const run = readRun(id, { store });
    return console.log(json ? JSON.stringify(run) : printableLines(describe(run)));
  }
  const found = listRuns({ store, limit });
  if (json) return console.log(JSON.stringify(found));
  if (found.length === 0) return console.log(`There are no runs in ${new Store(store).folder}.`);
  const rows = [
    ["RUN", "PIPELINE", "STATUS", "ENGINE", "STARTED", "TIME", "ARGUMENTS"],
    ...found.map((run) => [
      ...[
        run.id,
        run.pipeline,
        run.status,
        run.engine,
        run.startedAt ? timeOf(run.startedAt) : "",
        elapsed(run),
      ],
      shortened(
        Object.entries(run.arguments)
          .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
          .join(" "),
        60,
      ),
    ]),
  ];
  console.log(formatTable(rows));
}

function describe(run: RunHistory): string {
  return [
    `Run ${run.id} of ${run.pipeline}: ${run.status} (${tally(run.tasks)})`,
    `Started ${timeOf(run.startedAt)} on the ${run.engine} engine  ${elapsed(run)}`,
    ...run.tasks.map(lineOf),
    ...run.skipped.map(({ path, reason }) => `skipped    ${path}  ${reason}`),
    ...run.warnings.map((warning) => `Warning: ${warning}`),
    run.error ?? `Outputs: ${JSON.stringify(run.outputs, null, 2)}`,
  ].join("\n");
}

/** One task's log is printed as it is. Where there may be several, each has a heading. */
export async function logs(
  id: string,
  name: string | undefined,
  { store, follow, stdout }: LogsFlags,
): Promise<void> {
  // The reader has had enough, as `head` soon has.
  process.stdout.on("error", () => process.exit());
  const write = (bytes: string | Buffer): Promise<unknown> =>
    new Promise((done) => process.stdout.write(bytes, done));
  const offsets = new Map<string, number>();
  let shown: { path: string; endsLine: boolean } | undefined;
  for (let run = readRun(id, { store }); ; run = readRun(run.id, { store })) {
    const tasks = select(run.tasks, name);
    for (const { path, logFile, stdoutFile } of tasks) {
      for (
        let bytes;
        (bytes = readFrom(stdout ? stdoutFile : logFile, offsets.get(path) ?? 0, CHUNK_BYTES)).length > 0;
      ) {
        const isAlone = name !== undefined && tasks.length === 1;
        if (!isAlone && shown?.path !== path)
          await write(`${shown?.endsLine === false ? "\n" : ""}==> ${printableLines(path)} <==\n`);
        await write(bytes);
        shown = { path, endsLine: bytes.at(-1) === 0x0a };
        offsets.set(path, (offsets.get(path) ?? 0) + bytes.length);
      }
    }
    if (!follow || run.status !== "running") {
      if (name !== undefined && tasks.length === 0) {
        const fix = `\`weft pipeline runs ${run.id}\` lists its tasks.`;
        throw new ArgumentError(`The run ${run.id} has no task "${name}".`, { fix, site: null });
      }
      if (!shown) console.error(`Nothing was printed (${tally(tasks)}).`);
      return;
    }
    await setTimeout(POLL_MS);
  }
}

/** The task at that path, or else those of that name or inside a loop or graph of that path. */
function select(tasks: readonly TaskHistory[], name: string | undefined): readonly TaskHistory[] {
  if (name === undefined) return tasks;
  const exact = tasks.filter(({ path }) => path === name);
  if (exact.length > 0) return exact;
  return tasks.filter(
    (task) => task.name === name || task.path.startsWith(`${name}/`) || task.path.startsWith(`${name}[`),
  );
}

export async function report(id: string, { store, html }: ReportFlags): Promise<void> {
  const run = readRun(id, { store });
  const [{ reportPage }, { writeFileDurably }] = await Promise.all([
    import("./report.ts"),
    import("@weft/core/internal"),
  ]);
  const file = html ?? `${run.id}.html`;
  await writeFileDurably(file, [Buffer.from(reportPage(run))]);
  console.error(`Wrote ${file}`);
}
