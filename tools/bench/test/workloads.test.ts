import { useBackend } from "@weft/sdk";
import { expect, test } from "vitest";
import { euclideanNorm } from "../src/timing.ts";
import { WORKLOAD_NAMES, WORKLOADS } from "../src/workloads/index.ts";

// Ten times tighter than the benchmark itself.
test.each(WORKLOAD_NAMES)("%s gives natively what JAX gave", async (name) => {
  await useBackend("native");
  const { load, recordedCheck } = WORKLOADS[name];
  const call = (await load()).prepare();
  call();
  call();
  expect(Math.abs(euclideanNorm(call()) / recordedCheck - 1)).toBeLessThan(1e-4);
});
