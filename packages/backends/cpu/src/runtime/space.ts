// Hands out ranges of a linear memory, and grows it when none is free.
import { FIRST_FREE } from "../emit/interface.ts";
import { type LinearMemory, PAGE_BYTES } from "./engine.ts";

export class Space {
  readonly linear: LinearMemory;
  /** The most bytes that it can grow to. */
  readonly limit: number;
  /** Views of it all, which are replaced when it grows. */
  bytes: Uint8Array;
  words: Int32Array;
  /** The free ranges in order of address, none touching another. */
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];

  constructor({ linear, limit }: { linear: LinearMemory; limit: number }) {
    this.linear = linear;
    this.limit = limit;
    this.bytes = new Uint8Array(linear.buffer);
    this.words = new Int32Array(linear.buffer);
    this.give(FIRST_FREE, this.bytes.length - FIRST_FREE);
  }

  /** The lowest free range of a size in whole cache lines, or 0 if there is no room. */
  take(size: number): number {
    const starts = this.#starts;
    const ends = this.#ends;
    let hole = 0;
    while (hole < starts.length && ends[hole] - starts[hole] < size) hole++;
    if (hole === starts.length) return this.#grow(size) ? this.take(size) : 0;
    const address = starts[hole];
    starts[hole] += size;
    if (starts[hole] === ends[hole]) this.#remove(hole);
    return address;
  }

  give(address: number, size: number): void {
    const starts = this.#starts;
    const ends = this.#ends;
    let next = 0;
    for (let high = starts.length; next < high;) {
      const middle = (next + high) >> 1;
      if (starts[middle] < address) next = middle + 1;
      else high = middle;
    }
    const joinsNext = next < starts.length && starts[next] === address + size;
    if (next > 0 && ends[next - 1] === address) {
      ends[next - 1] = joinsNext ? ends[next] : address + size;
      if (joinsNext) this.#remove(next);
    } else if (joinsNext) starts[next] = address;
    else {
      starts.splice(next, 0, address);
      ends.splice(next, 0, address + size);
    }
  }

  #remove(hole: number): void {
    this.#starts.splice(hole, 1);
    this.#ends.splice(hole, 1);
  }

  #grow(size: number): boolean {
    const top = this.bytes.length;
    const lacking = this.#ends.at(-1) === top ? size - (top - this.#starts[this.#starts.length - 1]) : size;
    if (top + lacking > this.limit) return false;
    // Growing is slow, and a page costs nothing until it is used.
    for (const wanted of [Math.min(Math.max(lacking, top / 4), this.limit - top), lacking]) {
      try {
        this.linear.grow(Math.ceil(wanted / PAGE_BYTES));
      } catch (error) {
        if (error instanceof RangeError) continue;
        throw error;
      }
      this.bytes = new Uint8Array(this.linear.buffer);
      this.words = new Int32Array(this.linear.buffer);
      this.give(top, this.bytes.length - top);
      return true;
    }
    return false;
  }
}
