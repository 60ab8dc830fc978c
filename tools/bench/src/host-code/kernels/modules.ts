// Hot loops whose small functions are in other files, where the converter cannot follow them.
"use graph";
import { Grid, hash, mix, Moments, smooth } from "../library/numbers.ts";
import { Vector } from "../library/vectors.ts";

function springs(): number {
  const anchor = new Vector(0.5, 1.5, 0.25);
  let position = new Vector(1.5, 0.25, 0.75);
  let velocity = new Vector(0.125, 0.75, 0.5);
  for (let step = 0; step < 50_000; step++) {
    const offset = anchor.minus(position);
    velocity = velocity.plus(offset.times(0.001 * offset.length));
    position = position.plus(velocity.times(0.001));
  }
  return position.x;
}

const CORNERS = Array.from({ length: 600 }, (_, at) => new Vector(Math.sin(at), Math.cos(at), at / 7 + 0.5));

function meshArea(): number {
  let area = 0;
  for (let pass = 0; pass < 200; pass++) {
    for (let at = 2; at < CORNERS.length; at++) {
      const corner = CORNERS[at];
      area += CORNERS[at - 1].minus(corner).cross(CORNERS[at - 2].minus(corner)).length / 2;
    }
  }
  return area;
}

function noise(x: number, y: number): number {
  const left = Math.floor(x);
  const top = Math.floor(y);
  const across = smooth(x - left);
  const above = mix(hash(left, top), hash(left + 1, top), across);
  const below = mix(hash(left, top + 1), hash(left + 1, top + 1), across);
  return mix(above, below, smooth(y - top));
}

function valueNoise(): number {
  let total = 0;
  for (let y = 0; y < 250; y++) for (let x = 0; x < 250; x++) total += noise(x / 16 + 0.01, y / 16 + 0.01);
  return total;
}

function runningMoments(): number {
  const moments = new Moments();
  for (let at = 0; at < 200_000; at++) moments.add((at % 97) / 7);
  return moments.variance;
}

function blur(from: Grid, to: Grid): void {
  for (let y = 1; y < from.width - 1; y++) {
    for (let x = 1; x < from.width - 1; x++)
      to.set(x, y, (from.get(x - 1, y) + from.get(x + 1, y) + from.get(x, y - 1) + from.get(x, y + 1)) / 4);
  }
}

function heat(): number {
  const [a, b] = [new Grid(64, 64), new Grid(64, 64)];
  a.set(30, 30, 1000);
  for (let step = 0; step < 50; step++) {
    blur(a, b);
    blur(b, a);
  }
  return a.get(32, 32);
}

export const KERNELS = {
  springs,
  "mesh area": meshArea,
  "value noise": valueNoise,
  "running moments": runningMoments,
  heat,
};
