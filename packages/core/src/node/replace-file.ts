// For small files that are written often. `writeFileDurably` is for the files that users name.
import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Leaves the old file or the new one, whenever the process dies. A durable one outlasts a power cut too. */
export function replaceFileSync(path: string, content: string | Uint8Array, { durable = true } = {}): void {
  const temporary = `${path}.${randomUUID().slice(0, 8)}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(temporary, "wx");
  try {
    writeFileSync(file, content);
    if (durable) fsyncSync(file);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}
