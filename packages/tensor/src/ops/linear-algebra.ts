// Products of vectors and matrices, and their diagonals.
import { isDynamic, type Shape, sizeOf } from "@weft/core";
import { broadcastShapes } from "@weft/graph/internal";
import type { Tensor } from "../runtime/index.ts";
import { mayAgree } from "./agreement.ts";
import { checkRank, fixedSize, readAxis, readFlag, readInteger, readList, readOptions } from "./arguments.ts";
import { diagonalMask } from "./creation.ts";
import { mismatch, op, opName } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toTensor, toTensors } from "./promotion.ts";
import { sum } from "./reductions.ts";
import { flatten, mergeAxes } from "./shapes.ts";

/** Operands of one dtype, in which bools and bytes are int32, as they are for a sum. */
export function toFactors(operands: readonly TensorLike[]): Tensor[] {
  return toTensors(operands).map((x) => (x.dtype === "bool" || x.dtype === "uint8" ? p.cast(x, "int32") : x));
}

/** The options of `matmul`. */
export interface MatmulOptions {
  /** Whether to swap the last two axes of an operand first. */
  readonly transposeA?: boolean;
  readonly transposeB?: boolean;
}

function withRank(x: Tensor, rank: number): Tensor {
  return p.reshape(x, [...Array<number>(rank - x.shape.length).fill(1), ...x.shape]);
}

function checkProduct(a: Shape, b: Shape, transposeA: boolean, transposeB: boolean): void {
  if (a.length === 0 || b.length === 0) throw mismatch(a, b, "include a scalar", "Use * to scale a tensor.");
  const depthA = a[Math.max(0, a.length - (transposeA ? 2 : 1))];
  const depthB = b[Math.max(0, b.length - (transposeB ? 1 : 2))];
  if (!mayAgree(depthA, depthB)) {
    throw mismatch(
      a,
      b,
      "cannot be multiplied",
      `The first has ${depthA} columns and the second ${depthB} rows: these must be equal.`,
    );
  }
  try {
    broadcastShapes(opName(), a.slice(0, -2), b.slice(0, -2));
  } catch {
    throw mismatch(
      a,
      b,
      "have batch axes that do not broadcast",
      "Make the axes before the last two equal, or 1.",
    );
  }
}

/** The matrix product over the last two axes. The axes before them broadcast, and a vector gains and loses one. */
export const matmul = op("matmul", (left: TensorLike, right: TensorLike, options?: MatmulOptions): Tensor => {
  const given = readOptions(options, ["transposeA", "transposeB"]);
  const [a, b] = toFactors([left, right]);
  const flipA = readFlag("transposeA", given.transposeA);
  const flipB = readFlag("transposeB", given.transposeB);
  checkProduct(a.shape, b.shape, flipA, flipB);
  return product(a, b, flipA, flipB);
});

function product(a: Tensor, b: Tensor, flipA: boolean, flipB: boolean): Tensor {
  // A vector stands upright, so that its length may be a run-time one.
  if (b.shape.length === 1) {
    const column = product(a, p.reshape(b, [b.shape[0], 1]), flipA, false);
    return p.reshape(column, column.shape.slice(0, -1));
  }
  if (a.shape.length === 1) {
    const row = product(p.reshape(a, [a.shape[0], 1]), b, true, flipB);
    return p.reshape(row, row.shape.toSpliced(-2, 1));
  }
  if (
    a.shape.length > 2 &&
    b.shape.length === 2 &&
    !flipA &&
    sizeOf(a.shape) !== 0 &&
    sizeOf(b.shape) !== 0
  ) {
    // One tall product is faster than many, and b's gradient is then a single product too.
    const tall = p.matmul(p.reshape(a, mergeAxes(a.shape, 0, a.shape.length - 1)), b, false, flipB);
    return p.reshape(tall, a.shape.with(-1, tall.shape[1]));
  }
  const rank = Math.max(a.shape.length, b.shape.length);
  return p.matmul(withRank(a, rank), withRank(b, rank), flipA, flipB);
}

/** The options of `tensordot`. */
export interface TensordotOptions {
  /** How many of a's last axes meet b's first (2 unless given), or the axes of each that meet. */
  readonly axes?: number | readonly [readonly number[], readonly number[]];
}

