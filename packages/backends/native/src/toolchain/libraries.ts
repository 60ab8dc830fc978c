// From C source to a loaded library, by way of the cache or else the compiler.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BackendError, messageOf } from "@weft/core";
import { type DiskCache, cacheKey, remove } from "@weft/core/internal/node";
import type { LibraryHandle } from "koffi";
import { type Source, wholeFile } from "../c/program.ts";
import type { Compiler } from "./compiler.ts";

/** Another compiler process pays for itself with this much C to work on. */
const CHARACTERS_PER_PROCESS = 12_000;
const MAX_PROCESSES = 16;

const LINK = `-shared -o library -lm${process.platform === "linux" ? " -pthread -ldl" : ""}`;

/**
 * Node cannot wait for several processes at once without returning to the event loop, but a shell can.
 * The compiler's command arrives as arguments, so that no text of the user's is parsed.
 */
const SCRIPT = `exec >log 2>&1
jobs= failed=
[ -e 1.c ] || exec "$@" 0.c ${LINK}
for file in *.c; do "$@" -c "$file" & jobs="$jobs $!"; done
for job in $jobs; do wait "$job" || failed=$?; done
[ -z "$failed" ] || exit "$failed"
exec "$@" *.o ${LINK}`;

export class Libraries {
  readonly #compiler: Compiler;
  readonly #cache: DiskCache;
  readonly #processes: number;
  readonly #open: (path: string) => LibraryHandle;
  #lastInBackground = Promise.resolve();

  constructor(compiler: Compiler, cache: DiskCache, cores: number, open: (path: string) => LibraryHandle) {
    this.#compiler = compiler;
    this.#cache = cache;
    this.#processes = Math.min(cores, MAX_PROCESSES);
    this.#open = open;
  }

  keyOf(source: Source): string {
    return cacheKey(this.#compiler.identity, wholeFile(source));
  }

  load(name: string, source: Source): LibraryHandle {
    const key = this.keyOf(source);
    const cached = this.find(key);
    if (cached) return cached;
    const folder = this.#workspace(name);
    try {
      const { status, signal, error } = spawnSync(...this.#prepare(name, folder, source));
      return this.#finish(name, key, folder, error?.message ?? signal ?? status);
    } finally {
      remove(folder);
    }
  }

  /** These take turns, so that asking for a hundred at once does not start a hundred compilers. */
  loadInBackground(name: string, source: Source): Promise<LibraryHandle> {
    const load = (): Promise<LibraryHandle> => this.#loadLater(name, source);
    const loading = this.#lastInBackground.then(load);
    this.#lastInBackground = loading.then(
      () => undefined,
      () => undefined,
    );
    return loading;
  }

  async #loadLater(name: string, source: Source): Promise<LibraryHandle> {
    const key = this.keyOf(source);
    const cached = this.find(key);
    if (cached) return cached;
    const folder = this.#workspace(name);
    try {
      const outcome = await new Promise<string | number | null>((resolve) => {
        spawn(...this.#prepare(name, folder, source))
          .on("error", (error) => resolve(error.message))
          .on("close", (status, signal) => resolve(signal ?? status));
      });
      return this.#finish(name, key, folder, outcome);
    } finally {
      remove(folder);
    }
  }

  find(key: string): LibraryHandle | undefined {
    const entry = this.#cache.find(key);
    try {
      return entry && this.#open(entry.path);
    } catch {
      // Another process has just evicted it, or what it links to has changed.
      return undefined;
    }
  }

  #workspace(name: string): string {
    try {
      return this.#cache.workspace();
    } catch (cause) {
      throw noRoom(name, cause);
    }
  }

  /** Writes the files, and gives what to spawn. */
  #prepare(name: string, folder: string, source: Source): [string, string[], object] {
    try {
      split(source, this.#processes).forEach((text, unit) => writeFileSync(join(folder, `${unit}.c`), text));
    } catch (cause) {
      throw noRoom(name, cause);
    }
    const options = { cwd: folder, stdio: "ignore", env: { ...process.env, TMPDIR: folder } };
    return ["/bin/sh", ["-c", SCRIPT, "sh", ...this.#compiler.command], options];
  }

  #finish(name: string, key: string, folder: string, outcome: string | number | null): LibraryHandle {
    const [path, log] = [join(folder, "library"), join(folder, "log")];
    if (outcome !== 0 || !existsSync(path)) {
      const said = existsSync(log) ? readFileSync(log, "utf8").trim().slice(0, 2000) : "";
      const ending = typeof outcome === "number" ? `exit status ${outcome}` : outcome;
      throw new BackendError(
        `The C compiler ${this.#compiler.command[0]} could not build ${name} (${ending})${said ? `:\n${said}` : "."}`,
        {
          fix: "Check that it can build a C program, or name another in WEFT_CC. WEFT_DEBUG=code shows the C.",
        },
      );
    }
    this.#cache.keep(key, readFileSync(path));
    try {
      // From the cache if possible: under one path, all threads of the process share one copy.
      return this.find(key) ?? this.#open(path);
    } catch (cause) {
      throw new BackendError(`The library that was built for ${name} cannot be loaded: ${messageOf(cause)}`, {
        fix: "If the cache is on a file system that is mounted noexec, set WEFT_CACHE_DIR to another folder.",
        cause,
      });
    }
  }
}

/** Deals the functions out over files of about equal length. */
function split(source: Source, processes: number): string[] {
  const { header, declarations, functions } = source;
  const length = functions.reduce((sum, text) => sum + text.length, 0);
  const count = Math.min(processes, functions.length, Math.floor(length / CHARACTERS_PER_PROCESS));
  if (count <= 1) return [wholeFile(source)];
  const files = Array.from({ length: count }, () => `${header}\n\n${declarations}\n`);
  for (const text of functions.toSorted((a, b) => b.length - a.length)) {
    const lengths = files.map((file) => file.length);
    files[lengths.indexOf(Math.min(...lengths))] += `\n${text}\n`;
  }
  return files;
}

function noRoom(name: string, cause: unknown): BackendError {
  return new BackendError(`There is nowhere to compile ${name}: ${messageOf(cause)}`, {
    fix: "Set WEFT_CACHE_DIR to a folder that can be written and has room.",
    cause,
  });
}
