// Radii of elementwise results, by interval arithmetic. Where a jump lies within reach of an operand's error, the
// result is unknown, so rounding before a `floor` or a comparison raises no false alarm.
import { type DType, type ElementwiseOperation, type HostArray, isFloat, type OpName } from "@weft/core";
import { type ScalarFunction, scalarFunction } from "@weft/graph/internal";
import { broadcastOffsets } from "../../reference/walk.ts";
import { type Bounded, bounded, precisionOf, UNKNOWN } from "./radius.ts";

/** The error that a backend's own version of each function may have, in units in the last place. */
const APPROXIMATE: Partial<Record<OpName, number>> = {
  ...{ exp: 8, expm1: 8, log: 8, log1p: 8, sin: 8, cos: 8, tanh: 8, erf: 8 },
  ...{ atan2: 8, pow: 32 },
};

type Operation = Exclude<ElementwiseOperation, { op: "bitcast" }>;

interface Operand {
  readonly value: number;
  readonly radius: number;
}

export function boundElementwise(
  operation: ElementwiseOperation,
  inputs: readonly Bounded[],
  result: HostArray,
): Bounded {
  if (operation.op === "bitcast") {
    // The bits of a NaN are the backend's.
    const [{ data, radii }] = inputs;
    return bounded(result, (i) => (radii?.[i] || Number.isNaN(data[i]) ? UNKNOWN : 0));
  }
  const compute = scalarFunction(operation, inputs[0].dtype);
  const positions = inputs.map(({ shape }) => broadcastOffsets(shape, result.shape));
  return bounded(result, (i) => {
    const operands = inputs.map(({ data, radii }, input) => {
      const at = positions[input][i];
      return { value: data[at], radius: radii?.[at] ?? 0 };
    });
    const [a, b = a, c = a] = operands;
    if (operation.op === "select") return a.radius > 0 ? UNKNOWN : (a.value ? b : c).radius;
    const value = result.data[i];
    const carried = a.radius > 0 || b.radius > 0 ? spread(operation, compute, a, b, value) : 0;
    if (!isFloat(result.dtype)) return carried;
    return carried + ownError(operation.op, result.dtype, value, compute(a.value, b.value, 0), carried, a, b);
  });
}

/** How far the exact result can move while the operands stay within their radii. */
function spread(
  operation: Operation,
  compute: ScalarFunction,
  a: Operand,
  b: Operand,
  value: number,
): number {
  if (a.radius === UNKNOWN || b.radius === UNKNOWN) return UNKNOWN;
  const mayBeZero = ({ value, radius }: Operand): boolean => Math.abs(value) <= radius;
  const { op } = operation;
  if (op === "abs" || op === "sin" || op === "cos") return a.radius;
  const jumps =
    op === "rem" ||
    (op === "eq" && Math.abs(a.value - b.value) <= a.radius + b.radius) ||
    (op === "div" && b.radius > 0 && mayBeZero(b)) ||
    (op === "pow" && (a.value < 0 ? b.radius > 0 || mayBeZero(a) : mayBeZero(a))) ||
    (op === "atan2" && (mayBeZero(a) || mayBeZero(b))) ||
    (op === "cast" && operation.dtype === "bool" && mayBeZero(a));
  if (jumps) return UNKNOWN;

  // What is left is monotonic in each operand, so its extremes are at the corners.
  const ends = ({ value, radius }: Operand): number[] =>
    radius ? [value - radius, value + radius] : [value];
  let distance = 0;
  for (const x of ends(a)) {
    for (const y of ends(b)) {
      const corner = compute(x, y, 0);
      if (Object.is(corner, value)) continue;
      if (!Number.isFinite(corner - value)) return UNKNOWN;
      const isSignOfZero = corner === value && op !== "cast";
      distance = Math.max(distance, isSignOfZero ? Number.MIN_VALUE : Math.abs(corner - value));
    }
  }
  return distance;
}

/** What the backend may add by how it rounds or approximates this one operation. */
function ownError(
  op: OpName,
  dtype: DType,
  value: number,
  unrounded: number,
  carried: number,
  a: Operand,
  b: Operand,
): number {
  const { epsilon, tiny, leastNormal, greatest } = precisionOf(dtype);
  const ulps = APPROXIMATE[op];
  // A float32 product may be fused into a sum, and is then neither rounded nor made infinite.
  const mayFuse = dtype === "float32" && (op === "mul" || op === "pow" || op === "div");
  if (!Number.isFinite(value)) {
    const isClose = Math.abs(unrounded) < (mayFuse ? Infinity : 1.001 * greatest);
    return isClose && (mayFuse || ulps) ? UNKNOWN : 0;
  }
  const size = Math.abs(value) + carried;
  if (ulps) return ulps * epsilon * size + leastNormal;
  if (carried > 0 || (mayFuse && value !== unrounded)) return epsilon * size + tiny;
  const comparesZeros = (op === "min" || op === "max") && a.value === 0 && b.value === 0;
  return dtype === "float32" && comparesZeros ? tiny : 0;
}
