import {
  chmodSync,
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, beforeEach, expect, test } from "vitest";
import { readingFile, writeFileDurably } from "../src/internal.ts";

let folder: string;
beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), "weft-files-"))));
afterEach(() => rmSync(folder, { recursive: true }));

const chunks = (...texts: string[]) => texts.map((text) => Buffer.from(text));

test("a file is written in chunks, into a new folder, and read in pieces", async () => {
  const path = join(folder, "new folder", "é.bin");
  await writeFileDurably(pathToFileURL(path), chunks("abc", "", "def"));
  const readMiddle = (from: string | Uint8Array) =>
    readingFile(from, async ({ size, read }) => [size, Buffer.from((await read(2, 3)).buffer).toString()]);
  expect(await readMiddle(path)).toEqual([6, "cde"]);
  expect(await readMiddle(readFileSync(path))).toEqual([6, "cde"]);
});

test("a write that fails midway leaves the old file and nothing else, and does not hold up the next", async () => {
  const path = join(folder, "kept");
  writeFileSync(path, "old");
  function* failing() {
    yield Buffer.from("half");
    throw new Error("no more");
  }
  await expect(writeFileDurably(path, failing())).rejects.toThrow("no more");
  expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["kept"], "old"]);
  await Promise.allSettled([writeFileDurably(path, failing()), writeFileDurably(path, chunks("new"))]);
  expect(readFileSync(path, "utf8")).toBe("new");
});

test("a link stays a link, and a private file stays private", async () => {
  const [path, link] = [join(folder, "file"), join(folder, "link")];
  writeFileSync(path, "old");
  chmodSync(path, 0o600);
  symlinkSync(path, link);
  await writeFileDurably(link, chunks("new"));
  expect([lstatSync(link).isSymbolicLink(), readFileSync(path, "utf8")]).toEqual([true, "new"]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test("what the system refuses is a FileError with the path and the system's code", async () => {
  const missing = readingFile(join(folder, "missing"), async () => 0);
  await expect(missing).rejects.toMatchObject({ name: "FileError", code: "ENOENT" });
  await expect(missing).rejects.toThrow("missing: no such file or directory");
  await expect(readingFile(folder, async () => 0)).rejects.toThrow("not a regular file");
  await expect(writeFileDurably(folder, [])).rejects.toThrow("not a regular file");
  await expect(writeFileDurably(undefined as never, [])).rejects.toThrow("Expected the path of a file");
});
