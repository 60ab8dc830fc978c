// Huffman codes, as tables that are looked up by the next bits.
import { allocate, expect } from "./memory";

/** The bits that index a table. Longer codes are rare, and are searched for. */
export const INDEX_BITS = 11;
export const ENTRIES = 1 << INDEX_BITS;

// A table has a code for each index, or 0. For each length follow the first 16 bits that are past its codes, and
// where its symbols are. Last comes the place of its pairs.
const LIMITS = 2 * ENTRIES;
const SYMBOLS = LIMITS + 4 * 17;
export const PAIRS = SYMBOLS + 4 * 17;
const TABLE_BYTES = PAIRS + 4;

/** `counts` are the 16 numbers of codes of each length, which the symbols follow. */
export function buildTable(counts: usize, isDc: bool): usize {
  const table = allocate(TABLE_BYTES, 1);
  memory.fill(table, 0, TABLE_BYTES);
  let symbols = counts + 16;
  for (let length = 1, code = 0; length <= 16; length++, code <<= 1) {
    const count = i32(load<u8>(counts + length - 1));
    // No code may be all ones.
    expect(code + count < 1 << length);
    store<usize>(table + 4 * length, symbols - code, SYMBOLS);
    for (let at = 0; at < count; at++, code++, symbols++) {
      const symbol = i32(load<u8>(symbols));
      expect(!isDc || symbol < 16);
      if (length > INDEX_BITS) continue;
      const spare = INDEX_BITS - length;
      for (let index = code << spare; index < (code + 1) << spare; index++)
        store<u16>(table + 2 * index, (symbol << 8) | length);
    }
    store<i32>(table + 4 * length, code << (16 - length), LIMITS);
  }
  return table;
}

/** The code that some bits start with, if it fits an index, and else 0. */
export function shortCode(table: usize, bits: u64): i32 {
  return load<u16>(table + (usize(bits >> (64 - INDEX_BITS)) << 1));
}

export function codeOf(table: usize, bits: u64): i32 {
  const code = shortCode(table, bits);
  if (code) return code;
  const next = i32(bits >> 48);
  let length = INDEX_BITS + 1;
  while (next >= load<i32>(table + 4 * length, LIMITS)) expect(++length <= 16);
  return (i32(load<u8>(load<usize>(table + 4 * length, SYMBOLS) + (next >> (16 - length)))) << 8) | length;
}

export function lengthOf(code: i32): i32 {
  return code & 255;
}

/** How many zeros come before the coefficient. */
export function runOf(code: i32): i32 {
  return code >> 12;
}

/** How many bits of the coefficient follow the code. */
export function sizeOf(code: i32): i32 {
  return (code >> 8) & 15;
}
