import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadDigits } from "@weft/mnist/digits";
import { loadCheckpoint } from "@weft/mxnet";
import sharp from "sharp";
import { afterAll, expect, test } from "vitest";

const MAIN = fileURLToPath(new URL("../src/main.ts", import.meta.url));
const WEFT = new URL("../../../packages/cli/bin/weft.js", import.meta.url);
const folder = mkdtempSync(join(tmpdir(), "weft-symbolic-"));
afterAll(() => rmSync(folder, { recursive: true }));

// The WebAssembly backend starts no compiler, which matters most in runs this short.
const start = (...args: string[]) =>
  spawnSync(process.execPath, [fileURLToPath(WEFT), "run", MAIN, ...args], {
    encoding: "utf8",
    cwd: folder,
    env: { ...process.env, WEFT_BACKEND: "cpu" },
  });
const filesOf = (name: string) => [join(folder, `${name}-symbol.json`), join(folder, `${name}-0000.params`)];

test("LeNet learns from a tenth of the digits, and then learns odd from even under a new head", async () => {
  const trained = start("--examples", "6000", "--epochs", "1", "--json", "--export", join(folder, "lenet"));
  expect(trained.status, trained.stderr).toBe(0);
  expect(JSON.parse(trained.stdout).accuracy).toBeGreaterThan(0.9);

  const { images, labels } = await loadDigits("t10k", 200);
  for (const [at, label] of labels.toArray().entries()) {
    const into = join(folder, "digits", label % 2 ? "odd" : "even");
    mkdirSync(into, { recursive: true });
    await sharp(images[at].dataSync(), { raw: { width: 28, height: 28, channels: 1 } }).toFile(
      join(into, `${at}.png`),
    );
  }
  const fineTune = (...flags: string[]) =>
    start(
      "fine-tune",
      ...filesOf("lenet"),
      join(folder, "digits"),
      "--mean",
      "0",
      "--std",
      "255",
      "--no-flip",
      "--json",
      ...flags,
    );
  const tuned = fineTune("--size", "28", "--freeze", "--lr", "0.03", "--export", join(folder, "parity"));
  expect(tuned.status, tuned.stderr).toBe(0);
  expect(JSON.parse(tuned.stdout).accuracy).toBeGreaterThan(0.85);
  expect(readFileSync(join(folder, "parity-synset.txt"), "utf8")).toBe("even\nodd\n");
  const [before, after] = await Promise.all(
    ["lenet", "parity"].map((name) => loadCheckpoint(...filesOf(name))),
  );
  expect(after.params.conv1_weight.toArray()).toEqual(before.params.conv1_weight.toArray());
  expect([after.params.head_weight.shape, after.params.fc2_weight]).toEqual([[2, 128], undefined]);

  expect(fineTune("--export", join(folder, "parity")).stderr).toMatch(/parity-symbol.json is there already/);
  expect(fineTune("--size", "64", "--export", join(folder, "other")).stderr).toMatch(/^error: In node "fc1"/);
});
