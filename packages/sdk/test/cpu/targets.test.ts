// Every plan of the lowering, on three threads, and above 2 GiB, where an address is negative as an int32.
import { CpuBuffer, CpuExecutable, detectFeatures, Runtime } from "@weft/backend-cpu/internal";
import { Logger } from "@weft/core";
import { afterAll, expect, test } from "vitest";
import { KINDS, mistakeOf } from "../native/tiled-programs.ts";

const SEEDS = Array.from({ length: 3 * Number(process.env.WEFT_FUZZ ?? 1) }, (_, seed) => 100 + seed);
const runtime = new Runtime(new Logger(), { ...detectFeatures(), threads: 3 });
// Pages that are never touched cost nothing.
runtime.memory.take(2 ** 31);
afterAll(() => runtime.workers.stop());

function run(_, program, inputs) {
  const executable = new CpuExecutable(runtime, program);
  const results = executable.run(inputs.map((array) => CpuBuffer.adopt(array)));
  executable.dispose();
  expect(results[0].storage.address).toBeGreaterThan(2 ** 31);
  return results.map((result) => runtime.memory.read(result));
}

test.for(KINDS.flatMap((kind) => SEEDS.map((seed) => [kind, seed])))("%s %i is right", ([kind, seed]) => {
  expect(mistakeOf(runtime, kind, seed, run)).toBeUndefined();
});
