import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

// Tests read src/, but Node itself loads the plugin and the programs that tests start, so those must be built.
const setup = fileURLToPath(new URL("tools/workspace/src/setup.js", import.meta.url));
spawnSync(process.execPath, [setup], { stdio: "inherit" });
const { default: weft } = await import("@weft/autograph/vite");

// WebGPU's software driver, where CI installs it.
const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
const driver = join(cache, "weft-ci/lavapipe/share/vulkan/icd.d/lvp_icd.x86_64.json");
if (existsSync(driver)) process.env.VK_ICD_FILENAMES ??= driver;

export default defineConfig({
  // The packages below the converter are tested without it.
  plugins: [weft({ exclude: /\/packages\/(?:core|graph|kernel|backend-kit|backends\/[^/]+)\/test\// })],
  ssr: { resolve: { conditions: ["@weft/source", "node"] } },
  test: {
    include: ["{packages,packages/backends,apps,tools}/*/test/**/*.test.ts"],
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
