// The scans of a progressive file. Each has a band of the zigzag: first its upper bits, and then one more at a time.
import { bitsAt, checkBits, leading, moveTo, position, restart, signed } from "./bits";
import { component, Component, componentCount, dividedUp, unitsAcross, unitsDown } from "./frame";
import { codeOf, lengthOf, runOf, sizeOf } from "./huffman";
import { placeOf, transformBlocks } from "./idct";
import { allocateZeros, expect } from "./memory";

let first = 0;
let last = 0;
let lowBit = 0;
let isRefining = false;
/** How many more blocks have no new coefficient in the band. */
let emptyBlocks = 0;

/** For each component, a word for each block, with a bit for each coefficient that is not 0. */
const FILLED = memory.data(3 * 4, 4);

export function prepareProgression(): void {
  for (let at = 0; at < componentCount; at++)
    store<usize>(FILLED + 4 * at, allocateZeros(unitsDown * component(at).down * component(at).pitch, 8));
}

function readDc(part: Component, block: usize): void {
  const bits = bitsAt(position);
  if (isRefining) {
    store<i16>(block, i32(load<i16>(block)) | (leading(bits, 1) << lowBit));
    moveTo(position + 1);
    return;
  }
  const code = codeOf(part.dcTable, bits);
  part.lastDc += signed(bits << lengthOf(code), sizeOf(code));
  expect(abs(part.lastDc) < 1 << 15);
  store<i16>(block, part.lastDc << lowBit);
  moveTo(position + lengthOf(code) + sizeOf(code));
}

function readBand(table: usize, block: usize, word: usize): void {
  if (emptyBlocks) {
    emptyBlocks--;
    return;
  }
  let at = position;
  let filled = load<u64>(word);
  for (let k = first; k <= last; k++) {
    const bits = bitsAt(at);
    const code = codeOf(table, bits);
    const size = sizeOf(code);
    const run = runOf(code);
    at += lengthOf(code) + size;
    if (!size && run < 15) {
      emptyBlocks = (1 << run) + leading(bits << lengthOf(code), run) - 1;
      at += run;
      break;
    }
    k += run;
    expect(k <= last && size + lowBit < 15);
    store<i16>(block + placeOf(k), signed(bits << lengthOf(code), size) << lowBit);
    filled |= u64(size != 0) << k;
  }
  store<u64>(word, filled);
  moveTo(at);
}

/** Gives one more bit to each of some coefficients, and returns the position after those bits. */
function correct(block: usize, which: u64, from: u32): u32 {
  let at = from;
  for (let rest = which; rest; rest &= rest - 1, at++) {
    const place = block + placeOf(i32(ctz(rest)));
    const value = i32(load<i16>(place));
    const bit = i32(bitsAt(at) >> 63) << lowBit;
    store<i16>(place, value + bit * ((value >> 31) | 1));
  }
  return at;
}

/** A run counts only the coefficients that are still 0. Each other one that it passes has a bit after the code. */
function refineBand(table: usize, block: usize, word: usize): void {
  const filled = load<u64>(word);
  let ahead = (u64.MAX_VALUE << first) & (u64.MAX_VALUE >> (63 - last));
  let at = position;
  while (ahead && !emptyBlocks) {
    const bits = bitsAt(at);
    const code = codeOf(table, bits);
    const size = sizeOf(code);
    const run = runOf(code);
    at += lengthOf(code) + size;
    if (!size && run < 15) {
      emptyBlocks = (1 << run) + leading(bits << lengthOf(code), run);
      at += run;
      break;
    }
    let zeros = ahead & ~filled;
    for (let passed = 0; passed < run; passed++) zeros &= zeros - 1;
    expect(zeros != 0 && size <= 1);
    const k = ctz(zeros);
    const reached = zeros ^ (zeros - 1);
    at = correct(block, ahead & reached & filled, at);
    ahead &= ~reached;
    store<i16>(block + placeOf(i32(k)), signed(bits << lengthOf(code), size) << lowBit);
    store<u64>(word, load<u64>(word) | (u64(size) << k));
  }
  if (emptyBlocks) {
    at = correct(block, ahead & filled, at);
    emptyBlocks--;
  }
  moveTo(at);
}

function readBlock(index: i32, row: i32, column: i32): void {
  const part = component(index);
  const block = part.block(row, column);
  const word = load<usize>(FILLED + 4 * index) + 8 * (row * part.pitch + column);
  if (first == 0) readDc(part, block);
  else if (isRefining) refineBand(part.acTable, block, word);
  else readBand(part.acTable, block, word);
}

/** `members` has a bit for each component in the scan, and `band` is the last three bytes of its header. */
export function readProgressiveScan(members: i32, band: usize, interval: i32): void {
  takeBand(members, band);
  const isAlone = popcnt(members) == 1;
  const only = component(ctz(members));
  const across = isAlone ? dividedUp(only.width, 8) : unitsAcross;
  const down = isAlone ? dividedUp(only.height, 8) : unitsDown;
  emptyBlocks = 0;
  for (let row = 0, unit = 0; row < down; row++) {
    for (let column = 0; column < across; column++, unit++) {
      if (interval && unit && unit % interval == 0) {
        restart(unit / interval - 1);
        emptyBlocks = 0;
        for (let at = 0; at < componentCount; at++) component(at).lastDc = 0;
      }
      if (isAlone) readBlock(ctz(members), row, column);
      else readUnit(members, row, column);
      checkBits();
    }
  }
}

function readUnit(members: i32, row: i32, column: i32): void {
  for (let rest = members; rest; rest &= rest - 1) {
    const part = component(ctz(rest));
    for (let y = 0; y < part.down; y++)
      for (let x = 0; x < part.across; x++)
        readDc(part, part.block(row * part.down + y, column * part.across + x));
  }
}

/** Each scan must take up where the last one of its band left off. */
function takeBand(members: i32, band: usize): void {
  first = load<u8>(band);
  last = load<u8>(band, 1);
  lowBit = load<u8>(band, 2) & 15;
  const highBit = i32(load<u8>(band, 2)) >> 4;
  isRefining = highBit != 0;
  expect(first == 0 ? last == 0 : first <= last && last < 64 && popcnt(members) == 1);
  expect(lowBit <= 13 && (!isRefining || highBit == lowBit + 1));
  for (let rest = members; rest; rest &= rest - 1) {
    const part = component(ctz(rest));
    expect(first == 0 ? isRefining || part.dcTable != 0 : part.acTable != 0 && load<u8>(part.progress) != 0);
    for (let k = first; k <= last; k++) {
      expect(i32(load<u8>(part.progress + k)) == (isRefining ? highBit + 1 : 0));
      store<u8>(part.progress + k, lowBit + 1);
    }
  }
}

export function finishProgression(): void {
  for (let at = 0; at < componentCount; at++) {
    const part = component(at);
    // libjpeg guesses at what is missing.
    for (let k = 0; k < 64; k++) expect(load<u8>(part.progress + k) == 1);
    for (let row = 0; row < unitsDown * part.down; row++) transformBlocks(part, row, row);
  }
}
