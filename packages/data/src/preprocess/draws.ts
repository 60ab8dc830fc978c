// An op's randomness. It is a hash of the seeds, the example's place and the op's place in its chain, so it depends
// on nothing that ran before. The draws steer the host (where to crop, what to pick), so they are made there.

/** MurmurHash3's finaliser: every bit of the result depends on every bit of `word`. */
function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

const GOLDEN = 0x9e3779b9;

/** A stream of numbers in [0, 1) that depends only on some safe integers. */
export function randomStream(seeds: readonly number[]): () => number {
  let [high, low] = [0, 0];
  const absorb = (word: number): void => {
    low = scramble((low + GOLDEN) ^ word);
    high = scramble(high + low + GOLDEN);
    low = (low + high) | 0;
  };
  for (const seed of seeds) {
    absorb(seed | 0);
    absorb(Math.floor(seed / 2 ** 32) | 0);
  }
  let count = 0;
  return () => {
    absorb(count++);
    return ((high >>> 0) * 2 ** 21 + (scramble(low) >>> 11)) / 2 ** 53;
  };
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
