// The one scan of a baseline file. Most of a decoder's time goes into waiting for each code's length before it can
// look the next one up, so an entry here holds two whole coefficients wherever their bits fit its index.
import { bitsAt, checkBits, moveTo, origin, position, restart, signed } from "./bits";
import { BLOCK, component, Component, componentCount, unitsAcross, unitsDown } from "./frame";
import { codeOf, ENTRIES, INDEX_BITS, lengthOf, PAIRS, runOf, shortCode, sizeOf } from "./huffman";
import { placeOf, transformBlocks } from "./idct";
import { allocate, expect } from "./memory";

/** The step of the code that ends a block, which tells it from a run that goes past the end. */
const END = 128;
const LAST = 63;

const SECOND_VALUE = u64(0xffff) << 48;
const BOTH_LENGTHS_AND_STEPS: u64 = 0xff0000ff;

// An entry has four bytes: the length of both coefficients' bits, that of the first's, and how far on in the zigzag
// the first and the second are. Then come their values. An entry with one coefficient has it as its second too. One
// whose first is too long has the lengths 0.

function entryOf(length: i32, step: i32, value: i32): u64 {
  return (u64(u32(u16(value)) * 0x10001) << 32) | u64(u32(length * 0x101 + step * 0x1010000));
}

function entryAt(pairs: usize, bits: u64): u64 {
  return load<u64>(pairs + (usize(bits >> (64 - INDEX_BITS)) << 3));
}

function bothLengths(entry: u64): i32 {
  return i32(entry) & 255;
}

function firstLength(entry: u64): i32 {
  return (i32(entry) >> 8) & 255;
}

function firstStep(entry: u64): i32 {
  return (i32(entry) >> 16) & 255;
}

function bothSteps(entry: u64): i32 {
  return i32(entry) >>> 24;
}

function firstValue(entry: u64): i32 {
  return i32(entry >> 32);
}

function secondValue(entry: u64): i32 {
  return i32(entry >> 48);
}

function stepOf(code: i32): i32 {
  return sizeOf(code) || runOf(code) == 15 ? runOf(code) + 1 : END;
}

/** The entry for the first coefficient in each index. */
const SINGLES = memory.data(8 * ENTRIES, 8);

function buildPairs(table: usize): void {
  for (let index = 0; index < ENTRIES;) {
    const bits = u64(index) << (64 - INDEX_BITS);
    const code = shortCode(table, bits);
    const length = lengthOf(code) + sizeOf(code);
    const fits = code != 0 && length <= INDEX_BITS;
    const value = signed(bits << lengthOf(code), sizeOf(code));
    const entry = fits ? entryOf(length, stepOf(code), value) : entryOf(0, END, 0);
    for (const end = index + (fits ? ENTRIES >> length : 1); index < end; index++)
      store<u64>(8 * index, entry, SINGLES);
  }
  const pairs = allocate(ENTRIES, 8);
  store<usize>(table, pairs, PAIRS);
  for (let index = 0; index < ENTRIES; index++) {
    const first = load<u64>(8 * index, SINGLES);
    const second = load<u64>(8 * ((index << firstLength(first)) & (ENTRIES - 1)), SINGLES);
    const fits = u32(firstLength(second) - 1) < u32(INDEX_BITS - firstLength(first));
    const both = (first & ~SECOND_VALUE) + (second & (SECOND_VALUE | BOTH_LENGTHS_AND_STEPS));
    store<u64>(pairs + 8 * index, select(both, first, fits && firstStep(first) != END));
  }
}

const NOWHERE = memory.data(2, 2);

/** Where to store a coefficient that may be past the block's end. A branch would be hard to predict. */
function placeIn(block: usize, k: i32): usize {
  return select(block + placeOf(k & LAST), NOWHERE, k <= LAST);
}

