// How far a correct backend's result may be from the reference's. Each element has a radius: 0 asks for the same
// number, the sign of a zero included, and Infinity accepts anything.
import { type DType, type HostArray, isFloat } from "@weft/core";

export interface Bounded extends HostArray {
  /** Left out, every element is exact. */
  readonly radii?: Float64Array;
}

export const UNKNOWN = Infinity;

export interface Precision {
  /** The gap between 1 and the next number. */
  readonly epsilon: number;
  /** The least positive number. As a radius, it leaves the sign of a zero open. */
  readonly tiny: number;
  readonly leastNormal: number;
  readonly greatest: number;
}

const SINGLE = { epsilon: 2 ** -23, tiny: 2 ** -149, leastNormal: 2 ** -126, greatest: 2 ** 128 - 2 ** 104 };
const DOUBLE = { epsilon: 2 ** -52, tiny: 5e-324, leastNormal: 2 ** -1022, greatest: Number.MAX_VALUE };

export function precisionOf(dtype: DType): Precision {
  return dtype === "float32" ? SINGLE : DOUBLE;
}

export function radiiOf({ shape, data, radii }: Bounded): HostArray {
  return { dtype: "float64", shape, data: radii ?? new Float64Array(data.length) };
}

/** Attaches radii. An integer is exact or unknown, and so is a float that is, or might be, not finite. */
export function bounded(array: HostArray, radiusAt: (i: number) => number): Bounded {
  const { greatest } = precisionOf(array.dtype);
  const radii = new Float64Array(array.data.length).map((_, i) => {
    const radius = radiusAt(i);
    if (radius === 0) return 0;
    return isFloat(array.dtype) && Math.abs(array.data[i]) + radius < greatest ? radius : UNKNOWN;
  });
  return radii.some((radius) => radius > 0) ? { ...array, radii } : array;
}
