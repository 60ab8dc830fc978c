import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

// Tests read src/, but Node itself loads the plugin and the programs that tests start, so those must be built.
const setup = fileURLToPath(new URL("tools/workspace/src/setup.js", import.meta.url));
spawnSync(process.execPath, [setup], { stdio: "inherit" });
const { default: weft } = await import("@weft/autograph/vite");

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
