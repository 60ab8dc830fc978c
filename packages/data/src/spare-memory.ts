// Memory for pixels that are needed only for a moment. Fresh memory costs page faults and cache misses, and V8 does a
// full collection for every few megabytes of it, which adds up to more than a resize takes.
import {
  allocate,
  ARRAY_CLASS,
  bytesOf,
  sizeOf,
  type TensorType,
  type TypedArray,
} from "@weft/core/internal";

const MOST_SPARE_BYTES = 64 * 2 ** 20;
/** Keeps the search short. */
const MOST_SPARES = 512;

/** The last one to come back, which is the likeliest to be in the cache, is at the end. */
const spares: ArrayBufferLike[] = [];
let spareBytes = 0;
const lent = new WeakSet<ArrayBufferLike>();

/** Bytes with any contents, in memory that may be larger. */
export function borrow(length: number): Uint8Array {
  // Rounding up by at most a quarter lets images of nearly one size take turns.
  const grain = 2 ** Math.max(0, Math.floor(Math.log2(length)) - 2);
  const memory = takeSpare(length, 2 * length) ?? new ArrayBuffer(Math.ceil(length / grain) * grain);
  lent.add(memory);
  return new Uint8Array(memory, 0, length);
}

/** An array with any contents and no room to spare, since a user may keep it. It is then simply collected. */
export function borrowExactly(type: TensorType): TypedArray {
  const size = sizeOf(type.shape);
  const memory = takeSpare(size * bytesOf(type.dtype), size * bytesOf(type.dtype));
  const data = memory ? new ARRAY_CLASS[type.dtype](memory, 0, size) : allocate(type);
  lent.add(data.buffer);
  return data;
}

/** Says that an array has had its last use. Nothing happens unless it is on loan. */
export function giveBack({ buffer }: ArrayBufferView): void {
  if (!lent.delete(buffer) || buffer.byteLength > MOST_SPARE_BYTES) return;
  spares.push(buffer);
  spareBytes += buffer.byteLength;
  while (spareBytes > MOST_SPARE_BYTES || spares.length > MOST_SPARES) removeSpare(0);
}

/** Puts memory on loan that came back from another thread, and so is a new object. */
export function adopt(memory: ArrayBuffer): ArrayBuffer {
  lent.add(memory);
  return memory;
}

function takeSpare(least: number, most: number): ArrayBufferLike | undefined {
  const at = spares.findLastIndex(({ byteLength }) => byteLength >= least && byteLength <= most);
  return at < 0 ? undefined : removeSpare(at);
}

function removeSpare(at: number): ArrayBufferLike {
  const [memory] = spares.splice(at, 1);
  spareBytes -= memory.byteLength;
  return memory;
}
