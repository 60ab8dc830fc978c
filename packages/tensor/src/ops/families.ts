// Makes an elementwise op from its formula: the family promotes the operands and marks the result.
import { isFloat } from "@weft/core";
import { isTensor, isWeak, scalar, type Tensor } from "../runtime/index.ts";
import { op } from "./op.ts";
import { type Domain, markNumber, promote, type TensorLike, type Wholeness } from "./promotion.ts";

export type Unary = (x: TensorLike) => Tensor;
export type Binary = (a: TensorLike, b: TensorLike) => Tensor;

/** Most operands are these, and need no promotion. */
function isFloatTensor(value: TensorLike): value is Tensor {
  return isTensor(value) && isFloat(value.dtype) && !isWeak(value);
}

/** Applies a formula to one operand, for an op that also has options. */
export function elementwise(
  x: TensorLike,
  domain: Domain,
  formula: (x: Tensor) => Tensor,
  wholeness: Wholeness = "never",
): Tensor {
  return isFloatTensor(x) ? formula(x) : markNumber(formula(promote(domain, [x])[0]), [x], wholeness);
}

export function unary(
  name: string,
  domain: Domain,
  formula: (x: Tensor) => Tensor,
  wholeness: Wholeness = "never",
): Unary {
  return op(name, (x: TensorLike) => elementwise(x, domain, formula, wholeness));
}

export function binary(
  name: string,
  domain: Domain,
  formula: (a: Tensor, b: Tensor) => Tensor,
  wholeness: Wholeness = "never",
): Binary {
  return op(name, (a: TensorLike, b: TensorLike) => {
    if (isFloatTensor(a)) {
      if (typeof b === "number") return formula(a, scalar(b, a.dtype));
      if (isFloatTensor(b) && a.dtype === b.dtype) return formula(a, b);
    }
    const [x, y] = promote(domain, [a, b]);
    return markNumber(formula(x, y), [a, b], wholeness);
  });
}
