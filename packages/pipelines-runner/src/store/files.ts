// The store's small files. They are written and read synchronously, since a task's own work is in another process,
// and a trip to the thread pool for each call would cost more than the call.
import { FormatError, refuseNewer } from "@weft/core/internal/environment";
import { replaceFileSync } from "@weft/core/internal/node";
import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";

/** Of the store and of every JSON file in it. */
export const STORE_VERSION = 1;

export function writeRecord(path: string, record: object, options?: { durable: boolean }): void {
  replaceFileSync(path, JSON.stringify({ version: STORE_VERSION, ...record }), options);
}

/** Undefined if there is no such file. `needs` names the fields without which it is damaged. */
export function readRecord<Content>(
  path: string,
  needs: readonly (keyof Content & string)[],
): Content | undefined {
  const text = readIfThere(path)?.toString();
  if (text === undefined) return undefined;
  const { version, ...record } = parseObject(text) ?? {};
  refuseNewer(path, version, STORE_VERSION);
  if (
    version !== STORE_VERSION ||
    needs.some((field) => record[field] === undefined || record[field] === null)
  ) {
    throw new FormatError(`${path} is damaged, or is not Weft's.`, {
      fix: "Delete it, or use another store.",
      site: null,
    });
  }
  return record as Content;
}

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

export function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** What a growing file has from an offset on, up to a limit. One that is not there yet has nothing. */
export function readFrom(path: string, offset: number, limit = Infinity): Buffer {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size <= offset) return Buffer.alloc(0);
  const bytes = Buffer.alloc(Math.min(size - offset, limit));
  const file = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, offset));
  } finally {
    closeSync(file);
  }
}

export function isMissing(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === "ENOENT" || code === "ENOTDIR";
}
