// Where tensors are. Programs can reach only the linear memory, but nothing there is garbage collected, and
// finalizers never run in a loop that does not yield. So the linear memory is only a cache: a buffer enters it
// when a run needs it, and moves to an array of its own when it has not been used for a while. If it is dead
// by then, the collector frees that array.
import {
  ARRAY_CLASS,
  type DType,
  formatType,
  type HostArray,
  OutOfMemoryError,
  type Shape,
  sizeOf,
  type TensorType,
  type TypedArray,
} from "@weft/core";
import { aligned, byteLength } from "@weft/kernel/internal/host";
import type { Space } from "./space.ts";

/** Time is counted in bytes that have entered. A buffer stays at least this long after its last use. */
const LEASE = 8 * 2 ** 20;
const SWEEP_EVERY = LEASE / 8;
/** What a small buffer counts as, so that there are never many of them to look through. */
const LEAST_COUNTED = 4096;
/** A buffer that is used more often than this is likely to stay, and is not kept twice. */
const USES_WITH_COPY = 2;

/** One tensor's elements. A result has them in neither place until its run begins. */
export class Storage {
  readonly type: TensorType;
  readonly bytes: number;
  /** In the linear memory, or 0. */
  address = 0;
  /** Outside it. Where there are both, they are equal. */
  array: TypedArray | undefined;
  /** Whether nothing has been put in it yet. */
  isBlank: boolean;
  expiry = 0;
  uses = 0;
  /** Its position among the residents. */
  seat = -1;

  constructor(type: TensorType, bytes: number, array?: TypedArray) {
    this.type = type;
    this.bytes = bytes;
    this.array = array;
    this.isBlank = !array;
  }

  /** Its elements in the linear memory have changed. */
  noteWritten(): void {
    this.array = undefined;
    this.isBlank = false;
  }
}

const NOTHING = new Storage({ dtype: "uint8", shape: [0] }, 0);

export class CpuBuffer {
  readonly dtype: DType;
  readonly shape: Shape;
  storage: Storage;

  constructor(storage: Storage) {
    this.dtype = storage.type.dtype;
    this.shape = storage.type.shape;
    this.storage = storage;
  }

  /** Storage with any contents. */
  static of({ dtype, shape }: TensorType, bytes = byteLength({ dtype, shape })): CpuBuffer {
    return new CpuBuffer(new Storage({ dtype, shape }, bytes));
  }

  /** Takes an array over. */
  static adopt({ dtype, shape, data }: HostArray): CpuBuffer {
    return new CpuBuffer(new Storage({ dtype, shape }, data.byteLength, data));
  }

  move(): CpuBuffer {
    const moved = new CpuBuffer(this.storage);
    this.storage = NOTHING;
    return moved;
  }
}

/** The buffers of a run that is under way. An output with a run-time length has none. */
export type Held = readonly (CpuBuffer | undefined)[];

export class Memory {
  readonly space: Space;
  readonly #residents: Storage[] = [];
  /** What must stay where it is, for each run that is under way. An effect may start another. */
  readonly #held: Held[] = [];
  #time = 0;
  #nextSweep = SWEEP_EVERY;

  constructor(space: Space) {
    this.space = space;
  }

  /** Brings buffers in, and keeps them in place until `letGo`, which must follow even if this throws. */
  hold(buffers: Held): void {
    this.#held.push(buffers);
    let total = 0;
    for (let i = 0; i < buffers.length; i++) {
      const storage = buffers[i]?.storage;
      if (!storage) continue;
      total += storage.bytes;
      if (storage.address === 0) this.#enter(storage);
      else if (++storage.uses > USES_WITH_COPY) storage.array = undefined;
    }
    // However much a run uses, bringing it all in again then costs no more than what has entered meanwhile.
    const expiry = this.#time + LEASE + total / 2;
    for (let i = 0; i < buffers.length; i++) {
      const storage = buffers[i]?.storage;
      if (storage) storage.expiry = expiry;
    }
  }

  letGo(): void {
    this.#held.pop();
  }

  /** A range that is no tensor's, or 0 if there is no room even without the tensors that can leave. */
  tryTake(size: number): number {
    const address = this.space.take(size);
    if (address !== 0 || size > this.space.limit) return address;
    this.evict(Infinity);
    return this.space.take(size);
  }

  take(size: number): number {
    const address = this.tryTake(size);
    if (address !== 0) return address;
    const megabytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;
    throw new OutOfMemoryError(
      `There is no room for ${megabytes(size)} more. On the cpu backend, the inputs, results and working ` +
        `memory of one call must fit WebAssembly's ${megabytes(this.space.limit)}.`,
      { fix: "Use a smaller batch or model, or the native backend." },
    );
  }

  /** An array that stays valid whatever happens to the linear memory. */
  read({ storage }: CpuBuffer): TypedArray {
    return (storage.array ??= this.copyOut(storage.type, storage.address));
  }

  copyOut(type: TensorType, address: number): TypedArray {
    const view = new ARRAY_CLASS[type.dtype](this.space.bytes.buffer, address, sizeOf(type.shape));
    try {
      return view.slice();
    } catch (cause) {
      throw new OutOfMemoryError(`There is no room for ${formatType(type)} (${view.byteLength} bytes).`, {
        fix: "Keep fewer tensors, or dispose of those that are done with.",
        cause,
      });
    }
  }

  release(buffer: CpuBuffer): void {
    // A run may still read a buffer that its effect disposes of, so that one leaves in its own time.
    if (this.#held.length > 0) return;
    if (buffer.storage.address !== 0) this.#leave(buffer.storage);
    buffer.storage = NOTHING;
  }

  /** Moves out the buffers that no run holds, and whose lease is over by a time. */
  evict(time: number): void {
    const held = new Set(this.#held.flat().map((buffer) => buffer?.storage));
    const residents = this.#residents;
    for (let seat = residents.length - 1; seat >= 0; seat--) {
      const storage = residents[seat];
      if (storage.expiry > time || held.has(storage)) continue;
      if (!storage.isBlank) storage.array ??= this.copyOut(storage.type, storage.address);
      this.#leave(storage);
    }
  }

  #enter(storage: Storage): void {
    this.#time += Math.max(LEAST_COUNTED, storage.bytes);
    if (this.#time >= this.#nextSweep) {
      this.#nextSweep = this.#time + SWEEP_EVERY;
      this.evict(this.#time);
    }
    const { array, bytes, type } = storage;
    const address = this.take(aligned(bytes || 1));
    if (array) new ARRAY_CLASS[type.dtype](this.space.bytes.buffer, address, array.length).set(array);
    storage.address = address;
    storage.uses = 0;
    storage.seat = this.#residents.push(storage) - 1;
  }

  #leave(storage: Storage): void {
    const residents = this.#residents;
    const last = residents[residents.length - 1];
    residents[(last.seat = storage.seat)] = last;
    residents.pop();
    this.space.give(storage.address, aligned(storage.bytes || 1));
    storage.address = 0;
  }
}
