// The `weft` command of this checkout, which is set up first. The root's scripts start their programs through it.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "./packages.js";

// In a process of its own, so that a program that is being timed or measured has nothing of the build in it.
const { status } = spawnSync(process.execPath, [join(ROOT, "tools/workspace/src/setup.js")], {
  stdio: ["ignore", "inherit", "inherit"],
});
if (status !== 0) process.exit(status ?? 1);
await import(pathToFileURL(join(ROOT, "packages/cli/bin/weft.js")).href);
