// An image's components: brightness, and two of colour unless it is grey. Colour may have half the rows or columns.
import { job } from "./job";
import { allocate, allocateZeros, expect } from "./memory";

/** The bytes of a block's 64 coefficients. */
export const BLOCK = 128;

@unmanaged
export class Component {
  id: i32;
  /** Its blocks in a unit, which is what the file interleaves. */
  across: i32;
  down: i32;
  /** 1 along an axis on which it has half the image's size, and else 0. */
  halvedAcross: i32;
  halvedDown: i32;
  width: i32;
  height: i32;
  /** The blocks in a row, with those that fill up the last unit. */
  pitch: i32;
  quantiser: i32;
  /** Of all its blocks if the file is progressive, and else of one row of units. */
  coefficients: usize;
  samples: usize;
  /** A byte for each row of blocks: whether any pixel that is asked for depends on it. */
  wanted: usize;
  /** A byte for each coefficient: 0 until a scan has it, and then one more than its lowest known bit. */
  progress: usize;
  dcTable: usize;
  acTable: usize;
  lastDc: i32;

  block(row: i32, column: i32): usize {
    return this.coefficients + (row * this.pitch + column) * BLOCK;
  }

  rowOfSamples(row: i32): usize {
    return this.samples + row * this.pitch * 8;
  }

  /** The row that a row of the image lies in. */
  nearRow(y: i32): i32 {
    return y >> this.halvedDown;
  }

  /** The other row that it takes a quarter from. */
  farRow(y: i32): i32 {
    return this.halvedDown ? max(0, min((y >> 1) + (y & 1) * 2 - 1, this.height - 1)) : y;
  }
}

const COMPONENTS = memory.data(3 * offsetof<Component>(), 16);

export let componentCount = 0;
export let unitsAcross = 0;
export let unitsDown = 0;

export function component(at: i32): Component {
  return changetype<Component>(COMPONENTS + at * offsetof<Component>());
}

export function dividedUp(size: i32, by: i32): i32 {
  return (size + by - 1) / by;
}

/** Reads the three bytes that a frame's header has for each component, and sets their memory aside. */
export function layOut(entries: usize, count: i32, isProgressive: bool): void {
  componentCount = count;
  const first = component(0);
  for (let at = 0; at < count; at++) {
    const part = component(at);
    const sampling = i32(load<u8>(entries + 3 * at, 1));
    expect(sampling == 0x11 || (at == 0 && (sampling == 0x12 || sampling == 0x21 || sampling == 0x22)));
    part.id = load<u8>(entries + 3 * at);
    for (let other = 0; other < at; other++) expect(component(other).id != part.id);
    part.quantiser = load<u8>(entries + 3 * at, 2);
    part.across = count == 1 ? 1 : sampling >> 4;
    part.down = count == 1 ? 1 : sampling & 15;
    part.halvedAcross = first.across - part.across;
    part.halvedDown = first.down - part.down;
    part.width = dividedUp(job.width, 1 << part.halvedAcross);
    part.height = dividedUp(job.height, 1 << part.halvedDown);
    // libjpeg does not smooth so narrow a component.
    expect(part.width > 2 || !part.halvedAcross);
    unitsAcross = dividedUp(job.width, 8 * first.across);
    unitsDown = dividedUp(job.height, 8 * first.down);
    part.pitch = unitsAcross * part.across;
    const rows = unitsDown * part.down;
    part.samples = allocate(rows * part.pitch, 64);
    part.coefficients = allocateZeros((isProgressive ? rows : part.down) * part.pitch, BLOCK);
    part.progress = allocateZeros(64, 1);
    part.wanted = allocateZeros(rows, 1);
    markWanted(part);
  }
}

function markWanted(part: Component): void {
  const rows = job.rows;
  for (let at = 0; at < rows.outputs * rows.count; at++) {
    store<u8>(part.wanted + (part.nearRow(rows.position(at)) >> 3), 1);
    store<u8>(part.wanted + (part.farRow(rows.position(at)) >> 3), 1);
  }
}
