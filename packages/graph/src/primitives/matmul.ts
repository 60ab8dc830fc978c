// Matrix products. Their gradients are products too, with flags for transposes.
import { DYNAMIC, isDynamic, sizeOf, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { range } from "../ir/range.ts";
import { checkPair, checkShape, mayAgree, mismatch, NUMBERS, tryBroadcast } from "./checks.ts";
import { bilinear } from "./families.ts";
import type { Applied, Contribution, Operand, OperationOf, Product, Table } from "./rules.ts";

type Matmul = Applied<OperationOf<"matmul">>;

export function multiply(e: Emitter, { a, b, transposeA, transposeB }: Product): Value {
  return e.emit({ op: "matmul", transposeA, transposeB }, [a, b]);
}

/** A stretch of a product's rows (axis 0) or columns (axis 1). */
export function narrowProduct(
  e: Emitter,
  product: Product,
  axis: number,
  start: number,
  size: number,
): Product {
  const { a, b, transposeA, transposeB } = product;
  return axis === 0
    ? { ...product, a: e.narrow(a, transposeA ? 1 : 0, start, size) }
    : { ...product, b: e.narrow(b, transposeB ? 0 : 1, start, size) };
}

/** The product that gives one operand's cotangent. */
function cotangentProduct(
  e: Emitter,
  { transposeA, transposeB, inputs: [a, b] }: Matmul,
  g: Value,
  position: number,
): Product {
  const [own, other] = position === 0 ? [a, b] : [b, a];
  let factor = other;
  const [ownDepth, otherDepth] =
    position === 0 ? [transposeA ? 0 : 1, transposeB ? 1 : 0] : [transposeB ? 1 : 0, transposeA ? 0 : 1];
  if (other.type.shape.length === 2 && other.type.shape[otherDepth] === DYNAMIC) {
    // The forward product has checked that this run-time size is the other operand's.
    factor = e.reshape(other, other.type.shape.with(0, own.type.shape[ownDepth]));
  }
  if (position === 0) {
    return transposeA
      ? { a: factor, b: g, transposeA: transposeB, transposeB: true }
      : { a: g, b: factor, transposeA: false, transposeB: !transposeB };
  }
  return transposeB
    ? { a: g, b: factor, transposeA: true, transposeB: transposeA }
    : { a: factor, b: g, transposeA: !transposeA, transposeB: false };
}

/** A factor as [...kept batch axes, depth, free], with the `summed` batch axes folded into its depth. */
function foldIntoDepth(e: Emitter, factor: Value, depthFirst: boolean, summed: readonly number[]): Value {
  const { shape } = factor.type;
  const batchRank = shape.length - 2;
  const [depth, free] = depthFirst ? [batchRank, batchRank + 1] : [batchRank + 1, batchRank];
  const kept = range(batchRank).filter((axis) => !summed.includes(axis) && shape[axis] !== 1);
  const folded = range(batchRank).filter((axis) => !kept.includes(axis));
  const moved = e.transpose(factor, [...kept, ...folded, depth, free]);
  const batch = shape.slice(0, batchRank).map((size, axis) => (summed.includes(axis) ? 1 : size));
  return e.reshape(moved, [...batch, sizeOf([...summed, depth].map((axis) => shape[axis])), shape[free]]);
}

function cotangentOf(e: Emitter, node: Matmul, g: Value, position: number): Contribution {
  const { shape } = node.inputs[position].type;
  const product = cotangentProduct(e, node, g, position);
  const { a, b, transposeA, transposeB } = product;
  if ([g, ...node.inputs].some(({ type }) => isDynamic(type.shape)))
    return e.sumTo(multiply(e, product), shape);
  if (shape.length === 2) return { product };
  const summed = range(shape.length - 2).filter((axis) => shape[axis] === 1 && g.type.shape[axis] !== 1);
  if (summed.length === 0) return multiply(e, product);
  // Summing inside the product saves making one matrix for each batch element that shared the operand.
  const [left, right] = [foldIntoDepth(e, a, transposeA, summed), foldIntoDepth(e, b, !transposeB, summed)];
  return multiply(e, { a: left, b: right, transposeA: true, transposeB: false });
}

/** With one matrix shared, the examples are more rows of a single large product. */
function asMoreRows(
  e: Emitter,
  examples: Value,
  transposed: boolean,
  shared: Value,
  transposeB: boolean,
): Value {
  const upright = transposed ? e.moveAxis(examples, 2, 1) : examples;
  const [size, rows, depth] = upright.type.shape;
  const result = multiply(e, {
    a: e.reshape(upright, [size * rows, depth]),
    b: shared,
    transposeA: false,
    transposeB,
  });
  return e.reshape(result, [size, rows, result.type.shape[1]]);
}

function batch(e: Emitter, node: Matmul, [a, b]: readonly Operand[]): Value {
  const { transposeA, transposeB } = node;
  if (node.outputs[0].type.shape.length === 2) {
    if (!b.batched) return asMoreRows(e, a.value, transposeA, b.value, transposeB);
    if (!a.batched) return e.moveAxis(asMoreRows(e, b.value, !transposeB, a.value, !transposeA), 2, 1);
  }
  return e.emit(
    node,
    [a, b].map(({ value, batched }) => (batched ? value : e.reshape(value, [1, ...value.type.shape]))),
  );
}

export const MATMUL: Table<"matmul"> = {
  matmul: {
    type({ op, transposeA, transposeB }, inputs) {
      checkPair(op, inputs, NUMBERS);
      const [{ dtype, shape: a }, { shape: b }] = inputs;
      const last = a.length - 1;
      if (last < 1 || b.length !== a.length) throw mismatch(op, a, b, "must have one rank, 2 or more");
      const [rows, depthA] = transposeA ? [a[last], a[last - 1]] : [a[last - 1], a[last]];
      const [depthB, columns] = transposeB ? [b[last], b[last - 1]] : [b[last - 1], b[last]];
      if (!mayAgree(depthA, depthB)) {
        throw mismatch(
          op,
          a,
          b,
          "cannot be multiplied",
          "The first must have as many columns as the second has rows.",
        );
      }
      const batch = tryBroadcast(a.slice(0, -2), b.slice(0, -2));
      if (!batch) throw mismatch(op, a, b, "have batch axes that do not broadcast");
      return { dtype, shape: checkShape(op, [...batch, rows, columns]) };
    },
    derivative: bilinear(cotangentOf),
    batch,
  },
};
