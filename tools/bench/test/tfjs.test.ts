import { useBackend } from "@weft/sdk";
import { expect, test } from "vitest";
import { compiled } from "../src/tfjs/compiled.ts";
import { callNow, TFJS_WORKLOADS } from "../src/tfjs/index.ts";
import { euclideanNorm } from "../src/timing.ts";
import { WORKLOADS } from "../src/workloads/index.ts";

// The others take long to compile. The benchmark checks them when it runs.
test.each(["mlp", "mandelbrot", "collatz", "call"])(
  "%s in TensorFlow.js gives compiled what JAX gave",
  async (name) => {
    await useBackend("native");
    const workload = compiled(name, TFJS_WORKLOADS[name]());
    const [, , third] = [1, 2, 3].map(() => callNow(workload));
    expect(Math.abs(euclideanNorm(third) / WORKLOADS[name].recordedCheck - 1)).toBeLessThan(1e-3);
  },
);
