import type { TypedArray } from "../dtype.ts";

/**
 * Elements that a backend has just copied off its device for one `read`, and does not keep. Whoever takes them
 * out of this set owns them, and is spared a second copy.
 */
export const unclaimedReads = new WeakSet<TypedArray>();
