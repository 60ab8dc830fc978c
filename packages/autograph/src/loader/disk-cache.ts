// Compiled modules on disk. The cache only ever saves time: whatever is wrong with it counts as a miss.
import { setting } from "@weft/core/internal/environment";
import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

/** An entry is this, the hash of its key and text, a newline and the text. */
const HEADER = "weft-module 1 ";
const MAX_BYTES = 128 * 2 ** 20;
const HOUR = 3_600_000;
const OWN_FILE = /^[0-9a-f]{64}(?:\.[0-9a-f-]{36}\.tmp)?$/;

export function digest(...parts: readonly (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex");
}

export function defaultCacheFolder(): string {
  const base = process.env["XDG_CACHE_HOME"];
  const root =
    setting("WEFT_CACHE_DIR") ?? join(base && isAbsolute(base) ? base : join(homedir(), ".cache"), "weft");
  return join(root, "modules");
}

export class DiskCache {
  readonly #folder: string;
  readonly #maxBytes: number;
  readonly #usable: boolean;
  /** How much more may be written before the folder is measured again. */
  #room = 0;

  constructor(folder: string, maxBytes = MAX_BYTES) {
    this.#folder = folder;
    this.#maxBytes = maxBytes;
    this.#usable = attempt(() => makePrivate(folder)) ?? false;
  }

  /** `key` is a digest. */
  read(key: string): string | undefined {
    if (!this.#usable) return undefined;
    return attempt(() => {
      const path = join(this.#folder, key);
      const entry = fs.readFileSync(path, "utf8");
      const text = entry.slice(entry.indexOf("\n") + 1);
      if (!entry.startsWith(`${HEADER}${digest(key, text)}\n`)) return undefined;
      // The time of change stands for the last use, so that eviction spares what is still read.
      const now = new Date();
      if (now.getTime() - fs.statSync(path).mtimeMs > HOUR) attempt(() => fs.utimesSync(path, now, now));
      return text;
    });
  }

  write(key: string, text: string): void {
    if (!this.#usable) return;
    const entry = Buffer.from(`${HEADER}${digest(key, text)}\n${text}`);
    const temporary = join(this.#folder, `${key}.${randomUUID()}.tmp`);
    attempt(() => {
      try {
        if (!makePrivate(this.#folder)) return;
        fs.writeFileSync(temporary, entry, { mode: 0o600, flag: "wx" });
        fs.renameSync(temporary, join(this.#folder, key));
      } finally {
        fs.rmSync(temporary, { force: true });
      }
      this.#room -= entry.length;
      if (this.#room < 0) this.#evict();
    });
  }

  /** Over the limit, drops the entries used longest ago until a quarter of it is free. */
  #evict(): void {
    const entries = fs
      .readdirSync(this.#folder)
      .filter((name) => OWN_FILE.test(name))
      .flatMap((name) => {
        const path = join(this.#folder, name);
        const stats = fs.statSync(path, { throwIfNoEntry: false });
        return stats ? [{ path, size: stats.size, used: stats.mtimeMs }] : [];
      });
    let total = entries.reduce((sum, { size }) => sum + size, 0);
    if (total > this.#maxBytes) {
      for (const { path, size } of entries.sort((a, b) => a.used - b.used)) {
        if (total <= this.#maxBytes * 0.75) break;
        fs.rmSync(path, { force: true });
        total -= size;
      }
    }
    this.#room = this.#maxBytes - total;
  }
}

/** Entries are run as code, so a folder that belongs to someone else, or that others could write, is not used. */
function makePrivate(folder: string): boolean {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!process.getuid) return true;
  const { uid, mode } = fs.statSync(folder);
  return uid === process.getuid() && (mode & 0o022) === 0;
}

function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
