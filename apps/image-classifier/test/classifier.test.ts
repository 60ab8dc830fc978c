import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import sharp from "sharp";
import { afterAll, beforeAll, expect, test } from "vitest";

const MAIN = fileURLToPath(new URL("../src/main.ts", import.meta.url));
const root = mkdtempSync(join(tmpdir(), "weft-classifier-"));
const [PHOTOS, CONFIG, OUT] = ["photos", "config.json", "model.safetensors"].map((name) => join(root, name));

const classify = (...args: string[]) =>
  spawnSync(
    process.execPath,
    ["--import", "@weft/autograph/register", MAIN, PHOTOS, "--config", CONFIG, ...args],
    { encoding: "utf8" },
  );

/** The classes have the same colours and brightness, so only their shapes tell them apart. */
const PATTERNS = {
  checks: (x: number, y: number) => Math.sin(x) * Math.sin(y),
  columns: (x: number) => Math.sin(x),
  rows: (_: number, y: number) => Math.sin(y),
};

beforeAll(async () => {
  for (const [name, pattern] of Object.entries(PATTERNS)) {
    mkdirSync(join(PHOTOS, name), { recursive: true });
    for (let index = 0; index < 30; index++) {
      const [width, height, period] = [32 + (index % 7), 32 + (index % 5), 1.3 + (index % 4) / 5];
      const level = (at: number) =>
        128 + 90 * Math.sign(pattern((at % width) / period + index, at / width / period - index));
      const pixels = Uint8Array.from({ length: width * height }, (_, at) => level(at));
      await sharp(pixels, { raw: { width, height, channels: 1 } }).toFile(
        join(PHOTOS, name, `${index}.${index % 2 ? "JPG" : "png"}`),
      );
    }
  }
  writeFileSync(join(PHOTOS, "rows", "broken.jpg"), "not found");
  const model = ["conv2d(3, 8, 3, init='he_init')", "relu", "global_avg_pool", "linear(8, {classes})"];
  const ops = {
    decode: "decode|resize_small(20)|value_range(-1, 1)",
    trainOps: "random_crop(16)|flip_lr",
    test_ops: "central_crop(16)",
  };
  writeFileSync(
    CONFIG,
    JSON.stringify({ ...ops, model, optimizer: "adamw(0.03, weight_decay=0.1)", epochs: 25, batchSize: 18 }),
  );
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

test("it learns, counts what it skips, and resumes to the same checkpoint", () => {
  const { status, stdout, stderr } = classify("--out", OUT, "--skip-invalid", "--json");
  expect(status, stderr).toBe(0);
  const { accuracy, ...rest } = JSON.parse(stdout);
  expect(rest).toEqual({ classes: ["checks", "columns", "rows"], skipped: 1, checkpoint: OUT });
  expect(accuracy).toBeGreaterThan(0.9);

  const halted = join(root, "halted.safetensors");
  expect(classify("--out", halted, "--skip-invalid", "--epochs", "3").status).toBe(0);
  expect(classify("--out", halted).stderr).toContain("is there already");
  expect(classify("--out", halted, "--skip-invalid", "--resume").status).toBe(0);
  expect(readFileSync(halted).equals(readFileSync(OUT))).toBe(true);
});

test.each([
  [[], /^error: .*broken\.jpg.*\n.*\n.*--skip-invalid/m],
  [["--skip-invalid", "--model", "flatten|linear(768, 2)"], /^error: The model gives \[18, 2\]/m],
])("%j is refused", (args, message) => {
  expect(classify("--out", join(root, "unsaved"), ...args)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(message),
  });
});
