// From the components' samples to a row of pixels, with libjpeg's smooth upsampling and its rounding. A pixel takes
// four bytes: red, green, blue and a spare one. Rows are made 16 pixels at a time, and only where they are read.
import { component, Component, componentCount } from "./frame";
import { zipHigh, zipLow } from "./idct";
import { job, left, right } from "./job";
import { allocate } from "./memory";

/** The colour of a row, less 128, in quarters: three from the nearer row of samples and one from the farther. */
let blues: usize = 0;
let reds: usize = 0;

// The engine would build a constant vector anew at each use, so they are loaded.
const CONSTANTS = memory.data(9 * 16, 16);

enum Constant {
  Middle,
  LowBytes,
  RedOfRed,
  BlueOfBlue,
  GreenOfBoth,
  Half,
  FirstRounding,
  SecondRounding,
}

function constant(name: Constant): v128 {
  return v128.load(CONSTANTS + 16 * name);
}

function define(name: Constant, value: v128): void {
  v128.store(CONSTANTS + 16 * name, value);
}

define(Constant.Middle, i16x8.splat(4 * 128));
define(Constant.LowBytes, i16x8.splat(255));
// 1.402 - 1 and 1.772 - 2 with 15 bits of fraction, and -0.34414 and 1 - 0.71414 with 16.
define(Constant.RedOfRed, i16x8.splat(13173));
define(Constant.BlueOfBlue, i16x8.splat(-7471));
define(Constant.GreenOfBoth, i32x4.splat((18734 << 16) | (-22554 & 0xffff)));
define(Constant.Half, i32x4.splat(1 << 15));

export function prepareColours(): void {
  blues = allocate(job.width + 32, 2) + 16;
  reds = allocate(job.width + 32, 2) + 16;
  const isTall = component(0).down == 2;
  define(Constant.FirstRounding, i16x8.splat(isTall ? 8 : 4));
  define(Constant.SecondRounding, i16x8.splat(isTall ? 7 : 8));
}

/** The pixels in a row. */
export function rowLength(): i32 {
  return (right | 15) + 1 - (left & ~15);
}

/** Which pixel of a row a column is. Where colour is halved, each 16 have the even columns first. */
export function pixelOf(column: i32): i32 {
  const x = column - (left & ~15);
  return component(0).across == 2 ? (x & ~15) | ((x & 1) << 3) | ((x & 15) >> 1) : x;
}

function inQuarters(near: v128, far: v128, middle: v128): v128 {
  return i16x8.add(i16x8.add(near, near), i16x8.add(near, i16x8.sub(far, middle)));
}

function blendRows(part: Component, y: i32, to: usize): void {
  const half = part.halvedAcross;
  const first = max(0, (left >> half) - half);
  const end = to + 2 * ((right >> half) + half);
  const middle = constant(Constant.Middle);
  let near = part.rowOfSamples(part.nearRow(y)) + first;
  let far = part.rowOfSamples(part.farRow(y)) + first;
  for (let at = to + 2 * first; at <= end; at += 32, near += 16, far += 16) {
    v128.store(at, inQuarters(v128.load8x8_u(near), v128.load8x8_u(far), middle));
    v128.store(at, inQuarters(v128.load8x8_u(near, 8), v128.load8x8_u(far, 8), middle), 16);
  }
  store<i16>(to - 2, load<i16>(to));
  store<i16>(to + 2 * part.width, load<i16>(to + 2 * part.width - 2));
}

/** Three quarters of the colour at a place, and one of that at its neighbour. */
function between(place: usize, neighbour: usize, rounding: Constant): v128 {
  const own = v128.load(place);
  const other = i16x8.add(v128.load(neighbour), constant(rounding));
  return i16x8.shr_s(i16x8.add(i16x8.add(i16x8.add(own, own), own), other), 4);
}

function redOf(y: v128, red: v128): v128 {
  return i16x8.add(i16x8.add(y, red), i16x8.q15mulr_sat_s(red, constant(Constant.RedOfRed)));
}

