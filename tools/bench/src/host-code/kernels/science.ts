// Scientific programs: clustering, regression, differential equations, time series and simulation.
"use graph";

import { addScaled, cholesky, dot, solveCholesky, squaredDistance, zeros } from "../library/linear.ts";
import { Random, randomMatrix } from "../library/random.ts";
import { mean, quantile, RunningStats, sum } from "../library/stats.ts";

// k-means

export interface Clustering {
  centres: number[][];
  labels: number[];
  inertia: number;
}

export function kMeans(points: number[][], k: number, maxIterations = 12): Clustering {
  const dimensions = points[0].length;
  let centres = points.slice(0, k).map((point) => [...point]);
  const labels = new Array<number>(points.length).fill(-1);
  let inertia = 0;
  for (let iteration = 0; iteration < maxIterations; iteration++) {
    const totals = zeros(k, dimensions);
    const counts = new Array<number>(k).fill(0);
    let changed = false;
    inertia = 0;
    for (let i = 0; i < points.length; i++) {
      let best = 0;
      let bestDistance = Infinity;
      for (let c = 0; c < k; c++) {
        const distance = squaredDistance(points[i], centres[c]);
        if (distance < bestDistance) {
          best = c;
          bestDistance = distance;
        }
      }
      if (labels[i] !== best) changed = true;
      labels[i] = best;
      inertia += bestDistance;
      counts[best]++;
      for (let d = 0; d < dimensions; d++) totals[best][d] += points[i][d];
    }
    if (!changed) break;
    centres = centres.map((old, c) => (counts[c] > 0 ? totals[c].map((total) => total / counts[c]) : old));
  }
  return { centres, labels, inertia };
}

const CLOUD = randomMatrix(1000, 4, new Random(101));

function clusterCloud(): number {
  return kMeans(CLOUD, 8).inertia;
}

// Gaussian process regression

export function gaussianProcess(
  xs: number[],
  ys: number[],
  { lengthScale = 1, noise = 0.01 }: { lengthScale?: number; noise?: number } = {},
): (x: number) => number {
  const kernel = (a: number, b: number): number => Math.exp(-0.5 * ((a - b) / lengthScale) ** 2);
  const covariance = xs.map((a, i) => xs.map((b, j) => kernel(a, b) + (i === j ? noise : 0)));
  const weights = solveCholesky(cholesky(covariance), ys);
  return (x) =>
    dot(
      weights,
      xs.map((known) => kernel(x, known)),
    );
}

function fitCurve(): number {
  const random = new Random(202);
  const xs = Array.from({ length: 100 }, () => random.between(0, 10));
  const ys = xs.map((x) => Math.sin(x) + random.normal(0, 0.1));
  const predict = gaussianProcess(xs, ys, { lengthScale: 0.8 });
  let error = 0;
  for (let i = 0; i < 100; i++) error += Math.abs(predict(i / 10) - Math.sin(i / 10));
  return error;
}

// An epidemic, by Runge-Kutta

type Derivative = (t: number, y: number[]) => number[];

export function rungeKutta(f: Derivative, start: number[], duration: number, steps: number): number[][] {
  const h = duration / steps;
  const path = [start];
  let y = start;
  for (let step = 0; step < steps; step++) {
    const t = step * h;
    const k1 = f(t, y);
    const k2 = f(t + h / 2, addScaled(y, k1, h / 2));
    const k3 = f(t + h / 2, addScaled(y, k2, h / 2));
    const k4 = f(t + h, addScaled(y, k3, h));
    y = y.map((value, i) => value + (h / 6) * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]));
    path.push(y);
  }
  return path;
}

function epidemic(): number {
  const incubation = 1 / 5;
  const recovery = 1 / 8;
  const seir: Derivative = (t, [s, e, i]) => {
    const contact = 0.35 * (1 + 0.2 * Math.cos((2 * Math.PI * t) / 365));
    const infections = contact * s * i;
    return [-infections, infections - incubation * e, incubation * e - recovery * i, recovery * i];
  };
  const path = rungeKutta(seir, [0.999, 0.001, 0, 0], 365, 2500);
  return path.reduce((peak, state) => Math.max(peak, state[2]), 0);
}

// Dynamic time warping

export function warpDistance(a: number[], b: number[], band: number): number {
  let previous = new Float64Array(b.length + 1).fill(Infinity);
  let current = new Float64Array(b.length + 1);
  previous[0] = 0;
  for (let i = 1; i <= a.length; i++) {
    current.fill(Infinity);
    const last = Math.min(b.length, i + band);
    for (let j = Math.max(1, i - band); j <= last; j++) {
      current[j] = Math.abs(a[i - 1] - b[j - 1]) + Math.min(previous[j], previous[j - 1], current[j - 1]);
    }
    [previous, current] = [current, previous];
  }
  return previous[b.length];
}

function gesture(speed: number): number[] {
  return Array.from({ length: 300 }, (_, i) => Math.sin(i * speed) + 0.3 * Math.cos(i * speed * 2.7));
}

const GESTURES = [0.04, 0.05, 0.06, 0.07, 0.08].map(gesture);

