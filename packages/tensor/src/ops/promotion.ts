// The one promotion table. Tensors meet in the narrowest dtype that suits both. A JavaScript number, plain or
// traced ("weak"), has no dtype of its own: it takes that of the tensor that it meets, and stays an exact float64
// among other numbers.
import { ArgumentError, type DType, DTypeError, isFloat, isInteger, type TypedArray } from "@weft/core";
import {
  constant,
  isTensor,
  isWeak,
  isWhole,
  scalar,
  stackedList,
  strengthen,
  type Tensor,
  weaken,
  wholeMark,
} from "../runtime/index.ts";
import { shapesAgree } from "./agreement.ts";
import { check } from "./check.ts";
import { hasTensor, holds, readHostValues } from "./host-values.ts";
import { mismatch, opError } from "./op.ts";
import * as p from "./primitives.ts";

type OtherArray = Int8Array | Int16Array | Uint16Array | Uint8ClampedArray | BigInt64Array | BigUint64Array;

/** What an op takes where it needs a tensor. */
export type TensorLike = Tensor | number | boolean | TypedArray | OtherArray | readonly TensorLike[];

/** A tensor or a plain value, once arrays have become tensors. */
export type Term = Tensor | number | boolean;

const ORDER: Readonly<Record<DType, number>> = {
  bool: 0,
  uint8: 1,
  int32: 2,
  uint32: 2,
  float32: 3,
  float64: 4,
};

/** The dtype in which tensors of two dtypes meet. */
export function promoteTypes(a: DType, b: DType): DType {
  if (a === b) return a;
  // Only float64 holds every int32 and every uint32.
  if (ORDER[a] === ORDER[b]) return "float64";
  return ORDER[a] > ORDER[b] ? a : b;
}

/** Whether a value is a JavaScript number or boolean, plain or traced. */
export function isNumber(value: unknown): boolean {
  return isTensor(value) ? isWeak(value) : typeof value === "number" || typeof value === "boolean";
}

function isBoolean(term: Term): boolean {
  return isTensor(term) ? term.dtype === "bool" : typeof term === "boolean";
}

export function toTerm(value: TensorLike): Term {
  return isTensor(value) || isNumber(value) ? (value as Term) : toTensor(value);
}

/** The dtype in which operands meet. */
export function commonType(terms: readonly Term[]): DType {
  let dtype: DType | undefined;
  let hasNumber = false;
  for (const term of terms) {
    if (isTensor(term) && !isWeak(term)) dtype = promoteTypes(dtype ?? "bool", term.dtype);
    else hasNumber ||= !isBoolean(term);
  }
  if (!hasNumber) return dtype ?? "bool";
  if (dtype === undefined) return "float64";
  if (!isInteger(dtype)) return dtype === "bool" ? "float32" : dtype;
  let lifted = dtype;
  for (const term of terms) {
    if (!isNumber(term) || isBoolean(term)) continue;
    if (!(isTensor(term) ? isWhole(term) : Number.isInteger(term))) lifted = promoteTypes(lifted, "float32");
    else if (!isTensor(term) && !holds(dtype, term as number)) lifted = "float64";
  }
  return lifted;
}

/** JavaScript numbers, held as float64, in another dtype. Those that it cannot hold are an error at run time. */
export function castExactly(numbers: Tensor, dtype: DType): Tensor {
  const converted = p.cast(numbers, dtype);
  if (isInteger(dtype) && numbers.dtype !== "bool") {
    check(p.eq(p.cast(converted, "float64"), numbers), numbers, {
      kind: DTypeError,
      problem: ["the number ", ` does not fit ${dtype}.`],
      fix: "Work in a dtype that holds it, such as float64.",
    });
  }
  return converted;
}

/** A term in a dtype that is known to suit it. A traced number is checked when the graph runs. */
export function convert(term: Term, dtype: DType): Tensor {
  if (!isTensor(term)) return scalar(term, dtype);
  if (!isWeak(term)) return p.cast(term, dtype);
  return term.dtype === dtype ? strengthen(term) : castExactly(term, dtype);
}

