// One run's files.
//
//   run.json        what to run: the spec, the arguments and the settings
//   owners/N.json   the process that started or resumed it for the Nth time
//   events/         the journal
//   logs/           one file for each task that printed anything
//   work/ATTEMPT/   outputs while they are written; they move to artifacts/ once they are whole
//   workspace/      a folder that its tasks share
//   result.json     how it ended
import { FormatError } from "@weft/core/internal/environment";
import { isPipelineSpec, PipelineError, type PipelineSpec } from "@weft/core/internal/pipeline";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { digestOf } from "../digest.ts";
import type { Conclusion, Limits, Values } from "../interpreter/engine.ts";
import type { Plan } from "../interpreter/interpret.ts";
import type { ModuleAddress } from "../processes/protocol.ts";
import { parseObject, readIfThere, readRecord, STORE_VERSION, writeRecord } from "./files.ts";
import { Journal } from "./journal.ts";

export interface RunRecord {
  readonly engine: string;
  readonly startedAt: number;
  readonly spec: PipelineSpec;
  /** As the user gave them, and as the pipeline's schemas completed them. */
  readonly givenArguments: Values;
  readonly arguments: Values;
  readonly limits: Limits;
  readonly readsCache: boolean;
  /** Where the functions are, a digest of that file and its imports, and one of each function, by its id. */
  readonly module?: ModuleAddress & {
    readonly digest: string;
    readonly functions: Readonly<Record<string, string>>;
  };
  /** A folder whose programs container commands find first. */
  readonly bundle?: string;
}

export type RunEnding = Conclusion & { readonly endedAt: number };

interface Owner {
  readonly host: string;
  readonly pid: number;
  /** Tells the process from a later one with the same id, where the system says when it started. */
  readonly birth?: string;
}

export class RunFolder {
  readonly folder: string;
  readonly id: string;

  constructor(folder: string, id: string) {
    this.folder = folder;
    this.id = id;
  }

  get workspace(): string {
    return join(this.folder, "workspace");
  }

  journal(): Journal {
    return new Journal(join(this.folder, "events"));
  }

  logFile(taskPath: string): string {
    const readable = taskPath.replace(/[^\w-]+/g, "_").slice(-60);
    return join(this.folder, "logs", `${readable}.${digestOf(taskPath).slice(0, 12)}.log`);
  }

  /** A command's standard output alone, where its log has standard error too. */
  stdoutFile(taskPath: string): string {
    return this.logFile(taskPath).replace(/log$/, "out");
  }

  read(): RunRecord {
    const record = readRecord<RunRecord>(join(this.folder, "run.json"), [
      "spec",
      "arguments",
      "limits",
      "startedAt",
    ]);
    if (record && isPipelineSpec(record.spec, `The spec of the run in ${this.folder}`)) return record;
    throw new FormatError(`There is no run in ${this.folder}.`, {
      fix: "Give the run and every worker the same shared folder as --store.",
      site: null,
    });
  }

  readEnding(): RunEnding | undefined {
    return readRecord<RunEnding>(join(this.folder, "result.json"), ["status", "outputs", "tasks", "skipped"]);
  }

  /** Starts the run, or starts it again. No other live process may have it. */
  begin(record: RunRecord): void {
    const owners = join(this.folder, "owners");
    mkdirSync(owners, { recursive: true });
    const turn = readdirSync(owners).length;
    const owner: Owner = { host: hostname(), pid: process.pid, birth: birthOf(process.pid) };
    const taken = new PipelineError(`The run ${this.id} is still going.`, {
      fix: "Wait for it, or stop it with Ctrl-C.",
      site: null,
    });
    if (!existsSync(join(this.folder, "result.json")) && this.ownerState() === "alive") throw taken;
    try {
      writeFileSync(join(owners, `${turn}.json`), JSON.stringify({ version: STORE_VERSION, ...owner }), {
        flag: "wx",
      });
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code === "EEXIST" ? taken : error;
    }
    rmSync(join(this.folder, "result.json"), { force: true });
    mkdirSync(this.workspace, { recursive: true });
    writeRecord(join(this.folder, "run.json"), record);
  }

  end(conclusion: Conclusion): void {
    writeRecord(join(this.folder, "result.json"), { ...conclusion, endedAt: Date.now() });
    try {
      rmSync(join(this.folder, "work"), { recursive: true, force: true });
    } catch {
      // A process that outlived its worker may still be writing there.
    }
  }

  /** Of the last process to begin the run. One on another machine cannot be asked. */
  ownerState(): "alive" | "gone" | "unknown" {
    const owners = join(this.folder, "owners");
    const last = join(owners, `${(existsSync(owners) ? readdirSync(owners).length : 0) - 1}.json`);
    const owner = parseObject(readIfThere(last)?.toString() ?? "") as Owner | undefined;
    if (!owner) return "gone";
    if (owner.host !== hostname()) return "unknown";
    if (owner.birth !== undefined) return birthOf(owner.pid) === owner.birth ? "alive" : "gone";
    try {
      process.kill(owner.pid, 0);
      return "alive";
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "EPERM" ? "alive" : "gone";
    }
  }
}

export function planOf(run: RunFolder, record: RunRecord): Plan {
  const startedAt = new Date(record.startedAt).toISOString();
  const facts = { id: run.id, pipeline: record.spec.name, startedAt, workspace: run.workspace };
  return { spec: record.spec, arguments: record.arguments, limits: record.limits, facts };
}

function birthOf(pid: number): string | undefined {
  // The fields after the program's name, which may hold spaces.
  const fields = readIfThere(`/proc/${pid}/stat`)?.toString().split(") ").at(-1)?.split(" ");
  return fields?.[0] === "Z" ? undefined : fields?.[19];
}