function matchGesture(): number {
  const query = gesture(0.057);
  return Math.min(...GESTURES.map((template) => warpDistance(query, template, 45)));
}

// Heat flow in a plate

export function diffuse(grid: Float64Array, width: number, rate: number, steps: number): Float64Array {
  const height = grid.length / width;
  let from = grid.slice();
  let to = grid.slice();
  for (let step = 0; step < steps; step++) {
    for (let y = 1; y < height - 1; y++) {
      for (let x = 1; x < width - 1; x++) {
        const at = y * width + x;
        const around = from[at - 1] + from[at + 1] + from[at - width] + from[at + width];
        to[at] = from[at] + rate * (around - 4 * from[at]);
      }
    }
    const finished = to;
    to = from;
    from = finished;
  }
  return from;
}

function heatPlate(): number {
  const size = 64;
  const plate = new Float64Array(size * size).fill(20);
  plate.fill(180, 0, size);
  return diffuse(plate, size, 0.2, 70).reduce((total, value) => total + value, 0) / plate.length;
}

// A bootstrap confidence interval

export function bootstrap(
  sample: number[],
  statistic: (values: number[]) => number,
  rounds: number,
  random: Random,
): { low: number; high: number } {
  const estimates: number[] = [];
  for (let round = 0; round < rounds; round++) {
    estimates.push(statistic(sample.map(() => random.pick(sample))));
  }
  return { low: quantile(estimates, 0.025), high: quantile(estimates, 0.975) };
}

function confidenceWidth(): number {
  const random = new Random(303);
  const sample = Array.from({ length: 150 }, () => Math.exp(random.normal(1, 0.5)));
  const { low, high } = bootstrap(sample, mean, 300, random);
  return high - low;
}

// Molecular dynamics

interface Atom {
  x: number;
  y: number;
  vx: number;
  vy: number;
  fx: number;
  fy: number;
}

class Gas {
  readonly atoms: Atom[] = [];
  readonly box: number;

  constructor(side: number, spacing: number, random: Random) {
    this.box = side * spacing;
    for (let i = 0; i < side * side; i++) {
      const x = (i % side) * spacing;
      const y = Math.floor(i / side) * spacing;
      this.atoms.push({ x, y, vx: random.normal(), vy: random.normal(), fx: 0, fy: 0 });
    }
  }

  private nearestImage(offset: number): number {
    return offset - this.box * Math.round(offset / this.box);
  }

  step(dt: number): void {
    for (let i = 0; i < this.atoms.length; i++) {
      const a = this.atoms[i];
      for (let j = i + 1; j < this.atoms.length; j++) {
        const b = this.atoms[j];
        const dx = this.nearestImage(a.x - b.x);
        const dy = this.nearestImage(a.y - b.y);
        const r2 = dx * dx + dy * dy;
        if (r2 > 6.25) continue;
        const inverse6 = 1 / (r2 * r2 * r2);
        const force = (24 * inverse6 * (2 * inverse6 - 1)) / r2;
        a.fx += force * dx;
        a.fy += force * dy;
        b.fx -= force * dx;
        b.fy -= force * dy;
      }
    }
    for (const atom of this.atoms) {
      atom.vx += atom.fx * dt;
      atom.vy += atom.fy * dt;
      atom.x += atom.vx * dt;
      atom.y += atom.vy * dt;
      atom.fx = atom.fy = 0;
    }
  }

  temperature(): number {
    return sum(this.atoms.map(({ vx, vy }) => vx * vx + vy * vy)) / (2 * this.atoms.length);
  }
}

function simulateGas(): number {
  const gas = new Gas(8, 1.25, new Random(404));
  for (let step = 0; step < 40; step++) gas.step(0.004);
  return gas.temperature();
}

// Markov chain Monte Carlo

export interface ChainOptions {
  start: number;
  stepSize: number;
  samples: number;
  burnIn?: number;
}

export function metropolis(
  logDensity: (x: number) => number,
  options: ChainOptions,
  random: Random,
): RunningStats {
  const burnIn = options.burnIn ?? 100;
  const stats = new RunningStats();
  let position = options.start;
  let density = logDensity(position);
  for (let i = 0; i < burnIn + options.samples; i++) {
    const proposal = random.normal(position, options.stepSize);
    const proposed = logDensity(proposal);
    if (Math.log(random.next()) < proposed - density) {
      position = proposal;
      density = proposed;
    }
    if (i >= burnIn) stats.add(position);
  }
  return stats;
}

function locateSource(): number {
  const random = new Random(505);
  const readings = Array.from({ length: 25 }, () => random.normal(3, 1.5));
  const logLikelihood = (centre: number): number =>
    readings.reduce((total, reading) => total - Math.log1p((reading - centre) ** 2), 0);
  const posterior = metropolis(logLikelihood, { start: 0, stepSize: 0.6, samples: 2000 }, random);
  return posterior.mean + Math.sqrt(posterior.variance);
}

export const KERNELS = {
  "k-means": clusterCloud,
  "gaussian process": fitCurve,
  "epidemic rk4": epidemic,
  "time warping": matchGesture,
  "heat plate": heatPlate,
  bootstrap: confidenceWidth,
  "lennard-jones": simulateGas,
  metropolis: locateSource,
};