function putBoth(block: usize, k: i32, entry: u64): i32 {
  const first = block + placeOf(k + firstStep(entry));
  const second = block + placeOf(k + bothSteps(entry));
  store<i16>(first, firstValue(entry));
  store<i16>(second, secondValue(entry));
  return k + bothSteps(entry);
}

/** It takes and gives the position in the bits. */
function readBlock(part: Component, block: usize, from: u32): u32 {
  const start = origin;
  const pairs = load<usize>(part.acTable, PAIRS);
  let at = from;
  let bits = bitsAt(at);
  const dc = codeOf(part.dcTable, bits);
  const level = part.lastDc + signed(bits << lengthOf(dc), sizeOf(dc));
  part.lastDc = level;
  store<i16>(block, level);
  at += lengthOf(dc) + sizeOf(dc);
  bits <<= lengthOf(dc) + sizeOf(dc);
  let k = 0;
  while (k < LAST) {
    let entry = entryAt(pairs, bits);
    while (k + bothSteps(entry) < LAST) {
      // One load has the bits of four entries, and the index of the next.
      bits = load<u64>(start - (at >> 3)) << u64(at & 7);
      let spare = 4;
      do {
        bits <<= entry;
        at += bothLengths(entry);
        // All loads come before the stores, since a processor may not let them pass a store whose place is not known.
        const next = entryAt(pairs, bits);
        k = putBoth(block, k, entry);
        entry = next;
      } while (--spare && k + bothSteps(entry) < LAST);
    }
    if (bothLengths(entry)) {
      // This ends the block. If its first coefficient does, the second belongs to the next block.
      const first = k + firstStep(entry);
      const isOne = first >= LAST;
      at += select(firstLength(entry), bothLengths(entry), isOne);
      k = select(first, k + bothSteps(entry), isOne);
      const firstPlace = placeIn(block, first);
      store<i16>(placeIn(block, k), secondValue(entry));
      store<i16>(firstPlace, firstValue(entry));
      break;
    }
    bits = bitsAt(at);
    const code = codeOf(part.acTable, bits);
    k += stepOf(code);
    store<i16>(placeIn(block, k), signed(bits << lengthOf(code), sizeOf(code)));
    at += lengthOf(code) + sizeOf(code);
    bits <<= lengthOf(code) + sizeOf(code);
  }
  expect(u32(k - LAST - 1) >= u32(END - LAST - 1));
  return at;
}

function readUnit(column: i32, from: u32): u32 {
  const first = component(0);
  const upper = first.block(0, column * first.across);
  const lower = upper + first.pitch * BLOCK;
  let at = readBlock(first, upper, from);
  if (first.across == 2) at = readBlock(first, upper + BLOCK, at);
  if (first.down == 2) at = readBlock(first, lower, at);
  if (first.down == 2 && first.across == 2) at = readBlock(first, lower + BLOCK, at);
  if (componentCount == 1) return at;
  at = readBlock(component(1), component(1).block(0, column), at);
  return readBlock(component(2), component(2).block(0, column), at);
}

/** `interval` is the number of units between restart markers, or 0. */
export function readSequentialScan(interval: i32): void {
  for (let at = 0; at < componentCount; at++)
    if (!load<usize>(component(at).acTable, PAIRS)) buildPairs(component(at).acTable);
  for (let row = 0, unit = 0; row < unitsDown; row++) {
    for (let column = 0; column < unitsAcross; column++, unit++) {
      const restarts = interval && unit && unit % interval == 0;
      if (restarts) restart(unit / interval - 1);
      if (restarts) for (let at = 0; at < componentCount; at++) component(at).lastDc = 0;
      moveTo(readUnit(column, position));
      checkBits();
    }
    for (let at = 0; at < componentCount; at++) {
      const part = component(at);
      for (let y = 0; y < part.down; y++) transformBlocks(part, row * part.down + y, y);
      memory.fill(part.coefficients, 0, part.down * part.pitch * BLOCK);
    }
  }
}
