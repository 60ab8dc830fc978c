// The TensorFlow.js workloads under `compile`. The two loops are written again, to test tensors instead of reading them.
import * as tf from "@tensorflow/tfjs";
import "@weft/sdk";
import { compile } from "@weft/tfjs";
import { advanceOrbits, startOrbits } from "./loops.ts";
import type { Workload } from "./workload.ts";

function escapeCounts(x: tf.Tensor, y: tf.Tensor): tf.Tensor {
  let orbits = startOrbits(x);
  for (let iteration = 0; iteration < 100 && tf.any(orbits.bounded); iteration++)
    orbits = advanceOrbits(orbits, x, y);
  return orbits.counts;
}

function totalSteps(limit: tf.Tensor): tf.Tensor {
  const [zero, one, two, three] = [0, 1, 2, 3].map((value): tf.Tensor => tf.scalar(value, "int32"));
  let steps = zero;
  for (let start = one; tf.lessEqual(start, limit); start = tf.add(start, one)) {
    let n = start;
    while (tf.notEqual(n, one)) {
      n = tf.equal(tf.mod(n, two), zero) ? tf.floorDiv(n, two) : tf.add(tf.mul(n, three), one);
      steps = tf.add(steps, one);
    }
  }
  return steps;
}

const STAGED: Partial<Record<string, Workload["step"]>> = { mandelbrot: escapeCounts, collatz: totalSteps };

export function compiled(name: string, { inputs, step }: Workload): Workload {
  return { inputs, step: compile(STAGED[name] ?? step) };
}
