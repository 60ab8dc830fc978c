// Tensors live in plain ArrayBuffers, which the garbage collector frees even in a loop that never yields.
// Making one takes microseconds, so small tensors share slabs. A slab holds few enough of them that keeping
// one tensor keeps little else.
import {
  allocate,
  ARRAY_CLASS,
  type DType,
  type HostArray,
  type Shape,
  sizeOf,
  type TensorType,
  type TypedArray,
} from "@weft/core";
import { byteLength } from "@weft/kernel/internal/host";
import { HUGE_PAGE, LARGE_WORKSPACE } from "./source.ts";

export class NativeBuffer {
  readonly dtype: DType;
  readonly shape: Shape;
  /** What keeps the memory alive. */
  memory: ArrayBufferLike;
  readonly offset: number;
  readonly address: number;

  constructor({ dtype, shape }: TensorType, memory: ArrayBufferLike, offset: number, address: number) {
    this.dtype = dtype;
    this.shape = shape;
    this.memory = memory;
    this.offset = offset;
    this.address = address;
  }

  /** A new owner for its memory, so that disposing of this one frees nothing. */
  move(): NativeBuffer {
    const moved = new NativeBuffer(this, this.memory, this.offset, this.address);
    this.memory = NOTHING;
    return moved;
  }

  view(): TypedArray {
    return new ARRAY_CLASS[this.dtype](this.memory, this.offset, sizeOf(this.shape));
  }
}

/** An ArrayBuffer, and a place in it. */
export interface Block {
  readonly memory: ArrayBufferLike;
  offset: number;
  address: number;
}

export interface System {
  addressOf(view: ArrayBufferView): number;
  adviseHugePages(address: number, bytes: number, dropsContents: 0 | 1): void;
}

const ALIGNMENT = 64;
/** Slots are powers of two from 16 bytes to this. */
const LARGEST_SLOT = 4096;
const SLOTS_PER_SLAB = 16;
const SMALLEST_SLAB = 1024;
/** How much disposed memory waits to be used again, while it is still in the processor's cache. */
const SPARE_BYTES = 64 * 2 ** 20;
const LARGEST_COPY = 64 * 2 ** 20;
/** Below this no tensor has too many elements. */
const LARGEST_UNCLEARED = 2 ** 31;
const NOTHING = new ArrayBuffer(0);

export class Memory {
  readonly #system: System;
  /** By the logarithm of their slots' size. */
  readonly #slabs: ((Block & { end: number }) | undefined)[] = [];
  readonly #spares = new Map<number, Block[]>();
  #spareBytes = 0;

  constructor(system: System) {
    this.#system = system;
  }

  /** Storage with any contents. `bytes` is the type's size, which a caller often knows. */
  allocate(type: TensorType, bytes = byteLength(type)): NativeBuffer {
    if (bytes > LARGEST_SLOT) return this.#allocateLarge(type, bytes);
    const order = bytes <= 16 ? 4 : 32 - Math.clz32(bytes - 1);
    let slab = this.#slabs[order];
    if (slab === undefined || slab.offset === slab.end) {
      const size = Math.max(SMALLEST_SLAB, SLOTS_PER_SLAB << order);
      const { memory, offset, address } = this.block(size);
      slab = this.#slabs[order] = { memory, offset, address, end: offset + size };
    }
    const buffer = new NativeBuffer(type, slab.memory, slab.offset, slab.address);
    slab.offset += 1 << order;
    slab.address += 1 << order;
    return buffer;
  }

  /** Aligned memory that has not been cleared. It throws a RangeError if there is no room. */
  block(bytes: number, alignment = ALIGNMENT): Block {
    const size = bytes + alignment;
    const view = size < LARGEST_UNCLEARED ? Buffer.allocUnsafeSlow(size) : new Float64Array(size / 8 + 1);
    const start = this.#system.addressOf(view);
    const address = Math.ceil(start / alignment) * alignment;
    if (bytes >= 2 * HUGE_PAGE) this.#system.adviseHugePages(address, bytes, 0);
    return { memory: view.buffer, offset: address - start, address };
  }

  /** A block that runs use over and over, which is worth whole huge pages. */
  workspace(bytes: number): Block {
    if (bytes < LARGE_WORKSPACE) return this.block(bytes);
    const rounded = Math.ceil(bytes / HUGE_PAGE) * HUGE_PAGE;
    const block = this.block(rounded, HUGE_PAGE);
    this.#system.adviseHugePages(block.address, rounded, 1);
    return block;
  }

  /** Takes an array over. All but a huge one is copied, once, so that its every use is aligned. */
  adopt(array: HostArray): NativeBuffer {
    if (array.data.byteLength > LARGEST_COPY) return this.#wrap(array);
    const buffer = this.allocate(array, array.data.byteLength);
    buffer.view().set(array.data);
    return buffer;
  }

  release(buffer: NativeBuffer): void {
    const { memory, offset, address } = buffer;
    const bytes = byteLength(buffer);
    buffer.memory = NOTHING;
    const isBlock =
      bytes > LARGEST_SLOT && memory.byteLength === bytes + ALIGNMENT && address % ALIGNMENT === 0;
    if (!isBlock || bytes > SPARE_BYTES) return;
    if (this.#spareBytes + bytes > SPARE_BYTES) {
      this.#spares.clear();
      this.#spareBytes = 0;
    }
    const spares = this.#spares.get(bytes) ?? [];
    spares.push({ memory, offset, address });
    this.#spares.set(bytes, spares);
    this.#spareBytes += bytes;
  }

  #allocateLarge(type: TensorType, bytes: number): NativeBuffer {
    let block = this.#spares.get(bytes)?.pop();
    if (block) this.#spareBytes -= bytes;
    else if (bytes < LARGEST_UNCLEARED) block = this.#tryBlock(bytes);
    if (block) return new NativeBuffer(type, block.memory, block.offset, block.address);
    // Core words the error if there is no room. Fresh pages are clear anyway.
    return this.#wrap({ dtype: type.dtype, shape: type.shape, data: allocate(type) });
  }

  #wrap(array: HostArray): NativeBuffer {
    const { data } = array;
    return new NativeBuffer(array, data.buffer, data.byteOffset, this.#system.addressOf(data));
  }

  #tryBlock(bytes: number): Block | undefined {
    try {
      return this.block(bytes);
    } catch {
      return undefined;
    }
  }
}
