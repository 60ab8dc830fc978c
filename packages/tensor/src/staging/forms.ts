// Forms: the types of what crosses the edge of a branch or a loop. Two paths meet in the narrowest form that
// holds both, and a value crosses as a few tensors of that form.
import {
  allocate,
  type DType,
  DYNAMIC,
  isDynamic,
  isInteger,
  rangeOf,
  sameShape,
  type Shape,
  type TensorType,
} from "@weft/core";
import { convert, promoteTypes } from "../ops/promotion.ts";
import { openBlock } from "../runtime/block.ts";
import { apply, constant, scalar, type Tensor } from "../runtime/index.ts";
import { type TensorObject, unwrap, type Weakness, wrap } from "../runtime/tensor.ts";

/** A tensor, or a plain value that can become one. */
export type Term = TensorObject | number | boolean;

export interface TensorForm extends TensorType {
  readonly weakness: Weakness;
  /** For plain numbers, the least and the greatest. */
  readonly range?: readonly [number, number];
}

export function formOfTerm(term: Term): TensorForm {
  if (typeof term === "boolean") return { dtype: "bool", shape: [], weakness: "whole" };
  if (typeof term !== "number") return { dtype: term.dtype, shape: term.shape, weakness: term.weakness };
  return {
    dtype: "float64",
    shape: [],
    weakness: Number.isInteger(term) ? "whole" : "real",
    range: [term, term],
  };
}

export function sameTensorForm(a: TensorForm, b: TensorForm): boolean {
  return a.dtype === b.dtype && a.weakness === b.weakness && sameShape(a.shape, b.shape);
}

/** The form in which two meet, or `undefined` if their shapes cannot. */
export function widenTensors(a: TensorForm, b: TensorForm): TensorForm | undefined {
  const shape = widenShapes(a.shape, b.shape);
  if (!shape) return undefined;

  if (a.weakness && b.weakness) {
    const weakness = a.weakness === b.weakness ? a.weakness : "real";
    const range =
      a.range && b.range && ([Math.min(a.range[0], b.range[0]), Math.max(a.range[1], b.range[1])] as const);
    return { dtype: promoteTypes(a.dtype, b.dtype), shape, weakness, range };
  }
  if (!a.weakness && !b.weakness)
    return { dtype: promoteTypes(a.dtype, b.dtype), shape, weakness: undefined };
  const [number, tensor] = a.weakness ? [a, b] : [b, a];
  if (takesDType(number, tensor.dtype)) return { dtype: tensor.dtype, shape, weakness: undefined };
  // A scalar that cannot hold the number becomes a number itself, which loses nothing.
  if (shape.length === 0) return { dtype: "float64", shape, weakness: number.weakness };
  return { dtype: number.weakness === "real" ? "float32" : "float64", shape, weakness: undefined };
}

function takesDType(number: TensorForm, dtype: DType): boolean {
  if (number.dtype === "bool") return true;
  if (!isInteger(dtype)) return dtype !== "bool";
  if (!number.range) openBlock().trace.session.wholenessMatters = true;
  if (number.weakness !== "whole") return false;
  const [least, greatest] = rangeOf(dtype);
  return number.range ? least <= number.range[0] && number.range[1] <= greatest : dtype === "int32";
}

/** A scalar stretches, and a leading dimension that differs becomes a run-time one. */
function widenShapes(a: Shape, b: Shape): Shape | undefined {
  if (sameShape(a, b)) return a;
  if (a.length === 0 || b.length === 0) {
    const shape = a.length === 0 ? b : a;
    return isDynamic(shape) ? undefined : shape;
  }
  return sameShape(a.slice(1), b.slice(1)) ? a.with(0, DYNAMIC) : undefined;
}

/** A term as a tensor of a form that holds it, in the open block. */
export function lowerTerm(term: Term, { dtype, shape }: TensorType): TensorObject {
  let tensor: Tensor = convert(typeof term === "object" ? wrap(term) : term, dtype);
  if (!sameShape(tensor.shape, shape)) {
    tensor = isDynamic(shape)
      ? apply({ op: "resize" }, [tensor, scalar(tensor.shape[0], "int32")])
      : apply({ op: "broadcast", shape }, [tensor]);
  }
  return openBlock().adopt(unwrap(tensor));
}

/** A tensor of this type that nothing will read. */
export function filler(type: TensorType): TensorObject {
  if (!isDynamic(type.shape)) return lowerTerm(0, type);
  const empty = { dtype: type.dtype, shape: type.shape.with(0, 0) };
  return lowerTerm(unwrap(constant({ ...empty, data: allocate(empty) })), type);
}
