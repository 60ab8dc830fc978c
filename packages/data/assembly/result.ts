// Appends rows to the result: bytes with the channels that are asked for, or the floats that stand for them.
import { job } from "./job";
import { allocate } from "./memory";

let next: usize = 0;

// The engine would build a constant vector anew at each use, so they are loaded.
const WITHOUT_SPARES = memory.data<u8>([0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0], 16);
/** Adding this to a whole number leaves it in the low bits, which is quicker than the instruction that converts. */
const SHIFTER = memory.data<f32>([12582912, 12582912, 12582912, 12582912], 16);

export function prepareResult(): usize {
  next = allocate(job.rows.outputs, job.columns.outputs * job.channels * (job.levelsAt ? 4 : 1));
  return next;
}

export function lerp(a: v128, b: v128, weight: v128): v128 {
  return f32x4.add(a, f32x4.mul(f32x4.sub(b, a), weight));
}

function truncated(pixel: v128, gain: v128, shifter: v128): v128 {
  return i32x4.sub(f32x4.add(f32x4.floor(f32x4.mul(pixel, gain)), shifter), shifter);
}

/** Four pixels as bytes, truncated and saturated as a cast to uint8 does. */
function bytesOf(a: v128, b: v128, c: v128, d: v128, gain: v128): v128 {
  const shifter = v128.load(SHIFTER);
  const low = i16x8.narrow_i32x4_s(truncated(a, gain, shifter), truncated(b, gain, shifter));
  const high = i16x8.narrow_i32x4_s(truncated(c, gain, shifter), truncated(d, gain, shifter));
  return i8x16.narrow_i16x8_u(low, high);
}

/** It also takes each channel back from its place in a word. */
function gains(): v128 {
  return f32x4.mul(f32x4.splat(job.gain), f32x4(1, 1.0 / 256, 1.0 / 65536, 0));
}

/** A row with a vector for each pixel, which is spent. */
export function writeFloats(row: usize): void {
  const gain = gains();
  const end = row + 16 * job.columns.outputs;
  for (let from = row, to = row; from < end; from += 64, to += 16)
    v128.store(
      to,
      bytesOf(v128.load(from), v128.load(from, 16), v128.load(from, 32), v128.load(from, 48), gain),
    );
  writeBytes(row);
}

/** The row that lies a fraction of the way from one such row to another. */
export function writeBetween(upper: usize, lower: usize, fraction: f32, spare: usize): void {
  const gain = gains();
  const weight = f32x4.splat(fraction);
  const end = spare + 4 * job.columns.outputs;
  for (let to = spare; to < end; to += 16, upper += 64, lower += 64) {
    const a = lerp(v128.load(upper), v128.load(lower), weight);
    const b = lerp(v128.load(upper, 16), v128.load(lower, 16), weight);
    const c = lerp(v128.load(upper, 32), v128.load(lower, 32), weight);
    const d = lerp(v128.load(upper, 48), v128.load(lower, 48), weight);
    v128.store(to, bytesOf(a, b, c, d, gain));
  }
  writeBytes(spare);
}

/** A row with four bytes for each pixel. */
export function writeBytes(row: usize): void {
  const end = row + 4 * job.columns.outputs;
  const levels = job.address(job.levelsAt);
  let to = next;
  if (job.levelsAt && job.channels == 3) {
    for (let from = row; from < end; from += 4, to += 12) {
      store<u32>(to, load<u32>(levels + 12 * usize(load<u8>(from))));
      store<u32>(to, load<u32>(levels + 12 * usize(load<u8>(from, 1)), 4), 4);
      store<u32>(to, load<u32>(levels + 12 * usize(load<u8>(from, 2)), 8), 8);
    }
  } else if (job.levelsAt) {
    for (let from = row; from < end; from += 4, to += 4)
      store<u32>(to, load<u32>(levels + 4 * usize(load<u8>(from))));
  } else if (job.channels == 3) {
    const order = v128.load(WITHOUT_SPARES);
    for (let from = row; from < end; from += 16, to += 12)
      v128.store(to, i8x16.swizzle(v128.load(from), order));
    to = next + 3 * job.columns.outputs;
  } else {
    for (let from = row; from < end; from += 4, to++) store<u8>(to, load<u8>(from));
  }
  next = to;
}
