// The coded data between two markers. It is first copied without its stuffed zeros, so that reading bits needs no
// tests, and backwards, so that a little-endian load has the next bit on top.
import { allocate, expect } from "./memory";

/** More than the blocks between two calls of `checkBits` can read. */
const MARGIN = 2048;

/** The eight bytes here have the segment's first bit on top. */
export let origin: usize = 0;
/** How many bits have been read. */
export let position: u32 = 0;
/** Where the marker after the segment is in the file. */
export let nextMarker: usize = 0;
let length: u32 = 0;
let fileEnd: usize = 0;

export function prepareBits(file: usize, size: i32): void {
  expect(size < 1 << 28);
  origin = allocate(size + MARGIN, 1) + size + MARGIN - 8;
  fileEnd = file + size;
}

export function openSegment(start: usize): void {
  const end = fileEnd;
  let from = start;
  let to = origin + 8;
  while (true) {
    expect(from < end);
    const bytes = v128.load(from);
    v128.store(to - 16, i8x16.shuffle(bytes, bytes, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
    const marks = i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(-1)));
    if (!marks) {
      from += 16;
      to -= 16;
      continue;
    }
    from += ctz(marks);
    to -= ctz(marks);
    if (load<u8>(from, 1)) break;
    from += 2;
    to -= 1;
  }
  nextMarker = from;
  position = 0;
  length = u32(origin + 8 - to) << 3;
}

/** A segment must have been read to its last byte. */
export function closeSegment(): void {
  expect(length - position < 8);
}

/** Goes on after the restart marker that is due. */
export function restart(count: i32): void {
  closeSegment();
  expect(i32(load<u8>(nextMarker, 1)) == 0xd0 + (count & 7));
  openSegment(nextMarker + 2);
}

export function checkBits(): void {
  expect(position <= length);
}

/** At least 57 bits from a position, with the first on top. */
export function bitsAt(at: u32): u64 {
  return load<u64>(origin - (at >> 3)) << u64(at & 7);
}

export function moveTo(at: u32): void {
  position = at;
}

/** The first `count` bits, which may be none. */
export function leading(bits: u64, count: i32): i32 {
  return i32((bits >> 1) >> u64(63 - count));
}

/** The first `size` bits as a coefficient, which is negative if it starts with a 0. */
export function signed(bits: u64, size: i32): i32 {
  return leading(bits, size) - (i32(i64(~bits) >> 63) & ((1 << size) - 1));
}
