// The checks that type rules share. They run on every eager op, so a message is only built on failure.
import {
  type DType,
  DTypeError,
  DYNAMIC,
  formatShape,
  formatType,
  GraphError,
  isDynamic,
  isFloat,
  isInteger,
  sameShape,
  type Shape,
  ShapeError,
  type TensorType,
} from "@weft/core";

export const INT_SCALAR: TensorType = { dtype: "int32", shape: [] };
export const BOOL_SCALAR: TensorType = { dtype: "bool", shape: [] };

/** The dtypes that a primitive takes. */
export interface Kind {
  readonly name: string;
  readonly has: (dtype: DType) => boolean;
}

export const ANY: Kind = { name: "anything", has: () => true };
export const FLOATS: Kind = { name: "floats", has: isFloat };
export const INTEGERS: Kind = { name: "integers", has: isInteger };
export const NUMBERS: Kind = { name: "floats and integers", has: (dtype) => dtype !== "bool" };
export const BITS: Kind = { name: "integers and bools", has: (dtype) => !isFloat(dtype) };

export function checkCount(op: string, inputs: readonly TensorType[], count: number): void {
  if (inputs.length !== count) throw new GraphError(`${op} takes ${count} inputs, not ${inputs.length}.`);
}

export function checkKind(op: string, type: TensorType, kind: Kind): void {
  if (kind.has(type.dtype)) return;
  throw new DTypeError(`${op} takes ${kind.name}, not ${formatType(type)}.`, {
    fix: "Convert it with cast.",
  });
}

export function checkSameDType(op: string, a: TensorType, b: TensorType): void {
  if (a.dtype === b.dtype) return;
  throw new DTypeError(`${op}: ${formatType(a)} and ${formatType(b)} have different dtypes.`, {
    fix: "Convert one of them with cast.",
  });
}

export function checkScalar(op: string, role: string, type: TensorType, dtype: DType): void {
  if (type.dtype === dtype && type.shape.length === 0) return;
  const problem = `${op}: ${role} must be a scalar of ${dtype}, not ${formatType(type)}.`;
  throw type.dtype === dtype ? new ShapeError(problem) : new DTypeError(problem);
}

export function checkAxis(op: string, axis: number, shape: Shape): void {
  if (Number.isInteger(axis) && axis >= 0 && axis < shape.length) return;
  throw new ShapeError(`${op}: there is no axis ${axis} in the shape ${formatShape(shape)}.`);
}

/** Refuses a shape that no tensor can have. */
export function checkShape(op: string, shape: Shape): Shape {
  for (let axis = 0; axis < shape.length; axis++) {
    const size = shape[axis];
    if (size === DYNAMIC && axis > 0) {
      throw new ShapeError(
        `${op}: the result would be ${formatShape(shape)}, but only the first dimension may be a run-time size.`,
        { fix: "Keep a list's length on the first axis, or reshape it to a fixed size first." },
      );
    }
    if (!Number.isSafeInteger(size) || size < DYNAMIC) {
      throw new ShapeError(`${op}: ${formatShape(shape)} is not a shape.`, {
        fix: "Sizes are whole numbers, 0 or more.",
      });
    }
  }
  return shape;
}

/** Whether the sizes are equal, or may turn out to be when the graph runs. */
export function mayAgree(a: number, b: number): boolean {
  return a === b || a === DYNAMIC || b === DYNAMIC;
}

export function shapesMayAgree(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((size, axis) => mayAgree(size, b[axis]));
}

export function mismatch(op: string, a: Shape, b: Shape, why: string, fix?: string): ShapeError {
  return new ShapeError(`${op}: the shapes ${formatShape(a)} and ${formatShape(b)} ${why}.`, { fix });
}

/** NumPy's broadcast of two shapes, or undefined. It is dynamic if either is. */
export function tryBroadcast(a: Shape, b: Shape): Shape | undefined {
  if (b.length === 0 || sameShape(a, b)) return a;
  if (a.length === 0) return b;
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  const offset = long.length - short.length;
  if (offset > 0 && isDynamic(short)) return undefined;
  const shape = long.slice();
  for (let axis = 0; axis < short.length; axis++) {
    const size = short[axis];
    const other = shape[offset + axis];
    if (other === 1 || size === DYNAMIC) shape[offset + axis] = size;
    else if (size !== 1 && !mayAgree(size, other)) return undefined;
  }
  return shape;
}

export function broadcastShapes(op: string, a: Shape, b: Shape): Shape {
  const shape = tryBroadcast(a, b);
  if (shape) return shape;
  const fix =
    isDynamic(a) || isDynamic(b)
      ? "A run-time size (?) must stay on the first axis, and the other sizes must be equal or 1."
      : "Counting from the last axis, each pair of sizes must be equal, or one of them 1.";
  throw mismatch(op, a, b, "do not broadcast", fix);
}

export function checkPair(op: string, inputs: readonly TensorType[], kind: Kind): void {
  checkCount(op, inputs, 2);
  checkSameDType(op, inputs[0], inputs[1]);
  checkKind(op, inputs[0], kind);
}
