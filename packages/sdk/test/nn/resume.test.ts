import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { temporaryFolder } from "./files.ts";

const TRAINER = fileURLToPath(new URL("resumable-trainer.ts", import.meta.url));
const KILLS = Number(process.env.WEFT_TEST_KILLS ?? 4);

function start(folder: string) {
  return spawn(
    process.execPath,
    ["--import", "@weft/autograph/register", TRAINER, join(folder, "run.safetensors")],
    {
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
}

async function finish(folder: string) {
  const trainer = start(folder);
  trainer.stdout.resume();
  expect(await once(trainer, "close")).toEqual([0, null]);
  return readFileSync(join(folder, "run.safetensors"));
}

test("training that is killed again and again, also while saving, ends with the same bits", async () => {
  const unbroken = await finish(temporaryFolder());

  const folder = temporaryFolder();
  const isSaving = () => readdirSync(folder).some((name) => name.endsWith(".tmp"));
  let kills = 0;
  let killsWhileSaving = 0;
  // Every other kill is aimed at a save, and they go on until one has hit.
  while (kills < KILLS || (killsWhileSaving === 0 && kills < KILLS + 10)) {
    const trainer = start(folder);
    const closed = once(trainer, "close");
    const kill = () => trainer.kill("SIGKILL");
    await Promise.race([once(trainer.stdout, "data"), closed]);
    const watcher = kills % 2 === 0 ? watch(folder, () => isSaving() && kill()) : undefined;
    if (!watcher) setTimeout(kill, (kills * 7) % 10);
    const [, signal] = await closed;
    watcher?.close();
    if (signal !== "SIGKILL") break;
    kills++;
    if (isSaving()) killsWhileSaving++;
  }

  expect(killsWhileSaving).toBeGreaterThan(0);
  expect((await finish(folder)).equals(unbroken)).toBe(true);
  expect(readdirSync(folder)).toEqual(["run.safetensors"]);
});
