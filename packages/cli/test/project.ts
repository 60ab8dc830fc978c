// A user's project in a temporary folder, where none of Weft's packages is installed.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const WEFT = fileURLToPath(new URL("../bin/weft.js", import.meta.url));

export function project(files: Record<string, string>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "weft é project-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  const env = {
    PATH: process.env.PATH,
    WEFT_CACHE_DIR: join(root, "cache"),
    WEFT_BACKEND: "reference",
  };
  const node = (args: string[], more: Record<string, string> = {}, input = "") =>
    spawnSync(process.execPath, args, {
      cwd: root,
      env: { ...env, ...more },
      encoding: "utf8",
      input,
      timeout: 100_000,
    });
  return { root, env, write, node, weft: (...args: string[]) => node([WEFT, ...args]) };
}
