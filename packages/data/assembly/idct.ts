// The inverse cosine transform, with the integer arithmetic of libjpeg's accurate one: 13 bits of fraction, columns
// first, and two more bits kept in between. Each sum is spelt out as products of pairs, which is one instruction.
import { BLOCK, Component } from "./frame";
import { left, right } from "./job";
import { expect } from "./memory";

/**
 * Where in a block each coefficient goes, in the file's zigzag order. Both axes are in the order 0 4 2 6 7 1 5 3. A
 * vector holds two rows of four columns, column by column, and the first four vectors are the first four columns.
 */
// prettier-ignore
const PLACES = memory.data<u8>([
  0, 68, 34, 16, 102, 8, 76, 42, 84, 50, 2, 118, 24, 110, 4, 72,
  38, 92, 58, 70, 48, 18, 116, 10, 126, 20, 106, 12, 64, 46, 88, 54,
  78, 56, 86, 32, 100, 26, 124, 6, 122, 28, 98, 80, 62, 74, 52, 94,
  40, 108, 22, 120, 14, 114, 66, 60, 90, 36, 104, 30, 112, 82, 44, 96,
]);

export function placeOf(zigzag: i32): usize {
  return load<u8>(usize(zigzag), PLACES);
}

/** Four tables of 64 steps, each laid out as a block is. */
export const QUANTISERS = memory.data(4 * BLOCK, 16);

const HALFWAY = memory.data(BLOCK, 16);

// The engine would build a constant vector anew at each use, so they are loaded.
const FACTORS = memory.data(12 * 16, 16);
const ROUNDING = memory.data(3 * 16, 16);

// prettier-ignore
const PAIRS_OF_FACTORS = memory.data<i16>([
  // Frequencies 0 and 4, then 2 and 6.
  8192, 8192, 8192, -8192,
  10703, 4433, 4433, -10704,
  // Frequencies 7 and 1, and 5 and 3, for each of the first four outputs.
  2260, 11363, 6437, 9633,
  -6436, 9633, -11362, -2259,
  9633, 6437, 2261, -11362,
  -11363, 2260, 9633, -6436,
]);

for (let at = 0; at < 12; at++) v128.store(FACTORS + 16 * at, v128.load32_splat(PAIRS_OF_FACTORS + 4 * at));
v128.store(ROUNDING, i32x4.splat(1 << 10));
// Samples are stored less 128.
v128.store(ROUNDING, i32x4.splat((1 << 17) + (128 << 18)), 16);
v128.store(ROUNDING, i16x8.splat(1 << 14), 32);

function times(pairs: v128, factors: i32): v128 {
  return i32x4.dot_i16x8_s(pairs, v128.load(FACTORS + 16 * factors));
}

function oddPart(p71: v128, p53: v128, output: i32): v128 {
  return i32x4.add(times(p71, 4 + 2 * output), times(p53, 5 + 2 * output));
}

function scaled(a: v128, b: v128, shift: i32): v128 {
  return i16x8.narrow_i32x4_s(i32x4.shr_s(a, shift), i32x4.shr_s(b, shift));
}

/**
 * Transforms four columns into `HALFWAY`, or four rows into samples. Of columns, it gives a vector with a negative
 * lane if a result is so large that libjpeg's 16-bit sums might overflow, which no picture's is.
 */
