// Memory for pixels that are needed only for a moment. Fresh memory costs page faults, cache misses and garbage
// collections, which add up to more than a resize does.

const MOST_SPARE_BYTES = 32 * 2 ** 20;
/** Sizes are rounded up to a multiple of this, so that images of nearly one size can take turns. */
const GRAIN = 2 ** 17;

/** The last one to come back, which is the likeliest to be in the cache, is at the end. */
const spares: ArrayBufferLike[] = [];
const lent = new WeakSet<ArrayBufferLike>();

/** Bytes with any contents. Those that are never given back are simply collected. */
export function borrow(length: number): Uint8Array {
  const at = spares.findLastIndex(({ byteLength }) => byteLength >= length);
  const memory = at < 0 ? new ArrayBuffer(Math.ceil(length / GRAIN) * GRAIN) : spares.splice(at, 1)[0];
  lent.add(memory);
  return new Uint8Array(memory, 0, length);
}

/** Says that an array has had its last use. Nothing happens unless it is on loan. */
export function giveBack({ buffer }: ArrayBufferView): void {
  if (!lent.delete(buffer) || buffer.byteLength > MOST_SPARE_BYTES) return;
  spares.push(buffer);
  while (spares.reduce((sum, { byteLength }) => sum + byteLength, 0) > MOST_SPARE_BYTES) spares.shift();
}
