// What earlier runs found: which tests pass unconverted, which never changes, and which failed converted.
"use no graph";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** How a test fares as written. One that passes "in a function" passes on its own too. */
export type Baseline = "not strict" | "fails" | "passes" | "passes in a function";

export interface RunRecord {
  readonly version: string;
  readonly baseline: Record<string, Baseline | undefined>;
  /** The message of each failure, by body and test. */
  readonly failures: Record<string, Record<string, string | undefined> | undefined>;
}

export function readRecord(file: string, checkout: string): RunRecord {
  const version = `1 ${process.version} ${checkout}`;
  try {
    const record = JSON.parse(readFileSync(file, "utf8")) as RunRecord;
    if (record.version === version) return record;
  } catch {
    // A missing or damaged record only costs the time to make another.
  }
  return { version, baseline: {}, failures: {} };
}

export function writeRecord(file: string, record: RunRecord): void {
  mkdirSync(dirname(file), { recursive: true });
  const temporary = `${file}.${process.pid}.tmp`;
  writeFileSync(temporary, JSON.stringify(record));
  renameSync(temporary, file);
}
