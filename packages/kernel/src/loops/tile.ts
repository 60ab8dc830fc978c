// The register tile at the heart of every matmul and convolution: a block of sums that stays in vector
// registers while the summed axis streams past.
import { bytesOf, type DType } from "@weft/core";
import type { Target } from "../target.ts";
import type { Code } from "./code.ts";
import { literal, multiplyAdd, splat } from "./expressions.ts";
import type { Expression, Variable } from "./program.ts";

export interface TileShape {
  readonly rows: number;
  /** Its width, in vectors. */
  readonly vectors: number;
  readonly lanes: number;
}

/** How many elements of a dtype fit a vector. Bytes are widened to 32 bits in registers. */
export function lanesOf(dtype: DType, target: Target): number {
  return Math.max(1, target.vectorBytes / Math.max(4, bytesOf(dtype)));
}

/** The most rows that a tile of this width can have and still leave registers for its operands. */
export function tileRows(vectors: number, target: Target): number {
  // Each row needs an address register too.
  return Math.min(8, Math.floor((target.vectorRegisters - vectors - 1) / vectors));
}

/** The tile for a large product. */
export function fullTile(dtype: DType, target: Target): TileShape {
  const vectors = target.vectorRegisters >= 32 ? 4 : 2;
  return { rows: tileRows(vectors, target), vectors, lanes: lanesOf(dtype, target) };
}

/** Adds one outer product to a tile, from a scalar for each row and a vector for each column. */
export type AddProduct = (left: (row: number) => Expression, right: (column: number) => Expression) => void;

/** Declares a tile of zeros, lets `sweep` loop over the summed axis, and returns the sums by row and column. */
export function multiplyTile(
  code: Code,
  dtype: DType,
  { rows, vectors, lanes }: TileShape,
  sweep: (addProduct: AddProduct) => void,
): Variable[][] {
  const zero = literal(0, { element: dtype, lanes });
  const sums = Array.from({ length: rows }, () =>
    Array.from({ length: vectors }, () => code.declare("sum", zero)),
  );
  sweep((left, right) => {
    const columns = sums[0].map((_, column) => code.let("b", splat(right(column), lanes)));
    sums.forEach((row, position) => {
      const factor = code.let("a", splat(left(position), lanes));
      row.forEach((sum, column) => code.assign(sum, multiplyAdd(factor, columns[column], sum)));
    });
  });
  return sums;
}
