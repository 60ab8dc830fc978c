// Makes a checkout runnable: installs its dependencies and builds its packages, each only when out of date.
// It runs before anything is installed, so it is JavaScript and starts with Node's own modules alone.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const installed = join(root, "node_modules", ".package-lock.json");

if (
  !existsSync(installed) ||
  statSync(installed).mtimeMs < statSync(join(root, "package-lock.json")).mtimeMs
) {
  console.error("Installing dependencies...");
  const { status } = spawnSync("npm", ["install", "--no-save", "--include=dev", "--no-audit", "--no-fund"], {
    cwd: root,
    stdio: ["ignore", process.stderr, process.stderr],
    shell: process.platform === "win32",
  });
  if (status !== 0) {
    console.error("npm could not install the dependencies. Its message is above.");
    process.exit(status ?? 1);
  }
}

const { compile } = await import("./compile.js");
for (const parent of ["packages", "packages/backends"]) {
  for (const name of readdirSync(join(root, parent))) {
    const folder = join(root, parent, name);
    if (existsSync(join(folder, "package.json"))) compile(folder);
  }
}
