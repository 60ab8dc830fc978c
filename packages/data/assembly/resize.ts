// Carries a job's taps out, a row at a time, with the roundings of src/images/blending.ts. A vector holds one pixel.
import { convertRow, pixelOf, prepareColours, rowLength } from "./colours";
import { job, Rule } from "./job";
import { allocate, allocateZeros } from "./memory";
import { lerp, prepareResult, writeBetween, writeBytes, writeFloats } from "./result";

/** For each of the columns' taps, where its pixel is in a row that they are blended from. */
let offsets: usize = 0;
/** The rows that one output row reads lie side by side, so each has a place by its number. */
let ring: usize = 0;
let ringPitch = 0;
let ringRows: usize = 0;
/** For each tap of the output row in hand, where its row is. */
let sources: usize = 0;
let pixels: usize = 0;

/** Each channel keeps its place in the word, and so is 256 times the one before. That changes no rounding. */
const CHANNELS = memory.data<u32>([0xff, 0xff00, 0xff0000, 0], 16);

function pixelAt(from: usize, isFloat: bool, channels: v128): v128 {
  return isFloat ? v128.load(from) : f32x4.convert_i32x4_s(v128.and(v128.load32_splat(from), channels));
}

function upperHalf(x: v128): v128 {
  return i32x4.shuffle(x, x, 2, 3, 2, 3);
}

/** The product of two float32 numbers is exact in float64. */
function fusedHalf(total: v128, x: v128, weight: v128): v128 {
  const product = f64x2.mul(f64x2.promote_low_f32x4(x), weight);
  return f32x4.demote_f64x2_zero(f64x2.add(f64x2.promote_low_f32x4(total), product));
}

/** Adds a tap that is not the first. */
function added(rule: Rule, total: v128, x: v128, weight: usize): v128 {
  if (rule == Rule.Sum) return f32x4.add(total, f32x4.mul(x, v128.load32_splat(weight)));
  const wide = f64x2.promote_low_f32x4(v128.load32_splat(weight));
  const low = fusedHalf(total, x, wide);
  return i64x2.shuffle(low, fusedHalf(upperHalf(total), upperHalf(x), wide), 0, 2);
}

function begun(x: v128, weight: usize): v128 {
  return f32x4.mul(x, v128.load32_splat(weight));
}

/** The pixel between the two whose offsets are in one word. */
function between(row: usize, both: u64, weight: v128, channels: v128): v128 {
  return lerp(
    pixelAt(row + usize(both), false, channels),
    pixelAt(row + usize(both >> 32), false, channels),
    weight,
  );
}

/** It takes four pixels at a time. The spare ones at the end read the row's first. */
function lerpColumns(row: usize, result: usize): void {
  const end = result + 16 * job.columns.outputs;
  const channels = v128.load(CHANNELS);
  for (
    let to = result, offset = offsets, weight = job.columns.weights;
    to < end;
    to += 64, offset += 32, weight += 32
  ) {
    v128.store(to, between(row, load<u64>(offset), v128.load32_splat(weight, 4), channels));
    v128.store(to, between(row, load<u64>(offset, 8), v128.load32_splat(weight, 12), channels), 16);
    v128.store(to, between(row, load<u64>(offset, 16), v128.load32_splat(weight, 20), channels), 32);
    v128.store(to, between(row, load<u64>(offset, 24), v128.load32_splat(weight, 28), channels), 48);
  }
}

/** Blends along a row, of floats if the rule is a sum. The rule is a constant at each call. */
function blendColumnsBy(rule: Rule, row: usize, result: usize): void {
  const step = usize(4 * job.columns.count);
  const end = result + 16 * job.columns.outputs;
  const isFloat = rule == Rule.Sum;
  const channels = v128.load(CHANNELS);
  let offset = offsets;
  let weight = job.columns.weights;
  for (let to = result; to < end; to += 16, offset += step, weight += step) {
    let total = begun(pixelAt(row + load<usize>(offset), isFloat, channels), weight);
    for (let tap: usize = 4; tap < step; tap += 4)
      total = added(rule, total, pixelAt(row + load<usize>(offset + tap), isFloat, channels), weight + tap);
    v128.store(to, total);
  }
}