/**
 * Any value as a tensor. On its own, a number is float32. A tensor is cast to `dtype`, and anything else must
 * fit it.
 */
export function toTensor(value: TensorLike, dtype?: DType): Tensor {
  if (isTensor(value)) {
    if (dtype === undefined && !isWeak(value)) return value;
    return convert(value, dtype ?? (value.dtype === "bool" ? "bool" : "float32"));
  }
  const stacked = stackedList(value, (numbers) => castExactly(numbers, dtype ?? "float32"));
  if (stacked) return toTensor(stacked, dtype);
  if (!hasTensor(value)) return constant(readHostValues(value, dtype));
  return stackRows(toTensors(value as readonly TensorLike[], dtype), 0);
}

/** Values as tensors of one dtype. Numbers alone are float32. */
export function toTensors(values: readonly TensorLike[], dtype?: DType): Tensor[] {
  if (dtype) return Array.from(values, (value) => toTensor(value, dtype));
  const terms = Array.from(values, toTerm);
  const common = commonType(terms);
  const chosen = common === "float64" && terms.every(isNumber) ? "float32" : common;
  return terms.map((term) => convert(term, chosen));
}

/** Tensors of one dtype and shape, side by side along a new axis. */
export function stackRows(rows: readonly Tensor[], axis: number): Tensor {
  if (rows.length === 0) {
    throw opError(
      ArgumentError,
      "there are no tensors to join.",
      "Give at least one, so that the shape is known.",
    );
  }
  const [{ shape }] = rows;
  const parts = rows.map((row) => {
    if (!shapesAgree(shape, row.shape)) {
      throw mismatch(shape, row.shape, "differ", "Give tensors of one shape, or join them with concat.");
    }
    return p.reshape(row, row.shape.toSpliced(axis, 0, 1));
  });
  return parts.length === 1 ? parts[0] : p.concat(parts, axis);
}

/** What an op needs of its operands' common dtype. */
export type Domain = "any" | "number" | "float";

function lift(dtype: DType, domain: Domain, amongNumbers: boolean): DType {
  if (domain === "any" || isFloat(dtype) || (domain === "number" && dtype !== "bool")) return dtype;
  if (amongNumbers) return "float64";
  return domain === "float" ? "float32" : "int32";
}

/** The operands of an elementwise op, in one dtype of its domain. */
export function promote(domain: Domain, values: readonly TensorLike[]): Tensor[] {
  const terms = values.map(toTerm);
  const amongNumbers = terms.every(isNumber);
  // Where the result is a float anyway, it does not matter whether a number is whole.
  const deciding = domain === "float" && !amongNumbers ? terms.filter((term) => !isNumber(term)) : terms;
  const dtype = lift(commonType(deciding), domain, amongNumbers);
  return terms.map((term) => convert(term, dtype));
}

/** A tensor to do sums on: a bool one becomes int32. */
export function toNumeric(value: TensorLike): Tensor {
  const x = toTensor(value);
  return p.cast(x, lift(x.dtype, "number", false));
}

/** A float tensor: any other becomes float32. */
export function toFloat(value: TensorLike): Tensor {
  const x = toTensor(value);
  return p.cast(x, lift(x.dtype, "float", false));
}

/** When a number that an op makes from numbers is known to be an integer. */
export type Wholeness = "always" | "ifOperands" | "never";

/** Marks a result as a JavaScript value, if all the operands were. */
export function markNumber(result: Tensor, operands: readonly unknown[], wholeness: Wholeness): Tensor {
  if (!operands.every(isNumber)) return result;
  const whole = (value: unknown): boolean =>
    isTensor(value) ? wholeMark(value) : Number.isInteger(Number(value));
  return weaken(result, wholeness === "always" || (wholeness === "ifOperands" && operands.every(whole)));
}