function blueOf(y: v128, blue: v128): v128 {
  const rest = i16x8.q15mulr_sat_s(blue, constant(Constant.BlueOfBlue));
  return i16x8.add(i16x8.add(y, blue), i16x8.add(blue, rest));
}

function greenPart(pairs: v128): v128 {
  return i32x4.shr_s(
    i32x4.add(i32x4.dot_i16x8_s(pairs, constant(Constant.GreenOfBoth)), constant(Constant.Half)),
    16,
  );
}

function greenOf(y: v128, blue: v128, red: v128): v128 {
  const low = greenPart(zipLowWords(blue, red));
  const high = greenPart(zipHighWords(blue, red));
  return i16x8.add(i16x8.sub(y, red), i16x8.narrow_i32x4_s(low, high));
}

function zipLowWords(a: v128, b: v128): v128 {
  return i16x8.shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
}

function zipHighWords(a: v128, b: v128): v128 {
  return i16x8.shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
}

function storeEight(to: usize, y: v128, blue: v128, red: v128): void {
  const green = greenOf(y, blue, red);
  const redsAndBlues = i8x16.narrow_i16x8_u(redOf(y, red), blueOf(y, blue));
  const greens = i8x16.narrow_i16x8_u(green, green);
  const first = zipLow(redsAndBlues, greens);
  const second = zipHigh(redsAndBlues, greens);
  v128.store(to, zipLowWords(first, second));
  v128.store(to, zipHighWords(first, second), 16);
}

function convertHalved(samples: usize, row: usize): void {
  const end = samples + right;
  let blue = blues + (left & ~15);
  let red = reds + (left & ~15);
  for (
    let from = samples + (left & ~15), to = row;
    from <= end;
    from += 16, blue += 16, red += 16, to += 64
  ) {
    const y = v128.load(from);
    const evenBlue = between(blue, blue - 2, Constant.FirstRounding);
    const evenRed = between(red, red - 2, Constant.FirstRounding);
    storeEight(to, v128.and(y, constant(Constant.LowBytes)), evenBlue, evenRed);
    const oddBlue = between(blue, blue + 2, Constant.SecondRounding);
    const oddRed = between(red, red + 2, Constant.SecondRounding);
    storeEight(to + 32, i16x8.shr_u(y, 8), oddBlue, oddRed);
  }
}

function convertWhole(samples: usize, row: usize, rounding: v128): void {
  for (let x = left & ~15, to = row; x <= right; x += 8, to += 32) {
    const blue = i16x8.shr_s(i16x8.add(v128.load(blues + 2 * x), rounding), 2);
    const red = i16x8.shr_s(i16x8.add(v128.load(reds + 2 * x), rounding), 2);
    storeEight(to, v128.load8x8_u(samples + x), blue, red);
  }
}

function convertGrey(samples: usize, row: usize): void {
  for (let x = left & ~15, to = row; x <= right; x += 8, to += 32) {
    const y = v128.load64_zero(samples + x);
    const twice = zipLow(y, y);
    v128.store(to, zipLowWords(twice, twice));
    v128.store(to, zipHighWords(twice, twice), 16);
  }
}

export function convertRow(y: i32, row: usize): void {
  const samples = component(0).rowOfSamples(y);
  if (componentCount == 1) {
    convertGrey(samples, row);
    return;
  }
  blendRows(component(1), y, blues);
  blendRows(component(2), y, reds);
  if (component(0).across == 2) convertHalved(samples, row);
  else convertWhole(samples, row, i16x8.splat(i16(1 + (y & 1))));
  if (job.channels == 1) dropColour(row);
}

/** Leaves each pixel's grey in place of its red, as src/images/decode.ts computes it. */
function dropColour(row: usize): void {
  const end = row + 4 * rowLength();
  for (let at = row; at < end; at += 4) {
    const sum = 9797 * i32(load<u8>(at)) + 19234 * i32(load<u8>(at, 1)) + 3737 * i32(load<u8>(at, 2));
    store<u8>(at, (sum + (1 << 14)) >> 15);
  }
}
