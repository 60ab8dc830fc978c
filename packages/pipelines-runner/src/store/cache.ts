// The outputs that a cache key last led to. An entry is written after its artifacts are whole and in place.
import { FormatError } from "@weft/core/internal/environment";
import { join } from "node:path";
import type { Values } from "../interpreter/engine.ts";
import { readRecord, writeRecord } from "./files.ts";
import type { Store } from "./store.ts";

export interface CacheEntry {
  readonly outputs: Values;
  readonly createdAt: number;
  /** The task that made it. */
  readonly run: string;
  readonly path: string;
}

export function readEntry(store: Store, key: string): CacheEntry | undefined {
  try {
    return readRecord<CacheEntry>(fileOf(store, key), ["outputs", "createdAt"]);
  } catch (error) {
    // A damaged entry is a miss, and the task's result then replaces it.
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}

export function writeEntry(store: Store, key: string, entry: CacheEntry): void {
  writeRecord(fileOf(store, key), entry, { durable: false });
}

function fileOf(store: Store, key: string): string {
  return join(store.folder, "cache", key.slice(0, 2), `${key}.json`);
}
