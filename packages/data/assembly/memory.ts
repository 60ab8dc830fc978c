// All that one image needs is taken from the start of the heap, and dropped when the next one comes.

const MOST_BYTES: u64 = 512 << 20;
/** A vector, or a step of a few, may run past the end of a row. */
const SLACK: u64 = 128;

let used: usize = 0;

/** Gives the image up unless a condition holds. The caller sees a trap, and leaves the file to sharp. */
export function expect(condition: bool): void {
  if (!condition) unreachable();
}

export function forgetAll(): void {
  used = (__heap_base + 63) & ~63;
}

/** Room for `count` things of `size` bytes, with any contents. */
export function allocate(count: i32, size: i32): usize {
  const start = used;
  const end = (u64(start) + u64(u32(count)) * u64(u32(size)) + SLACK) & ~63;
  expect(end <= MOST_BYTES);
  const missing = i32(end >> 16) + 1 - memory.size();
  if (missing > 0) expect(memory.grow(missing) >= 0);
  used = usize(end);
  return start;
}

export function allocateZeros(count: i32, size: i32): usize {
  const start = allocate(count, size);
  memory.fill(start, 0, count * size);
  return start;
}
