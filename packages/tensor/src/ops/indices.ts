// Turns what users index with into the int32 positions that `gather` and `scatter` take.
import { DTypeError, IndexError, isFloat, type WeftError } from "@weft/core";
import {
  isTensor,
  isWeak,
  type Operand,
  scalar,
  stackedList,
  type Tensor,
  wholeMark,
} from "../runtime/index.ts";
import { check } from "./check.ts";
import { hasTensor, holds, survey } from "./host-values.ts";
import { opError } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toTensor } from "./promotion.ts";

const NOT_WHOLE = {
  kind: IndexError,
  problem: ["the index ", " is not a whole number."],
  fix: "Round it first, with Math.floor for example.",
} as const;

/** Floats will do if they are whole, since `tensor([0, 2])` is float32. */
export function toIndices(given: TensorLike): Tensor {
  if (typeof given === "number" && holds("int32", given)) return scalar(given, "int32");
  // Read as float32, plain numbers past 2^24 would be rounded.
  if (!hasTensor(given) && survey(given).dtype !== "bool") return toTensor(given, "int32");
  const indices = isTensor(given) ? given : (stackedList(given, (numbers) => numbers) ?? toTensor(given));
  if (indices.dtype === "bool") {
    throw opError(
      DTypeError,
      "indices cannot be bools.",
      "Use where to choose by a mask, or compress to keep what it marks.",
    );
  }
  // Saturating keeps a huge index out of range, where wrapping could bring it back in.
  if (indices.dtype === "uint32") return p.cast(p.min(indices, 2 ** 31 - 1), "int32");
  if (isFloat(indices.dtype) && !(isWeak(indices) && wholeMark(indices))) {
    check(p.eq(p.floor(indices), indices), indices, NOT_WHOLE);
  }
  // A cast makes NaN 0, and a number that is marked whole may still be NaN.
  if (isWeak(indices)) return p.cast(p.select(p.eq(indices, indices), indices, Infinity), "int32");
  return p.cast(indices, "int32");
}

function outOfRange(index: number, size: number): WeftError {
  return opError(
    IndexError,
    `index ${index} is out of range for an axis of size ${size}.`,
    size === 0 ? "The axis is empty." : `Give an index from ${-size} to ${size - 1}.`,
  );
}

/** A plain index into an axis of a fixed size, counted from the end if negative. */
export function position(index: number, size: number): number {
  if (!Number.isInteger(index))
    throw opError(IndexError, NOT_WHOLE.problem.join(String(index)), NOT_WHOLE.fix);
  if (index < -size || index >= size) throw outOfRange(index, size);
  return index < 0 ? index + size : index + 0;
}

/** Positions on an axis, counted from the end where negative. One that is out of range stays as it was given. */
export function toPositions(given: TensorLike, size: Operand): Tensor {
  if (typeof given === "number" && !isTensor(size)) return scalar(position(given, size), "int32");
  const indices = toIndices(given);
  if (isTensor(given) && (given.dtype === "uint8" || given.dtype === "uint32")) return indices;
  const fromEnd = p.add(indices, size);
  // Seen as unsigned, this is below the size only for an index in [-size, 0).
  const wraps = p.lt(p.cast(fromEnd, "uint32"), isTensor(size) ? p.cast(size, "uint32") : size);
  return p.select(wraps, fromEnd, indices);
}
