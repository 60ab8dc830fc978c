// The workloads whose control flow depends on their data. TensorFlow.js must read each condition back.
import * as tf from "@tensorflow/tfjs";
import { tabulated } from "../workloads/draws.ts";
import type { Steering, Workload } from "./workload.ts";

const SIDE = 256;

export type Orbits = Record<"real" | "imaginary" | "counts" | "bounded", tf.Tensor>;

export function startOrbits(x: tf.Tensor): Orbits {
  const [real, imaginary] = [tf.zerosLike(x), tf.zerosLike(x)];
  return { real, imaginary, counts: tf.zeros(x.shape, "int32"), bounded: tf.ones(x.shape, "bool") };
}

export function advanceOrbits(before: Orbits, x: tf.Tensor, y: tf.Tensor): Orbits {
  const { real: a, imaginary: b, counts, bounded } = before;
  const real = tf.where(bounded, tf.add(tf.sub(tf.square(a), tf.square(b)), x), a);
  const imaginary = tf.where(bounded, tf.add(tf.mul(tf.mul(a, 2), b), y), b);
  return {
    real,
    imaginary,
    counts: tf.add(counts, tf.cast(bounded, "int32")),
    bounded: tf.lessEqual(tf.add(tf.square(real), tf.square(imaginary)), 4),
  };
}

function* escapeCounts(x: tf.Tensor, y: tf.Tensor): Steering {
  let orbits = startOrbits(x);
  for (let iteration = 0; iteration < 100 && (yield tf.any(orbits.bounded)); iteration++) {
    const before = orbits;
    orbits = tf.tidy(() => advanceOrbits(before, x, y));
    tf.dispose(before);
  }
  return orbits.counts;
}

export function mandelbrot(): Workload {
  const shape = [SIDE, SIDE];
  const x = tabulated(shape, (position) => 3 * ((position % SIDE) / (SIDE - 1)) - 2);
  const y = tabulated(shape, (position) => 3 * (Math.floor(position / SIDE) / (SIDE - 1)) - 1.5);
  return { inputs: [tf.tensor(x, shape), tf.tensor(y, shape)], step: escapeCounts };
}

function* totalSteps(limit: tf.Tensor): Steering {
  const [zero, one, two, three] = [0, 1, 2, 3].map((value) => tf.scalar(value, "int32"));
  let steps: tf.Tensor = tf.clone(zero);
  for (let start: tf.Tensor = one; yield tf.lessEqual(start, limit); start = tf.add(start, one)) {
    // `tidy` cannot hold a yield.
    tf.engine().startScope();
    let n = start;
    while (yield tf.notEqual(n, one)) {
      n = (yield tf.equal(tf.mod(n, two), zero)) ? tf.floorDiv(n, two) : tf.add(tf.mul(n, three), one);
      steps = tf.add(steps, one);
    }
    tf.engine().endScope(steps);
  }
  return steps;
}

export function collatz(): Workload {
  return { inputs: [tf.scalar(1000, "int32")], step: totalSteps };
}
