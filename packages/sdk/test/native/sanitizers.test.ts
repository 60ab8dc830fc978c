// Random graphs under AddressSanitizer and UBSan, in a Node that has their runtime loaded.
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { need } from "./toolchains.ts";

const GRAPHS = 16 * Number(process.env.WEFT_FUZZ ?? 1);

function sanitized(context, argument) {
  context.skip(process.platform !== "linux", "it preloads a library, as only Linux does here");
  need(context, "gcc");
  const library = spawnSync("gcc", ["-print-file-name=libasan.so"], { encoding: "utf8" }).stdout.trim();
  need(context, "libasan", library.startsWith("/"));
  return spawnSync(process.execPath, ["--import", "@weft/autograph/register", "sanitized.ts", argument], {
    cwd: import.meta.dirname,
    encoding: "utf8",
    env: {
      ...process.env,
      LD_PRELOAD: library,
      ASAN_OPTIONS: "detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1",
      WEFT_CC: "gcc -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all",
    },
  });
}

test("random graphs stay inside their tensors, with no undefined behaviour", { timeout: 0 }, (context) => {
  const { stdout, stderr } = sanitized(context, String(GRAPHS));
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual({ passed: GRAPHS, failed: [] });
});

test("a read of one element too many is caught", (context) => {
  expect(sanitized(context, "overrun").stderr).toContain("heap-buffer-overflow");
});