function transformFour(
  isFirst: bool,
  p04: v128,
  p26: v128,
  p71: v128,
  p53: v128,
  to: usize,
  pitch: usize,
): v128 {
  const rounding = v128.load(ROUNDING + (isFirst ? 0 : 16));
  const shift = isFirst ? 11 : 18;
  const sum = i32x4.add(times(p04, 0), rounding);
  const difference = i32x4.add(times(p04, 1), rounding);
  const outer = times(p26, 2);
  const inner = times(p26, 3);

  const even0 = i32x4.add(sum, outer);
  const even1 = i32x4.add(difference, inner);
  const odd0 = oddPart(p71, p53, 0);
  const odd1 = oddPart(p71, p53, 1);
  const out01 = scaled(i32x4.add(even0, odd0), i32x4.add(even1, odd1), shift);
  const out67 = scaled(i32x4.sub(even1, odd1), i32x4.sub(even0, odd0), shift);

  const even2 = i32x4.sub(difference, inner);
  const even3 = i32x4.sub(sum, outer);
  const odd2 = oddPart(p71, p53, 2);
  const odd3 = oddPart(p71, p53, 3);
  const out23 = scaled(i32x4.add(even2, odd2), i32x4.add(even3, odd3), shift);
  const out45 = scaled(i32x4.sub(even3, odd3), i32x4.sub(even2, odd2), shift);

  if (isFirst) {
    v128.store(to, i32x4.shuffle(out01, out23, 0, 2, 4, 6));
    v128.store(to, i32x4.shuffle(out01, out23, 1, 3, 5, 7), 16);
    v128.store(to, i32x4.shuffle(out45, out67, 0, 2, 4, 6), 64);
    v128.store(to, i32x4.shuffle(out45, out67, 1, 3, 5, 7), 80);
    const limit = v128.load(ROUNDING, 32);
    const upper = v128.or(i16x8.add(out01, limit), i16x8.add(out23, limit));
    return v128.or(upper, v128.or(i16x8.add(out45, limit), i16x8.add(out67, limit)));
  }
  // Three rounds of interleaving turn eight columns of four into four rows of eight.
  const a = i8x16.narrow_i16x8_u(out01, out23);
  const b = i8x16.narrow_i16x8_u(out45, out67);
  const c = zipLow(a, b);
  const d = zipHigh(a, b);
  const e = zipLow(c, d);
  const f = zipHigh(c, d);
  v128.store64_lane(to, zipLow(e, f), 0);
  v128.store64_lane(to + pitch, zipLow(e, f), 1);
  v128.store64_lane(to + 2 * pitch, zipHigh(e, f), 0);
  v128.store64_lane(to + 3 * pitch, zipHigh(e, f), 1);
  return a;
}

export function zipLow(a: v128, b: v128): v128 {
  return i8x16.shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}

export function zipHigh(a: v128, b: v128): v128 {
  return i8x16.shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

function transformColumns(from: usize, steps: usize, to: usize): v128 {
  const p04 = i16x8.mul(v128.load(from), v128.load(steps));
  const p26 = i16x8.mul(v128.load(from, 16), v128.load(steps, 16));
  const p71 = i16x8.mul(v128.load(from, 32), v128.load(steps, 32));
  const p53 = i16x8.mul(v128.load(from, 48), v128.load(steps, 48));
  return transformFour(true, p04, p26, p71, p53, to, 0);
}

function transformRows(from: usize, to: usize, pitch: usize): void {
  const p04 = v128.load(from);
  const p26 = v128.load(from, 16);
  transformFour(false, p04, p26, v128.load(from, 32), v128.load(from, 48), to, pitch);
}

/** Turns a row of blocks into samples, as far as they are wanted. Its coefficients are in the row `held`. */
export function transformBlocks(part: Component, row: i32, held: i32): void {
  if (!load<u8>(part.wanted + row)) return;
  const half = part.halvedAcross;
  const first = max(0, (left >> half) - half) >> 3;
  const end = part.block(held, min((right >> half) + half, part.width - 1) >> 3);
  const steps = QUANTISERS + part.quantiser * BLOCK;
  const pitch = usize(part.pitch * 8);
  let to = part.rowOfSamples(8 * row) + 8 * first;
  let excess = i32x4.splat(0);
  for (let block = part.block(held, first); block <= end; block += BLOCK, to += 8) {
    excess = v128.or(excess, transformColumns(block, steps, HALFWAY));
    excess = v128.or(excess, transformColumns(block + 64, steps + 64, HALFWAY + 32));
    transformRows(HALFWAY, to, pitch);
    transformRows(HALFWAY + 64, to + 4 * pitch, pitch);
  }
  expect(!i16x8.bitmask(excess));
}
