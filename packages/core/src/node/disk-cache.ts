// The disk cache of what a compiler made. An entry is a file and its checksum, each renamed into place, and
// it counts only while the two agree. So one that is torn, damaged or half replaced is simply made again.
import { createHash } from "node:crypto";
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { countSetting, setting } from "../settings.ts";

const FORMAT = "weft-cache-1";
const DEFAULT_MEGABYTES = 256;
/** A workspace this old was left by a process that was killed. */
const ABANDONED_MILLISECONDS = 6 * 3600 * 1000;
const WORKSPACE = "build-";
const ENTRY = /^([0-9a-f]{40})\.(bin|sum)$/;

/** The name of the entry that is made from these. */
export function cacheKey(...parts: readonly (string | Uint8Array)[]): string {
  const hash = createHash("sha256").update(FORMAT);
  for (const part of parts) hash.update(`\0${part.length}\0`).update(part);
  return hash.digest("hex").slice(0, 40);
}

/** Where the cache is, whether or not it exists. */
export function cacheFolder(): string {
  const base = process.env.XDG_CACHE_HOME;
  return resolve(
    setting("WEFT_CACHE_DIR") ?? join(base && isAbsolute(base) ? base : join(homedir(), ".cache"), "weft"),
  );
}

export class DiskCache {
  /** Unset if there is none that this user has to itself. */
  readonly folder: string | undefined;
  readonly #warn: (cause: unknown) => void;
  readonly #limit = (countSetting("WEFT_CACHE_MB", 2 ** 20) ?? DEFAULT_MEGABYTES) * 2 ** 20;
  #bytesUntilTrim = 0;

  /** Each `part` has a folder and a size limit of its own. `warn` hears why something could not be kept. */
  constructor(part: "modules" | "native", warn: (cause: unknown) => void = () => undefined) {
    this.#warn = warn;
    try {
      this.folder = madePrivate(join(cacheFolder(), part));
    } catch (cause) {
      this.#warn(cause);
    }
  }

  /** The path and content of an entry, if it is there and sound. */
  find(key: string): { path: string; content: Buffer } | undefined {
    if (this.folder === undefined) return undefined;
    const [path, sum] = [join(this.folder, `${key}.bin`), join(this.folder, `${key}.sum`)];
    try {
      const isOwn = [path, sum].map((file) => statSync(file)).every((it) => it.isFile() && isMine(it.uid));
      if (!isOwn) return undefined;
      const content = readFileSync(path);
      if (readFileSync(sum, "utf8") !== cacheKey(key, content)) return undefined;
      attempt(() => utimesSync(path, new Date(), new Date()));
      return { path, content };
    } catch {
      return undefined;
    }
  }

  /** Keeps an entry if it can. A cache that cannot be written costs only time. */
  keep(key: string, content: Uint8Array): void {
    const { folder } = this;
    if (folder === undefined) return;
    let workspace: string | undefined;
    try {
      workspace = workspaceIn(folder);
      for (const [name, data] of [
        [`${key}.bin`, content],
        [`${key}.sum`, cacheKey(key, content)],
      ] as const) {
        writeFileSync(join(workspace, name), data, { mode: 0o600 });
        const stray = statSync(join(folder, name), { throwIfNoEntry: false });
        if (stray?.isDirectory()) remove(join(folder, name));
        renameSync(join(workspace, name), join(folder, name));
      }
      this.#bytesUntilTrim -= content.length;
      if (this.#bytesUntilTrim <= 0) this.#trim(folder);
    } catch (cause) {
      this.#warn(cause);
    } finally {
      if (workspace !== undefined) remove(workspace);
    }
  }

  /** A new private folder to build in, which the caller removes. */
  workspace(): string {
    try {
      if (this.folder !== undefined) return workspaceIn(this.folder);
    } catch (cause) {
      this.#warn(cause);
    }
    return mkdtempSync(join(tmpdir(), `weft-${WORKSPACE}`));
  }

  /** Removes the entries that were used longest ago, and leaves room for what comes before the next trim. */
  #trim(folder: string): void {
    const entries = new Map<string, { bytes: number; used: number }>();
    for (const name of readdirSync(folder)) {
      const stats = statSync(join(folder, name), { throwIfNoEntry: false });
      const key = ENTRY.exec(name)?.[1];
      if (stats && key) {
        const { bytes = 0, used = 0 } = entries.get(key) ?? {};
        entries.set(key, { bytes: bytes + stats.size, used: Math.max(used, stats.mtimeMs) });
      } else if (stats && name.startsWith(WORKSPACE) && Date.now() - stats.mtimeMs > ABANDONED_MILLISECONDS) {
        remove(join(folder, name));
      }
    }
    this.#bytesUntilTrim = this.#limit / 8;
    let room = this.#limit - this.#bytesUntilTrim;
    for (const [key, { bytes }] of [...entries].sort(([, a], [, b]) => b.used - a.used)) {
      room -= bytes;
      if (room < 0) for (const kind of ["sum", "bin"]) remove(join(folder, `${key}.${kind}`));
    }
  }
}

/** Removes a file or a folder, if it can. */
export function remove(path: string): void {
  attempt(() => rmSync(path, { recursive: true, force: true }));
}

/** For housekeeping, which another process may be doing too. */
function attempt(action: () => void): void {
  try {
    action();
  } catch {
    // Nothing depends on it.
  }
}

/** Windows has no owners to compare. */
function isMine(owner: number): boolean {
  return owner === (process.geteuid?.() ?? owner);
}

/** The cache's folder may have been deleted since it was last seen. */
function workspaceIn(folder: string): string {
  return mkdtempSync(join(madePrivate(folder), WORKSPACE));
}

function madePrivate(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = statSync(folder);
  // Whoever can write here can run code in this process.
  if (!isMine(uid)) throw new Error(`${folder} belongs to another user.`);
  if ((mode & 0o022) !== 0) chmodSync(folder, 0o700);
  return folder;
}
