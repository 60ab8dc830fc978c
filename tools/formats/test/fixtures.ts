import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { FIXTURES } from "../src/digests.ts";

export const fixture = (name) => join(FIXTURES, name);

export const jsonOf = (name) => JSON.parse(readFileSync(fixture(name), "utf8"));

/** For a test that writes to what it opens. */
export function copyOf(name) {
  const folder = mkdtempSync(join(tmpdir(), "weft-formats-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  cpSync(fixture(name), join(folder, name), { recursive: true });
  return join(folder, name);
}
