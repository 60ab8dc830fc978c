import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../nn/files.ts";

const PROGRAM = fileURLToPath(new URL("memory-program.ts", import.meta.url));
const WORD = "x".repeat(4096);

const FILES = {
  csv: (rows: number) => `id,text\n${`1,${WORD}\n`.repeat(rows)}`,
  jsonl: (rows: number) => gzipSync(`{"text": "${WORD}"}\n`.repeat(rows), { level: 1 }),
  idx: (rows: number) => {
    const header = Buffer.from([0, 0, 8, 2, 0, 0, rows >> 8, rows & 255, 0, 0, 16, 0]);
    return gzipSync(Buffer.concat([header, Buffer.alloc(rows * 4096)]), { level: 1 });
  },
};

test.each(Object.entries(FILES))("memory stays flat on ten times the %s", async (kind, contents) => {
  const megabytes = async (rows: number) => {
    const path = join(temporaryFolder(), "data");
    writeFileSync(path, contents(rows));
    const args = ["--expose-gc", "--import", "@weft/autograph/register", PROGRAM, kind, path];
    const { count, most } = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
    expect(count).toBe(rows);
    return most;
  };
  // The larger file holds 35 MB more.
  expect((await megabytes(10_000)) - (await megabytes(1000))).toBeLessThan(12);
});
