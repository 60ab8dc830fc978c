// Combines what is known of shapes and dtypes.
import {
  type DType,
  DYNAMIC,
  formatShape,
  type Inferred,
  type PartialShape,
  type Shape,
  ShapeError,
} from "@weft/core";

export function isKnown(shape: PartialShape): shape is Shape {
  return shape !== undefined && !shape.includes(DYNAMIC);
}

/** All that two accounts of one shape say, or `null` if they disagree. It is `a` itself if `b` adds nothing. */
export function mergeShapes(a: PartialShape, b: PartialShape): PartialShape | null {
  if (!a || !b) return a ?? b;
  if (a.length !== b.length) return null;
  let merged = a;
  for (let axis = 0; axis < a.length; axis++) {
    if (b[axis] === DYNAMIC || b[axis] === a[axis]) continue;
    if (a[axis] !== DYNAMIC) return null;
    merged = merged.with(axis, b[axis]);
  }
  return merged;
}

/** As in NumPy. A size that is not known must be 1 or equal to the other. */
export function broadcastShapes(a: PartialShape, b: PartialShape): PartialShape {
  if (!a || !b) return undefined;
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [x, y] = [a[axis + a.length - rank] ?? 1, b[axis + b.length - rank] ?? 1];
    if (x === y || y === 1) return x;
    if (x === 1 || x === DYNAMIC) return y;
    if (y === DYNAMIC) return x;
    throw new ShapeError(`the shapes ${formatShape(a)} and ${formatShape(b)} do not broadcast.`, {
      fix: "From the last axis backwards, each pair of sizes must be equal or have a 1.",
    });
  });
}

/** The rule that all inputs and outputs have one dtype. */
export function sameDType(inputs: readonly (DType | undefined)[], outputs = 1): Inferred<DType> {
  const dtype = inputs.find((one) => one !== undefined);
  return { inputs: inputs.map(() => dtype), outputs: Array<DType | undefined>(outputs).fill(dtype) };
}
