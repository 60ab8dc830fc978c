// An artifact is a file or a folder, and is known by a digest of its content. A stamp, made of sizes and times,
// tells cheaply that the content cannot have changed.
import type { ArtifactValue, JsonValue } from "@weft/core/pipeline";
import { createHash } from "node:crypto";
import { lstat, open, readdir, readlink, stat } from "node:fs/promises";
import { join } from "node:path";
import { digestOf } from "../digest.ts";
import { isMissing } from "./files.ts";
import { IN_STORE, type Store } from "./store.ts";

/** An artifact that a task made. One that was imported or given as an argument has neither field. */
export type StoredArtifact = ArtifactValue & { readonly digest?: string; readonly stamp?: string };

interface Entry {
  readonly name: string;
  readonly kind: "file" | "folder" | "other";
  /** What, beside a file's bytes, is content: whether it may be run, or where a link points. */
  readonly detail: string;
  readonly stamp: string;
}

const CHUNK_BYTES = 2 ** 20;

export interface Reading {
  /** Makes the files outlast a power cut. */
  readonly flush?: boolean;
  /** Is given each file's bytes, in order. */
  readonly watch?: () => (chunk: Buffer) => void;
}

/** A path with nothing at it has a digest too, since a task may leave an output unwritten. */
export async function measure(
  path: string,
  reading: Reading = {},
): Promise<{ digest: string; stamp: string }> {
  const entries = await list(path);
  const parts = [];
  for (const { name, kind, detail } of entries) {
    parts.push([name, kind, detail, kind === "file" ? await hashFile(join(path, name), reading) : ""]);
  }
  return { digest: digestOf(JSON.stringify(parts)), stamp: stampOf(entries) };
}

/** Remembers digests for as long as their stamps hold. */
export class Digests {
  readonly #known = new Map<string, { stamp: string; digest: Promise<string> }>();

  /** What is at a path now. `hint` is what was there once. */
  async of(path: string, hint?: Pick<StoredArtifact, "digest" | "stamp">): Promise<string> {
    const stamp = stampOf(await list(path));
    if (hint?.digest !== undefined && hint.stamp === stamp) return hint.digest;
    let known = this.#known.get(path);
    if (known?.stamp !== stamp) known = { stamp, digest: measure(path).then(({ digest }) => digest) };
    this.#known.set(path, known);
    return known.digest;
  }
}

/** The artifacts in an artifact port's value, which is one, a list, or absent. */
export function artifactsIn(value: JsonValue | undefined): StoredArtifact[] {
  return [value ?? []].flat() as StoredArtifact[];
}

/** Values as users get them: an artifact of the store is `{ uri, metadata }`, and its URI is its path. */
export function withPaths<Value extends JsonValue>(value: Value, store: Store): Value {
  return JSON.parse(JSON.stringify(value), (_key, each: Partial<StoredArtifact> | null) =>
    typeof each?.uri === "string" && each.uri.startsWith(IN_STORE) && each.digest !== undefined
      ? { uri: store.pathOf(each.uri), metadata: each.metadata }
      : each,
  ) as Value;
}

function stampOf(entries: readonly Entry[]): string {
  return digestOf(JSON.stringify(entries)).slice(0, 24);
}

/** Links are followed, since a task that reads the artifact follows them. */
async function list(root: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  const visit = async (name: string, around: readonly string[]): Promise<void> => {
    const path = join(root, name);
    const found = await stat(path, { bigint: true }).catch((error: unknown) => {
      if (isMissing(error) || (error as NodeJS.ErrnoException).code === "ELOOP") return undefined;
      throw error;
    });
    const identity = `${found?.dev}:${found?.ino}`;
    if (found?.isFile()) {
      const detail = found.mode & 0o100n ? "executable" : "";
      entries.push({ name, kind: "file", detail, stamp: `${found.size} ${found.mtimeNs} ${found.ctimeNs}` });
    } else if (found?.isDirectory() && !around.includes(identity)) {
      entries.push({ name, kind: "folder", detail: "", stamp: "" });
      for (const child of (await readdir(path)).sort()) await visit(join(name, child), [...around, identity]);
    } else if (await lstat(path).catch(() => undefined)) {
      entries.push({ name, kind: "other", detail: await readlink(path).catch(() => ""), stamp: "" });
    }
  };
  await visit("", []);
  return entries;
}

async function hashFile(path: string, { flush, watch }: Reading): Promise<string> {
  const hash = createHash("sha256");
  const see = watch?.();
  const file = await open(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, (await file.stat()).size + 1));
    for (let size; (size = (await file.read(buffer)).bytesRead) > 0;) {
      hash.update(buffer.subarray(0, size));
      see?.(buffer.subarray(0, size));
    }
    // Some file systems refuse to flush a file that is open only for reading.
    if (flush) await file.sync().catch(() => undefined);
  } finally {
    await file.close();
  }
  return hash.digest("hex");
}
