// The methods that read a tensor, as functions. They take the result of an operator, which TypeScript calls a number.
import type { TypedArray } from "@weft/core";
import { isTensor, type NestedArray, type Tensor } from "../runtime/index.ts";
import { op } from "./op.ts";
import { type TensorLike, toTensor } from "./promotion.ts";

/** A number is read back as it is, not rounded to float32. */
function readable(x: TensorLike): Tensor {
  return isTensor(x) ? x : toTensor(x, typeof x === "number" ? "float64" : undefined);
}

/** The only element. */
export const item = op("item", (x: TensorLike): number => readable(x).item());
/** The elements as nested arrays. */
export const toArray = op("toArray", (x: TensorLike): NestedArray => readable(x).toArray());
/** A copy of the elements, in row-major order. */
export const dataSync = op("dataSync", (x: TensorLike): TypedArray => readable(x).dataSync());
/** As `dataSync`, on any backend. */
export const data = op("data", (x: TensorLike): Promise<TypedArray> => readable(x).data());

/** Frees a tensor's storage now. A number has none. */
export function dispose(x: Tensor | number): void {
  if (isTensor(x)) x.dispose();
}
