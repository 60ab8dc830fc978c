// Reading and writing the files that users keep. A write goes to a temporary name, reaches the disk, and is
// then renamed, so a crash at any moment leaves the old file or the new one. Node's modules are looked up on
// use, so this file loads in a browser too.
import type { FileHandle } from "node:fs/promises";
import { ArgumentError, FileError, messageOf } from "./errors.ts";
import { builtinModule, type FileSystem } from "./platform.ts";
import { type Site, userSite } from "./site.ts";

/** Bytes that are read piece by piece, so that a reader can check sizes before it allocates. */
export interface ByteSource {
  /** What to call it in a message. */
  readonly name: string;
  readonly size: number;
  /** A copy of some bytes, at the start of an `ArrayBuffer` of their own. They must lie inside `size`. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

/** Node reads and writes less than 2 GiB at a time. */
const PIECE_BYTES = 2 ** 30;

const FIXES: Readonly<Record<string, string>> = {
  ENOENT: "Check the path: a relative one starts at the working directory.",
  EISDIR: "Name a file, not a folder.",
  ENOTDIR: "A part of the path is a file, where a folder is needed.",
  EACCES: "Check the permissions of the file and of its folder.",
  ENOSPC: "Free some room on the disk.",
};

/** The latest write to each path, which the next one waits for. */
const latestWrites = new Map<string, Promise<unknown>>();

/**
 * Replaces a file, whole or not at all, and makes its folder if need be. It settles once the disk has it.
 * Writes to one path land in the order of their calls, whenever their chunks are ready.
 */
export async function writeFileDurably(
  path: string | URL,
  chunks: Iterable<Uint8Array> | Promise<Iterable<Uint8Array>>,
): Promise<void> {
  // A failure to make the chunks is thrown when their turn comes, and is not an unhandled one until then.
  Promise.resolve(chunks).catch(() => undefined);
  const site = userSite();
  const target = absolutePath(path);
  const write = async (): Promise<void> => replaceFile(target, await chunks);
  const written = (latestWrites.get(target) ?? Promise.resolve()).then(write, write);
  latestWrites.set(target, written);
  try {
    await written;
  } catch (cause) {
    throw refusal(`Cannot write ${String(path)}`, cause, site);
  } finally {
    if (latestWrites.get(target) === written) latestWrites.delete(target);
  }
}

/** Lends a file, or bytes that are in memory already, to a reader. */
export async function readingFile<Result>(
  from: string | URL | Uint8Array | ArrayBuffer,
  reader: (source: ByteSource) => Promise<Result>,
): Promise<Result> {
  if (from instanceof ArrayBuffer) return readingFile(new Uint8Array(from), reader);
  if (from instanceof Uint8Array) {
    const read = (offset: number, length: number): Promise<Uint8Array> =>
      Promise.resolve(new Uint8Array(from.subarray(offset, offset + length)));
    return reader({ name: "the given bytes", size: from.length, read });
  }
  const site = userSite();
  const path = absolutePath(from);
  const name = String(from);
  let file: FileHandle | undefined;
  try {
    // Asked before opening, because opening a pipe would wait for a writer.
    if (!(await node("node:fs/promises").stat(path)).isFile()) {
      throw new FileError(`Cannot read ${name}: it is not a regular file.`, { fix: FIXES.EISDIR, site });
    }
    const opened = (file = await node("node:fs/promises").open(path, "r"));
    const read = async (offset: number, length: number): Promise<Uint8Array> => {
      const bytes = new Uint8Array(length);
      for (let done = 0; done < length;) {
        const piece = Math.min(length - done, PIECE_BYTES);
        const { bytesRead } = await opened.read(bytes, done, piece, offset + done);
        if (bytesRead === 0) throw new FileError(`Cannot read ${name}: it shrank meanwhile.`, { site });
        done += bytesRead;
      }
      return bytes;
    };
    return await reader({ name, size: (await opened.stat()).size, read });
  } catch (cause) {
    throw refusal(`Cannot read ${name}`, cause, site);
  } finally {
    await file?.close();
  }
}

/** Lends Node's synchronous file system to a reader of one path, and words the system's refusals. */
export function readingPath<Result>(
  path: string | URL,
  reader: (fs: FileSystem, absolute: string) => Result,
): Result {
  try {
    return reader(node("node:fs"), absolutePath(path));
  } catch (cause) {
    throw refusal(`Cannot read ${String(path)}`, cause, userSite());
  }
}

async function replaceFile(path: string, chunks: Iterable<Uint8Array>): Promise<void> {
  const fs = node("node:fs/promises");
  const { basename, dirname, join } = node("node:path");
  // A link stays a link: what it points to is replaced.
  const target = await fs.realpath(path).catch(() => path);
  const old = await fs.stat(target).catch(() => undefined);
  if (old && !old.isFile()) {
    throw new FileError(`Cannot write ${path}: it is not a regular file.`, { fix: FIXES.EISDIR, site: null });
  }
  const folder = dirname(target);
  await fs.mkdir(folder, { recursive: true });
  const prefix = `.${basename(target).slice(0, 48)}.${node("node:os").hostname().slice(0, 32)}.`;
  await removeAbandoned(folder, prefix);
  const temporary = join(folder, `${prefix}${process.pid}-${crypto.randomUUID().slice(0, 8)}.tmp`);
  const file = await fs.open(temporary, "wx", old?.mode);
  try {
    try {
      await fs.writeFile(file, chunks);
      await file.sync();
    } finally {
      await file.close();
    }
    await fs.rename(temporary, target);
  } catch (error) {
    await fs.rm(temporary, { force: true });
    throw error;
  }
  await syncFolder(folder);
}

/** Removes the temporary files that killed writers on this host left behind. */
async function removeAbandoned(folder: string, prefix: string): Promise<void> {
  const fs = node("node:fs/promises");
  for (const name of await fs.readdir(folder).catch(() => [])) {
    const owner = name.startsWith(prefix) && /^(\d+)-[0-9a-f]{8}\.tmp$/.exec(name.slice(prefix.length));
    if (owner && !isRunning(Number(owner[1]))) {
      await fs.rm(node("node:path").join(folder, name)).catch(() => undefined);
    }
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** Makes a rename outlast a power cut. Windows and some network file systems cannot, which is no failure. */
async function syncFolder(path: string): Promise<void> {
  const folder = await node("node:fs/promises")
    .open(path, "r")
    .catch(() => undefined);
  await folder?.sync().catch(() => undefined);
  await folder?.close();
}

function absolutePath(path: string | URL): string {
  if (path instanceof URL && path.protocol === "file:") return node("node:url").fileURLToPath(path);
  if (typeof path === "string" && path !== "" && !path.includes("\0")) return node("node:path").resolve(path);
  const given = typeof path === "string" || path instanceof URL ? JSON.stringify(path) : typeof path;
  throw new ArgumentError(`Expected the path of a file, but got ${given}.`, {
    fix: "Pass a path or a file: URL.",
  });
}

/** Words a system call's failure. Any other error stays as it is. */
function refusal(action: string, cause: unknown, site: Site | undefined): unknown {
  if (!(cause instanceof Error && "syscall" in cause)) return cause;
  const reason = /^\w+: ([^,]+)/.exec(cause.message)?.[1] ?? messageOf(cause);
  return new FileError(`${action}: ${reason}.`, {
    fix: FIXES[(cause as NodeJS.ErrnoException).code ?? ""],
    site: site ?? null,
    cause,
  });
}

interface NodeModules {
  "node:fs": FileSystem;
  "node:fs/promises": typeof import("node:fs/promises");
  "node:os": typeof import("node:os");
  "node:path": typeof import("node:path");
  "node:url": typeof import("node:url");
}

function node<Name extends keyof NodeModules>(name: Name): NodeModules[Name] {
  if (!builtinModule) {
    throw new FileError("There is no file system here.", {
      fix: "Work with a Uint8Array instead of a path.",
    });
  }
  return builtinModule(name) as NodeModules[Name];
}
