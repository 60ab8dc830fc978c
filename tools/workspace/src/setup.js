// Makes a checkout runnable: installs its dependencies and builds its packages, each only when out of date.
// It runs before anything is installed, so it is JavaScript and starts with Node's own modules alone.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { PACKAGES, ROOT } from "./packages.js";

const installed = join(ROOT, "node_modules", ".package-lock.json");

if (
  !existsSync(installed) ||
  statSync(installed).mtimeMs < statSync(join(ROOT, "package-lock.json")).mtimeMs
) {
  console.error("Installing dependencies...");
  const flags = ["--no-save", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  const { status } = spawnSync("npm", ["install", ...flags], {
    cwd: ROOT,
    stdio: ["ignore", process.stderr, process.stderr],
    shell: process.platform === "win32",
  });
  if (status !== 0) {
    console.error("npm could not install the dependencies. Its message is above.");
    process.exit(status ?? 1);
  }
}

const { compile } = await import("./compile.js");
for (const { folder } of PACKAGES) compile(folder);
