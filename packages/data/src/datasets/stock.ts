// Memory for batches, taken several at a time. V8 starts a full collection whenever array memory has grown by some
// megabytes, be that 10 or 50. Taken one at a time, batches of images would start one at every other batch.
import {
  allocate,
  ARRAY_CLASS,
  builtinModule,
  bytesOf,
  formatType,
  sizeOf,
  type TensorType,
  type TypedArray,
} from "@weft/core/internal";

const SMALLEST_BYTES = 2 ** 19;
const MOST_BYTES = 48 * 2 ** 20;
const GROWTH = 12;

interface Shelf {
  readonly type: string;
  readonly arrays: TypedArray[];
  /** How many were taken last time. It starts small, since the next batch may have another shape. */
  count: number;
}

/** It belongs to one run over a stage, and is collected with it. */
export class Stock {
  readonly #shelves = new Map<string, Shelf>();

  /** A new array for a field of a batch, which the caller must fill. */
  take(field: string, type: TensorType): TypedArray {
    const bytes = sizeOf(type.shape) * bytesOf(type.dtype);
    if (bytes < SMALLEST_BYTES) return allocate(type);
    let shelf = this.#shelves.get(field);
    if (shelf?.type !== formatType(type))
      this.#shelves.set(field, (shelf = { type: formatType(type), arrays: [], count: 0 }));
    if (shelf.arrays.length === 0) {
      shelf.count = Math.max(1, Math.min(GROWTH * shelf.count, Math.floor(MOST_BYTES / bytes)));
      for (let at = 0; at < shelf.count; at++) shelf.arrays.push(uncleared(type, bytes));
    }
    return shelf.arrays.pop() as TypedArray;
  }
}

/** Clearing many at once would leave the threads that decode waiting. */
function uncleared(type: TensorType, bytes: number): TypedArray {
  if (!builtinModule || bytes > MOST_BYTES) return allocate(type);
  return new ARRAY_CLASS[type.dtype](builtinModule("node:buffer").Buffer.allocUnsafeSlow(bytes).buffer);
}
