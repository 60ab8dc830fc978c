// The folder that holds runs, artifacts and the cache. Any number of processes may use it at once, also from
// several machines: no file has two writers, and each appears whole.
//
//   store.json            its version
//   runs/ID/              see run-folder.ts
//   artifacts/ATTEMPT/    the outputs of one attempt that succeeded
//   cache/AB/KEY.json     the outputs for a cache key
import { ArgumentError, messageOf, setting } from "@weft/core/internal/environment";
import { PipelineError } from "@weft/core/pipeline";
import { accessSync, constants, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { readRecord, writeRecord } from "./files.ts";
import { RunFolder } from "./run-folder.ts";

/** Begins the URI of an artifact in the store, so that machines need not mount it at the same path. */
export const IN_STORE = "store:";

export class Store {
  readonly folder: string;

  /** Reading a store that is not there finds no runs. */
  constructor(folder: string = setting("WEFT_STORE") ?? join(".weft", "pipelines")) {
    if (typeof folder !== "string" || folder === "") {
      throw new ArgumentError("The store must be the path of a folder.", { site: null });
    }
    this.folder = resolve(folder);
    if (existsSync(this.folder) && !statSync(this.folder).isDirectory()) {
      throw new PipelineError(`Cannot use ${this.folder} as the store: it is a file.`, {
        fix: "Name a folder that you can write to.",
        site: null,
      });
    }
    readRecord<{ format: string }>(join(this.folder, "store.json"), ["format"]);
  }

  /** Makes the folder, if need be. */
  create(): this {
    try {
      const isNew = mkdirSync(this.folder, { recursive: true }) !== undefined;
      if (isNew) writeFileSync(join(this.folder, ".gitignore"), "*\n");
      accessSync(this.folder, constants.W_OK);
      const marker = join(this.folder, "store.json");
      if (!existsSync(marker)) writeRecord(marker, { format: "weft-pipeline-store" });
      return this;
    } catch (cause) {
      throw new PipelineError(`Cannot use ${this.folder} as the store: ${messageOf(cause)}.`, {
        fix: "Name a folder that you can write to.",
        site: null,
        cause,
      });
    }
  }

  /** Oldest first. */
  runIds(): string[] {
    const runs = join(this.folder, "runs");
    const names = existsSync(runs) ? readdirSync(runs) : [];
    return names.filter((id) => existsSync(join(runs, id, "run.json"))).sort();
  }

  run(id: string): RunFolder {
    return new RunFolder(join(this.folder, "runs", id), id);
  }

  /** The run whose id is, starts with or ends with the text. "last" is the newest. */
  findRun(text: string): RunFolder {
    const ids = this.runIds();
    const near = ids.filter((id) => text !== "" && (id.startsWith(text) || id.endsWith(text)));
    const found = text === "last" ? ids.slice(-1) : ids.includes(text) ? [text] : near;
    if (found.length === 1) return this.run(found[0]);
    const problem =
      found.length > 1
        ? `${found.length} runs match "${text}"`
        : `There is no run${text === "last" ? "" : ` "${text}"`}`;
    throw new ArgumentError(`${problem} in ${this.folder}.`, {
      fix: "`weft pipeline runs` lists them, and --store names another folder.",
      site: null,
    });
  }

  /** Where an artifact is on this machine. A URI such as gs://… is nowhere. */
  pathOf(uri: string): string | undefined {
    if (uri.startsWith(IN_STORE)) return join(this.folder, uri.slice(IN_STORE.length));
    return isRemote(uri) ? undefined : uri;
  }
}

export function isRemote(uri: string): boolean {
  return /^[a-z][a-z0-9+.-]+:\/\//i.test(uri);
}
