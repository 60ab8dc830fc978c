import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// Tests read src/, but Node itself loads the plugin and the programs that tests start, so those must be built.
const setup = fileURLToPath(new URL("tools/workspace/src/setup.js", import.meta.url));
spawnSync(process.execPath, [setup], { stdio: "inherit" });
const { default: weft } = await import("@weft/autograph/vite");

// WebGPU's software driver, where CI installs it.
const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
const driver = join(cache, "weft-ci/lavapipe/share/vulkan/icd.d/lvp_icd.x86_64.json");
if (existsSync(driver)) process.env.VK_ICD_FILENAMES ??= driver;

/** With no earlier run to go by, Vitest starts large files first. This one is small, and would end alone on one core. */
class TarballsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => Number(!moduleId.endsWith("/tarballs.test.ts"));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  // The packages below the converter are tested without it.
  plugins: [weft({ exclude: /\/packages\/(?:core|graph|kernel|backend-kit|backends\/[^/]+)\/test\// })],
  ssr: { resolve: { conditions: ["@weft/source", "node"] } },
  test: {
    include: ["{packages,packages/backends,apps,tools}/*/test/**/*.test.ts"],
    sequence: { sequencer: TarballsFirst },
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
