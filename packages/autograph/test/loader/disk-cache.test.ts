import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { digest, DiskCache } from "../../src/loader/disk-cache.ts";

function freshFolder() {
  const root = fs.mkdtempSync(join(tmpdir(), "weft-cache-"));
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }));
  return join(root, "modules");
}

const [a, b] = [digest("a"), digest("b")];

test("an entry outlives its process, and leaves no temporary file", () => {
  const folder = freshFolder();
  new DiskCache(folder).write(a, "two\nlines é");
  expect([a, b].map((key) => new DiskCache(folder).read(key))).toEqual(["two\nlines é", undefined]);
  expect(fs.readdirSync(folder)).toEqual([a]);
});

test("a digest tells where its parts end", () => {
  expect(digest("ab", "c")).not.toBe(digest("a", "bc"));
});

test.each<[string, (entry: string, other: string) => string]>([
  ["empty", () => ""],
  ["cut short", (entry) => entry.slice(0, -1)],
  ["changed", (entry) => entry.replace("first", "worst")],
  ["of another version", (entry) => entry.replace(" 1 ", " 2 ")],
  ["another key's", (_, other) => other],
])("an entry that is %s is a miss, and is replaced", (_, damage) => {
  const folder = freshFolder();
  const cache = new DiskCache(folder);
  cache.write(a, "first");
  cache.write(b, "second");
  const [entry, other] = [a, b].map((key) => fs.readFileSync(join(folder, key), "utf8"));
  fs.writeFileSync(join(folder, a), damage(entry, other));
  expect(cache.read(a)).toBeUndefined();
  cache.write(a, "first");
  expect(cache.read(a)).toBe("first");
});

test("a folder that was deleted meanwhile is made again", () => {
  const folder = freshFolder();
  const cache = new DiskCache(folder);
  fs.rmSync(folder, { recursive: true });
  cache.write(a, "text");
  expect(cache.read(a)).toBe("text");
});

test.skipIf(process.platform === "win32")(
  "it is private, and distrusts a folder that others can write",
  () => {
    const folder = freshFolder();
    new DiskCache(folder).write(a, "text");
    expect([folder, join(folder, a)].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    fs.chmodSync(folder, 0o777);
    expect(new DiskCache(folder).read(a)).toBeUndefined();
  },
);

test("it stays within its limit, sparing what is read and what is not its own", () => {
  const folder = freshFolder();
  const cache = new DiskCache(folder, 10_000);
  fs.writeFileSync(join(folder, "notes.txt"), "");
  for (const key of [a, b]) {
    cache.write(key, "x".repeat(1000));
    fs.utimesSync(join(folder, key), 1, 1);
  }
  cache.read(a);
  for (let i = 0; i < 30; i++) {
    const key = digest(String(i));
    cache.write(key, "x".repeat(1000));
    fs.utimesSync(join(folder, key), 2 + i, 2 + i);
    const sizes = fs.readdirSync(folder).map((name) => fs.statSync(join(folder, name)).size);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(10_000);
  }
  expect(fs.readdirSync(folder)).toEqual(expect.arrayContaining([a, "notes.txt", digest("29")]));
  expect(cache.read(b)).toBeUndefined();
});
