// Walks a file's segments. It takes only what is tidy, and what libjpeg would read in the same way.
import { closeSegment, nextMarker, openSegment, prepareBits } from "./bits";
import { BLOCK, component, componentCount, layOut } from "./frame";
import { buildTable } from "./huffman";
import { placeOf, QUANTISERS } from "./idct";
import { job } from "./job";
import { expect } from "./memory";
import { finishProgression, prepareProgression, readProgressiveScan } from "./progressive";
import { readSequentialScan } from "./sequential";

enum Marker {
  Baseline = 0xc0,
  Extended = 0xc1,
  Progressive = 0xc2,
  Codes = 0xc4,
  End = 0xd9,
  Scan = 0xda,
  Quantisers = 0xdb,
  Interval = 0xdd,
  FirstApplication = 0xe0,
  Adobe = 0xee,
  LastApplication = 0xef,
  Comment = 0xfe,
}

const LONGEST_SIDE = 65500;
/** A table takes some hundred times the memory of its definition. Encoders define about ten. */
const MOST_TABLES = 256;

/** The four Huffman tables for first coefficients, and the four for the others. 0 for one that is not defined. */
const TABLES = memory.data(8 * 4, 4);

let frame = 0;
let scans = 0;
let tableCount = 0;
let interval = 0;
/** A bit for each table of steps that is defined. */
let quantisers = 0;

function byteAt(at: usize): i32 {
  return load<u8>(at);
}

function wordAt(at: usize): i32 {
  return (byteAt(at) << 8) | byteAt(at + 1);
}

/** Leaves the wanted samples in the components. */
export function readFile(file: usize, size: i32): void {
  frame = scans = tableCount = interval = quantisers = 0;
  memory.fill(TABLES, 0, 8 * 4);
  prepareBits(file, size);
  let at = file + 2;
  while (true) {
    expect(at + 2 <= file + size && byteAt(at) == 0xff);
    const marker = byteAt(at + 1);
    if (marker == Marker.End) break;
    if (marker == 0xff) {
      at++;
      continue;
    }
    const end = at + 2 + wordAt(at + 2);
    expect(end >= at + 4 && end <= file + size);
    readSegment(marker, at + 4, end);
    at = marker == Marker.Scan ? nextMarker : end;
  }
  expect(scans > 0);
  if (frame == Marker.Progressive) finishProgression();
}

function readSegment(marker: i32, start: usize, end: usize): void {
  if (marker >= Marker.Baseline && marker <= Marker.Progressive) readFrame(marker, start, end);
  else if (marker == Marker.Codes) readCodes(start, end);
  else if (marker == Marker.Quantisers) readQuantisers(start, end);
  else if (marker == Marker.Scan) readScan(start, end);
  else if (marker == Marker.Interval) {
    expect(end == start + 2);
    interval = wordAt(start);
  } else if (marker == Marker.Adobe) {
    // It may say that the components are not brightness and colour. Of a grey image it says nothing.
    expect(end < start + 12 || byteAt(start + 11) == 1 || job.isGrey != 0);
  } else
    expect(
      marker == Marker.Comment || (marker >= Marker.FirstApplication && marker <= Marker.LastApplication),
    );
}

function readFrame(marker: i32, start: usize, end: usize): void {
  const count = job.isGrey ? 1 : 3;
  expect(!frame && end == start + 6 + 3 * count && byteAt(start) == 8 && byteAt(start + 5) == count);
  expect(wordAt(start + 1) == job.height && wordAt(start + 3) == job.width);
  expect(max(job.height, job.width) <= LONGEST_SIDE);
  // Components named R, G and B are those colours.
  expect(byteAt(start + 6) != 0x52);
  frame = marker;
  layOut(start + 6, count, frame == Marker.Progressive);
  if (frame == Marker.Progressive) prepareProgression();
}

function readCodes(start: usize, end: usize): void {
  let at = start;
  while (at < end) {
    expect(++tableCount <= MOST_TABLES);
    const name = byteAt(at);
    let count = 0;
    for (let length = 1; length <= 16; length++) count += byteAt(at + length);
    expect((name & ~0x13) == 0 && count <= 256 && at + 17 + count <= end);
    store<usize>(TABLES + 4 * ((name >> 2) | (name & 3)), buildTable(at + 1, name < 16));
    at += 17 + count;
  }
}

function readQuantisers(start: usize, end: usize): void {
  for (let at = start; at < end;) {
    const name = byteAt(at++);
    const size = (name >> 4) + 1;
    expect((name & ~0x13) == 0 && at + 64 * size <= end && !scans);
    quantisers |= 1 << (name & 3);
    for (let k = 0; k < 64; k++, at += size)
      store<i16>(QUANTISERS + (name & 3) * BLOCK + placeOf(k), size == 1 ? byteAt(at) : wordAt(at));
  }
}

function readScan(start: usize, end: usize): void {
  const count = byteAt(start);
  expect(frame != 0 && count > 0 && end == start + 4 + 2 * count);
  let members = 0;
  for (let entry = start + 1, at = 0; entry < end - 3; entry += 2, at++) {
    while (at < componentCount && component(at).id != byteAt(entry)) at++;
    const tables = byteAt(entry + 1);
    expect(at < componentCount && (tables & ~0x33) == 0);
    const part = component(at);
    expect(part.quantiser < 4 && (quantisers & (1 << part.quantiser)) != 0);
    part.dcTable = load<usize>(TABLES + 4 * (tables >> 4));
    part.acTable = load<usize>(TABLES + 4 * (4 + (tables & 3)));
    part.lastDc = 0;
    expect(frame == Marker.Progressive || (part.dcTable != 0 && part.acTable != 0));
    members |= 1 << at;
  }
  openSegment(end);
  if (frame == Marker.Progressive) readProgressiveScan(members, end - 3, interval);
  else {
    expect(!scans && count == componentCount && wordAt(end - 3) == 63 && byteAt(end - 1) == 0);
    readSequentialScan(interval);
  }
  closeSegment();
  scans++;
}
