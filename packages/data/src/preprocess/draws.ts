// An op's randomness. It is a hash of the seeds, the example's place and the op's place in its chain, so it depends
// on nothing that ran before. The draws steer the host (where to crop, what to pick), so they are made there.
import { mix } from "../datasets/seeds.ts";

/** A stream of numbers in [0, 1) that depends only on some safe integers. */
export function randomStream(seeds: readonly number[]): () => number {
  const seed = seeds.reduce((hash, value) => mix(hash, value), 0);
  let count = 0;
  return () => mix(seed, count++) / 2 ** 53;
}

/** A whole number from 0 up to, but not including, `end`. */
export function below(end: number, random: () => number): number {
  return Math.floor(random() * end);
}

/** The numbers below `count` in a random order. */
export function shuffled(count: number, random: () => number): number[] {
  const order: number[] = [];
  for (let next = 0; next < count; next++) {
    const place = below(next + 1, random);
    order.push(order[place]);
    order[place] = next;
  }
  return order;
}
