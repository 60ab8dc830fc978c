import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

test("the data benchmark measures Weft, and fails beside a peer whose pixels differ", () => {
  const home = mkdtempSync(join(tmpdir(), "weft-peers-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const samples = new Array(Math.ceil((2 * 224 * 224 * 3) / 4999)).fill(0);
  const black = JSON.stringify({ seconds: [1], peakMegabytes: 1, labels: [0, 1], samples });
  mkdirSync(join(home, "env-tf", "bin"), { recursive: true });
  writeFileSync(join(home, "env-tf", "bin", "python"), `#!/bin/sh\necho '${black}'\n`, { mode: 0o755 });

  const main = fileURLToPath(new URL("../src/data/main.ts", import.meta.url));
  const args = ["--import", "@weft/autograph/register", main, "--images", "2", "--rounds", "1", "--json"];
  const env = { ...process.env, PEERS_HOME: home };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
  expect(stderr).toContain("The batches disagree");
  const { results, ratio, difference } = JSON.parse(stdout);
  expect(ratio).toBe(results[0].imagesPerSecond / 2);
  expect(difference).toBeGreaterThan(50);
  expect(status).toBe(1);
});