function blendColumns(row: usize, result: usize): void {
  if (job.rule == Rule.Lerp) lerpColumns(row, result);
  else if (job.rule == Rule.Sum) blendColumnsBy(Rule.Sum, row, result);
  else blendColumnsBy(Rule.Fused, row, result);
}

/** Blends the rows of `sources`, which are of bytes if the rule is a sum. */
function blendRowsBy(rule: Rule, weights: usize, length: i32, result: usize): void {
  const isFloat = rule != Rule.Sum;
  const step: usize = isFloat ? 16 : 4;
  const end = result + 16 * length;
  const channels = v128.load(CHANNELS);
  for (let to = result, from = load<usize>(sources); to < end; to += 16, from += step)
    v128.store(to, begun(pixelAt(from, isFloat, channels), weights));
  for (let tap = 1; tap < job.rows.count; tap++) {
    const weight = weights + 4 * tap;
    if (load<f32>(weight) == 0) continue;
    for (let to = result, from = load<usize>(sources + 4 * tap); to < end; to += 16, from += step)
      v128.store(to, added(rule, v128.load(to), pixelAt(from, isFloat, channels), weight));
  }
}

function blendRows(weights: usize, length: i32, result: usize): void {
  if (job.rule == Rule.Sum) blendRowsBy(Rule.Sum, weights, length, result);
  else blendRowsBy(Rule.Fused, weights, length, result);
}

/** Only a sum blends the rows first. */
function blendsColumnsFirst(): bool {
  return job.rule == Rule.Lerp || job.rule == Rule.Fused;
}

/** A row of the image, with its columns blended if they come first. */
function rowOf(y: i32): usize {
  const place = y % job.rows.count;
  const row = ring + place * ringPitch;
  if (load<i32>(ringRows + 4 * place) == y) return row;
  store<i32>(ringRows + 4 * place, y);
  convertRow(y, blendsColumnsFirst() ? pixels : row);
  if (blendsColumnsFirst()) blendColumns(pixels, row);
  return row;
}

function prepare(): void {
  const columns = job.columns;
  const count = job.rows.count;
  prepareColours();
  offsets = allocateZeros((columns.outputs + 3) * columns.count, 4);
  for (let at = 0; at < columns.outputs * columns.count; at++)
    store<usize>(offsets + 4 * at, pixelOf(columns.position(at)) * (job.rule == Rule.Sum ? 16 : 4));
  ringPitch = blendsColumnsFirst() ? 16 * (columns.outputs + 3) : 4 * rowLength();
  ring = allocate(count, ringPitch);
  ringRows = allocate(count, 4);
  memory.fill(ringRows, 255, 4 * count);
  sources = allocate(count, 4);
  pixels = allocate(rowLength(), 16);
}

function pick(row: usize, result: usize): void {
  const from = offsets;
  const end = usize(4 * job.columns.outputs);
  for (let at: usize = 0; at < end; at += 4) store<u32>(result + at, load<u32>(row + load<usize>(from + at)));
}

/** Gives the address of the result. */
export function resize(): usize {
  prepare();
  const rows = job.rows;
  const blended = allocate(job.columns.outputs, 16);
  const result = prepareResult();
  for (let y = 0; y < rows.outputs; y++) {
    const weights = rows.weights + 4 * y * rows.count;
    for (let tap = 0; tap < rows.count; tap++)
      store<usize>(sources + 4 * tap, rowOf(rows.position(y * rows.count + tap)));
    if (job.rule == Rule.Copy) {
      pick(load<usize>(sources), blended);
      writeBytes(blended);
      continue;
    }
    if (job.rule == Rule.Lerp) {
      writeBetween(load<usize>(sources), load<usize>(sources, 4), load<f32>(weights, 4), blended);
      continue;
    }
    if (job.rule == Rule.Fused) blendRows(weights, job.columns.outputs, blended);
    else {
      blendRows(weights, rowLength(), pixels);
      blendColumns(pixels, blended);
    }
    writeFloats(blended);
  }
  return result;
}
