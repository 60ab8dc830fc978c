/** What the lowering needs to know about the machine that will run its loop programs. */
export interface Target {
  /** The width of a vector register. 4 means no vectors. */
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  /** The data caches that one core has to itself. */
  readonly l1Bytes: number;
  readonly l2Bytes: number;
  readonly threads: number;
  /** Whether an index has only 32 bits, so that even what is never stored must be within MAX_ELEMENTS. */
  readonly narrowIndices?: boolean;
  /** Whether it has a use for `prefetch` statements. */
  readonly prefetches?: boolean;
  /** Whether each iteration of a loop starts with a `poll`. */
  readonly interruptible?: boolean;
}

/** In bytes. */
export const CACHE_LINE = 64;
