// Radii of sums, products and extremes over many elements, whose order is the backend's. Each comes from running
// the same primitive on magnitudes, in float64.
import { type HostArray, isFloat, type PureOperation, sizeOf } from "@weft/core";
import { evaluate } from "../../reference/evaluate.ts";
import { type Bounded, bounded, precisionOf, radiiOf, UNKNOWN } from "./radius.ts";

export type Accumulation = Extract<
  PureOperation,
  { op: "reduce" | "cumulate" | "scatter" | "matmul" | "conv" | "convInput" | "convFilter" }
>;

export function boundAccumulation(
  operation: Accumulation,
  inputs: readonly Bounded[],
  result: HostArray,
): Bounded {
  const isInexact = inputs.some(({ radii }) => radii);
  if (!isFloat(result.dtype) || (operation.op === "scatter" && !isInexact)) {
    return bounded(result, () => (isInexact ? UNKNOWN : 0));
  }
  /** The primitive on a function of each float operand's elements and radii. */
  const over = (
    change: (value: number, radius: number) => number,
    applied = operation,
  ): HostArray["data"] => {
    const changed = inputs.map((input): HostArray => {
      if (!isFloat(input.dtype)) return input;
      const radii = radiiOf(input);
      return { ...radii, data: radii.data.map((radius, i) => change(input.data[i], radius)) };
    });
    return evaluate(applied, changed, { dtype: "float64", shape: result.shape }).data;
  };
  const { epsilon, tiny, leastNormal, greatest } = precisionOf(result.dtype);
  const reducer = "reducer" in operation ? operation.reducer : "sum";
  const isKnown = (i: number): boolean => Number.isFinite(result.data[i]);

  if ("reducer" in operation && (reducer === "min" || reducer === "max")) {
    const widest = over((_, radius) => radius, { ...operation, reducer: "max" });
    return bounded(result, (i) => Math.max(widest[i], result.data[i] === 0 ? tiny : 0));
  }

  const magnitude = (value: number): number => (Number.isFinite(value) ? Math.abs(value) : 0);
  const size = over(magnitude);
  const reach = isInexact ? over((value, radius) => magnitude(value) + radius) : size;
  const terms = countTerms(operation, inputs, result) + 2;
  const radiusAt = (i: number): number => reach[i] - size[i] + terms * (epsilon * reach[i] + tiny);

  if (reducer === "prod") {
    // Some order may overflow or underflow on the way.
    const peak = over((value, radius) => Math.max(Math.abs(value) + radius, 1));
    const trough = over((value, radius) => Math.min(Math.abs(value) || radius || 1, 1));
    return bounded(result, (i) =>
      peak[i] < greatest / 2 && trough[i] > leastNormal ? radiusAt(i) : UNKNOWN,
    );
  }

  const multiplies = !("reducer" in operation) && operation.op !== "scatter";
  const isFinite = inputs.map(({ data }) => data.every(Number.isFinite));
  // A backend may or may not multiply by the zeros of padding and of strides, and 0 * Infinity is NaN.
  const meetsZeros = operation.op.startsWith("conv") && !isFinite[1];
  if (meetsZeros && operation.op === "convInput") return bounded(result, () => UNKNOWN);
  const grains = inputs.map(grainOf);
  const exactBelow = isInexact ? 0 : grains.reduce((a, b) => a * b) / epsilon;
  return bounded(result, (i) => {
    if (!(reach[i] < greatest / 2)) return UNKNOWN;
    if (!isKnown(i)) return meetsZeros || (multiplies && isInexact) ? UNKNOWN : 0;
    // Small multiples of one power of two add up exactly in any order, so not even one may be missing.
    if (reach[i] < exactBelow) return result.data[i] === 0 ? tiny : 0;
    return radiusAt(i);
  });
}

/** No fewer than the terms of any one result. */
function countTerms(operation: Accumulation, [a, b]: readonly HostArray[], result: HostArray): number {
  switch (operation.op) {
    case "reduce":
      return sizeOf(operation.axes.map((axis) => a.shape[axis]));
    case "cumulate":
      return a.shape[operation.axis];
    case "scatter":
      return b.data.length;
    case "matmul":
      return a.shape[a.shape.length - (operation.transposeA ? 2 : 1)];
    case "conv":
      return sizeOf(b.shape.slice(0, 3));
    case "convInput":
      return b.data.length / Math.max(b.shape[2], 1);
    case "convFilter":
      return b.data.length / Math.max(result.shape[3], 1);
  }
}

/** A power of two that every finite element is a multiple of, or 0 if it would be very small. */
function grainOf({ data }: HostArray): number {
  let grain = 1;
  for (const value of data) {
    while (Number.isFinite(value) && value % grain !== 0) {
      grain /= 2;
      if (grain < 2 ** -40) return 0;
    }
  }
  return grain;
}
