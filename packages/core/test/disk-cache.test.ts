import {
  chmodSync,
  chownSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { cacheKey, DiskCache } from "../src/node/index.ts";

/** The folder that the part "native" will have. */
function freshFolder() {
  const root = mkdtempSync(join(tmpdir(), "weft-cache-"));
  vi.stubEnv("WEFT_CACHE_DIR", root);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true, force: true });
  });
  return join(root, "native");
}

const [a, b] = [cacheKey("a"), cacheKey("b")];
const textOf = (cache: DiskCache, key: string) => cache.find(key)?.content.toString();

test("an entry outlives its process, in its own part, and leaves no temporary file", () => {
  const folder = freshFolder();
  new DiskCache("native").keep(a, Buffer.from("two\nlines é"));
  expect([a, b].map((key) => textOf(new DiskCache("native"), key))).toEqual(["two\nlines é", undefined]);
  expect(textOf(new DiskCache("modules"), a)).toBeUndefined();
  expect(readdirSync(folder).sort()).toEqual([`${a}.bin`, `${a}.sum`]);
});

test("a key tells where its parts end", () => {
  expect(cacheKey("ab", "c")).not.toBe(cacheKey("a", "bc"));
});

test.each<[string, (entry: string, other: string) => void]>([
  ["cut short", (entry) => truncateSync(`${entry}.bin`, 3)],
  ["changed", (entry) => writeFileSync(`${entry}.bin`, "worst")],
  ["without its checksum", (entry) => rmSync(`${entry}.sum`)],
  [
    "another key's",
    (entry, other) => [".bin", ".sum"].forEach((kind) => copyFileSync(other + kind, entry + kind)),
  ],
  ["gone with its folder", (entry) => rmSync(join(entry, ".."), { recursive: true })],
])("an entry that is %s is a miss, and is replaced", (_, damage) => {
  const folder = freshFolder();
  const cache = new DiskCache("native");
  cache.keep(a, Buffer.from("first"));
  cache.keep(b, Buffer.from("second"));
  damage(join(folder, a), join(folder, b));
  expect(cache.find(a)).toBeUndefined();
  cache.keep(a, Buffer.from("first"));
  expect(textOf(cache, a)).toBe("first");
});

test("the folder is kept private", () => {
  const folder = freshFolder();
  mkdirSync(folder);
  chmodSync(folder, 0o777);
  const cache = new DiskCache("native");
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  // Only the superuser can hand a file to someone else.
  if (process.geteuid?.() !== 0) return;
  const key = cacheKey("entry");
  cache.keep(key, Uint8Array.of(1));
  expect(cache.find(key)).toBeDefined();
  chownSync(join(folder, `${key}.bin`), 12345, 12345);
  expect(cache.find(key)).toBeUndefined();
  chownSync(folder, 12345, 12345);
  expect(new DiskCache("native").folder).toBeUndefined();
});

test("the cache stays within its limit, and keeps what is in use", () => {
  const folder = freshFolder();
  vi.stubEnv("WEFT_CACHE_MB", "1");
  const cache = new DiskCache("native");
  writeFileSync(join(folder, "notes.txt"), "");
  mkdirSync(join(folder, "build-killed"));
  utimesSync(join(folder, "build-killed"), 1, 1);
  for (let i = 0; i < 60; i++) {
    const key = cacheKey(String(i));
    cache.keep(key, new Uint8Array(50_000));
    for (const kind of ["bin", "sum"]) utimesSync(join(folder, `${key}.${kind}`), i, i);
    expect(cache.find(cacheKey("0"))).toBeDefined();
    const bytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
    expect(bytes).toBeLessThanOrEqual(2 ** 20);
  }
  expect([1, 59].map((i) => cache.find(cacheKey(String(i))) !== undefined)).toEqual([false, true]);
  expect(readdirSync(folder)).not.toContain("build-killed");
  expect(readdirSync(folder)).toContain("notes.txt");
});