/** Sums the products over pairs of axes. The result has a's other axes, then b's. */
export const tensordot = op(
  "tensordot",
  (left: TensorLike, right: TensorLike, options?: TensordotOptions) => {
    const { axes = 2 } = readOptions(options, ["axes"]);
    const [a, b] = toFactors([left, right]);
    const count = Array.isArray(axes) ? 0 : readInteger("axes", axes, 0);
    const counted = Array.from({ length: Math.min(count, a.shape.length + 1) }, (_, at) => at);
    const pairs = Array.isArray(axes) ? axes : [counted.map((at) => at - count), counted];
    const [ofA, ofB] = [a, b].map((x, side) =>
      readList<number>("each side's axes", pairs[side]).map((axis) => readAxis(axis, x.shape)),
    );
    const arePaired =
      ofA.length === ofB.length && [ofA, ofB].every((own) => new Set(own).size === own.length);
    if (!arePaired || !ofA.every((axis, at) => mayAgree(a.shape[axis], b.shape[ofB[at]]))) {
      throw mismatch(
        a.shape,
        b.shape,
        `differ on the axes [${ofA.join(", ")}] and [${ofB.join(", ")}]`,
        "Pair each axis once, with one of the same size.",
      );
    }
    const [keptA, keptB] = [asMatrix(a, ofA, false), asMatrix(b, ofB, true)];
    const result = p.matmul(keptA.matrix, keptB.matrix, keptA.summedFirst, !keptB.summedFirst);
    return p.reshape(result, [...keptA.shape, ...keptB.shape]);
  },
);

/** A tensor as a matrix of its summed and its other axes. A dynamic axis decides which come first. */
function asMatrix(
  x: Tensor,
  summed: readonly number[],
  preferSummedFirst: boolean,
): { matrix: Tensor; shape: Shape; summedFirst: boolean } {
  const kept = [...x.shape.keys()].filter((axis) => !summed.includes(axis));
  const summedFirst = isDynamic(x.shape) ? summed.includes(0) : preferSummedFirst;
  const [first, second] = summedFirst ? [summed, kept] : [kept, summed];
  const ordered = p.transpose(x, [...first, ...second]);
  const sizes = mergeAxes(mergeAxes(ordered.shape, first.length, x.shape.length), 0, first.length);
  return { matrix: p.reshape(ordered, sizes), shape: kept.map((axis) => x.shape[axis]), summedFirst };
}

/** NumPy's `dot`: sums over a's last axis and b's last but one, or its only one. A scalar scales. */
export const dot = op("dot", (left: TensorLike, right: TensorLike): Tensor => {
  const [a, b] = toFactors([left, right]);
  if (a.shape.length === 0 || b.shape.length === 0) return p.mul(a, b);
  return b.shape.length <= 2 ? matmul(a, b) : tensordot(a, b, { axes: [[-1], [-2]] });
});

/** The matrix of every product of an element of `a` and one of `b`. */
export const outer = op("outer", (left: TensorLike, right: TensorLike): Tensor => {
  const [a, b] = toFactors([left, right]).map((x) => flatten(x));
  return p.mul(p.reshape(a, [a.shape[0], 1]), p.reshape(b, [1, b.shape[0]]));
});

/** The options of the ops on diagonals and triangles. */
export interface OffsetOptions {
  /** The diagonal: 0 is the main one, and positive ones lie above it. */
  readonly offset?: number;
}

function readOffset(options: OffsetOptions | undefined): number {
  return readInteger("the offset", readOptions(options, ["offset"]).offset ?? 0);
}

function matrixSizes(x: Tensor): [number, number] {
  checkRank("the tensor", x, 2);
  return [fixedSize(x, x.shape.length - 2), fixedSize(x, x.shape.length - 1)];
}

/** A diagonal of the last two axes. */
export const diagonal = op("diagonal", (x: TensorLike, options?: OffsetOptions): Tensor => {
  const value = toTensor(x);
  const [[rows, columns], offset] = [matrixSizes(value), readOffset(options)];
  const count = Math.max(0, offset < 0 ? Math.min(rows + offset, columns) : Math.min(rows, columns - offset));
  const axis = value.shape.length - 2;
  const flat = p.reshape(value, mergeAxes(value.shape, axis, axis + 2));
  return p.narrow(flat, axis, count === 0 ? 0 : offset < 0 ? -offset * columns : offset, count, columns + 1);
});

/** The sum of a diagonal of the last two axes. */
export const trace = op("trace", (x: TensorLike, options?: OffsetOptions) =>
  sum(diagonal(x, options), { axis: -1 }),
);

/** Given a vector, the matrix with it on a diagonal. Given a matrix, that diagonal. */
export const diag = op("diag", (x: TensorLike, options?: OffsetOptions): Tensor => {
  const value = toTensor(x);
  checkRank("the tensor", value, 1, 2);
  if (value.shape.length === 2) return diagonal(value, options);
  const offset = readOffset(options);
  const size = fixedSize(value, 0) + Math.abs(offset);
  const byColumn = p.pad(value, [offset < 0 ? [0, -offset] : [offset, 0]], 0);
  return p.select(diagonalMask(p.eq, size, size, offset), byColumn, 0);
});

function triangle(name: string, keeps: p.Binary): (x: TensorLike, options?: OffsetOptions) => Tensor {
  return op(name, (x: TensorLike, options?: OffsetOptions) => {
    const value = toTensor(x);
    return p.select(diagonalMask(keeps, ...matrixSizes(value), readOffset(options)), value, 0);
  });
}

/** Zeroes what lies above a diagonal of the last two axes. */
export const tril = triangle("tril", p.le);
/** Zeroes what lies below a diagonal of the last two axes. */
export const triu = triangle("triu", (column, crossing) => p.le(crossing, column));
