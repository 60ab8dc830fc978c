// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"): a keyed
// scrambling of a 64-bit counter. It takes only uint32 adds, shifts and xors, so every backend agrees on it.
import { allocate } from "@weft/core";
import * as p from "../ops/primitives.ts";
import { positionsIn, type Sizes } from "../ops/sizes.ts";
import { constant, currentBackend, isTracing, type Operand, type Tensor } from "../runtime/index.ts";

export type Words<Word> = readonly [Word, Word];

const ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];
const PARITY = 0x1bd11bda;
const ROUNDS = 20;

/** Over uint32 tensors, which broadcast. */
export function threefry(key: Words<Tensor>, counter: Words<Operand>): Words<Tensor> {
  const schedule = [...key, p.xor(p.xor(key[0], key[1]), PARITY)];
  let [x, y] = [p.add(counter[0], key[0]), p.add(counter[1], key[1])];
  for (let round = 0; round < ROUNDS; round++) {
    const by = ROTATIONS[round % 8];
    x = p.add(x, y);
    y = p.xor(p.or(p.shl(y, by), p.shr(y, 32 - by)), x);
    if (round % 4 < 3) continue;
    const injection = (round + 1) / 4;
    x = p.add(x, schedule[injection % 3]);
    y = p.add(y, p.add(schedule[(injection + 1) % 3], injection));
  }
  return [x, y];
}

function rotate(word: number, by: number): number {
  return (word << by) | (word >>> (32 - by));
}

/** Over plain numbers: fills both arrays, with the counters `(high, first)`, `(high, first + 1)` and so on. */
export function threefryOnHost(
  key: Words<number>,
  high: number,
  first: number,
  out: Words<Uint32Array>,
): void {
  const schedule = Int32Array.of(key[0], key[1], key[0] ^ key[1] ^ PARITY);
  const [xs, ys] = out;
  for (let at = 0; at < xs.length; at++) {
    let x = (high + schedule[0]) | 0;
    let y = (first + at + schedule[1]) | 0;
    // Four rounds at a time, written out, run three times as fast as a loop over ROTATIONS.
    for (let injection = 1; injection <= ROUNDS / 4; injection++) {
      const isOdd = (injection & 1) === 1;
      x = (x + y) | 0;
      y = (isOdd ? rotate(y, 13) : rotate(y, 17)) ^ x;
      x = (x + y) | 0;
      y = (isOdd ? rotate(y, 15) : rotate(y, 29)) ^ x;
      x = (x + y) | 0;
      y = (isOdd ? rotate(y, 26) : rotate(y, 16)) ^ x;
      x = (x + y) | 0;
      y = (isOdd ? rotate(y, 6) : rotate(y, 24)) ^ x;
      x = (x + schedule[injection % 3]) | 0;
      y = (y + schedule[(injection + 1) % 3] + injection) | 0;
    }
    xs[at] = x;
    ys[at] = y;
  }
}

/** Eagerly, one loop on the host does the work of over a hundred passes through memory. */
export function runsOnHost(): boolean {
  return !isTracing() && currentBackend().capabilities.synchronous;
}

export function wordOf(vector: Tensor, at: number): Tensor {
  return p.reshape(p.narrow(vector, 0, at, 1), []);
}

/**
 * Two random words for each element of a shape. `source` is a uint32 vector: the key, then the counter's high
 * word, which is 0 if left out. The low word is the element's position.
 */
export function wordsFrom(source: Tensor, sizes: Sizes): Words<Tensor> {
  const { shape } = sizes;
  if (runsOnHost()) {
    const [first, second, high = 0] = source.dataSync();
    const type = { dtype: "uint32", shape } as const;
    const out = [allocate(type), allocate(type)] as [Uint32Array, Uint32Array];
    threefryOnHost([first, second], high, 0, out);
    return [constant({ ...type, data: out[0] }), constant({ ...type, data: out[1] })];
  }
  const low = shape.length === 0 ? 0 : p.cast(positionsIn(sizes), "uint32");
  return threefry([wordOf(source, 0), wordOf(source, 1)], [source.shape[0] > 2 ? wordOf(source, 2) : 0, low]);
}
