/** What the lowering needs to know about a GPU. */
export interface GpuTarget {
  /** The most invocations in a workgroup: a power of two, from 64 up. */
  readonly invocations: number;
  /** The memory that a workgroup's invocations have in common: 16 KiB or more. */
  readonly sharedBytes: number;
  /** Whether that memory is faster than a buffer. On a processor it is not, and a barrier is dear. */
  readonly isSharingFast: boolean;
  /** The most buffers that one shader can bind: 8 or more. */
  readonly bindings: number;
  /** How many loop iterations one invocation may run in all. Longer loops over scalars run in slices. */
  readonly loopLimit: number;
}

/** The elements in a vector. Every dtype takes one 32-bit word. */
export const QUAD = 4;
export const WORD_BYTES = 4;

/** About how many invocations keep a large GPU busy. */
export const FULL_GRID = 2 ** 15;

/** What a run-time length is taken to be. */
export const LIKELY_ROWS = 256;

export function powerAbove(count: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(1, count)));
}

export function powerBelow(count: number): number {
  return 2 ** Math.floor(Math.log2(Math.max(1, count)));
}
