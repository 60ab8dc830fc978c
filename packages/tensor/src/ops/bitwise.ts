// Bitwise ops, with JavaScript's meaning. Integer tensors keep their dtype. A float is first cut to 32 bits as
// JavaScript does it, and a float64 result comes back as float64, so that later arithmetic on it cannot wrap.
import { type DType, isFloat } from "@weft/core";
import { lacksFloat64 } from "../runtime/capabilities.ts";
import { isTensor, isWeak, scalar, type Tensor } from "../runtime/index.ts";
import type { Binary, Unary } from "./families.ts";
import { holds } from "./host-values.ts";
import { op } from "./op.ts";
import * as p from "./primitives.ts";
import {
  convert,
  isNumber,
  markNumber,
  promoteTypes,
  type TensorLike,
  type Term,
  toTerm,
} from "./promotion.ts";

/** The low bits of the integer part: ToInt32 and its kin. NaN and the infinities give 0. */
export function lowBits(term: Term, dtype: DType): Tensor {
  // A typed array wraps what is stored in it in just this way.
  if (!isTensor(term)) return scalar(term, dtype);
  if (!isFloat(term.dtype)) return p.cast(term, dtype);
  const size = p.abs(term);
  // Floor and multiply are faster, but without float64 their steps would round or overflow.
  const rest =
    term.dtype === "float64" && lacksFloat64()
      ? p.rem(size, 2 ** 32)
      : p.sub(size, p.mul(p.floor(p.mul(size, 2 ** -32)), 2 ** 32));
  const low = p.cast(rest, "uint32");
  return p.cast(p.select(p.lt(term, 0), p.neg(low), low), dtype);
}

/** The dtype whose bits are worked on. */
function workingType(terms: readonly Term[]): DType {
  const dtypes = terms.flatMap((term) => (isTensor(term) && !isWeak(term) ? [term.dtype] : []));
  const dtype = dtypes.reduce(promoteTypes, "bool");
  if (dtypes.length === 0 || isFloat(dtype)) return "int32";
  const fits = (term: Term): boolean => {
    if (isTensor(term)) return dtype !== "bool" || term.dtype === "bool";
    return typeof term === "boolean" || (dtype !== "bool" && (dtype !== "uint8" || holds(dtype, term)));
  };
  return terms.every(fits) ? dtype : "int32";
}

/** The result of 32-bit arithmetic, in the dtype that its operands call for. */
export function fromBits(bits: Tensor, terms: readonly Term[]): Tensor {
  const isDouble = (term: Term): boolean => isTensor(term) && term.dtype === "float64" && !isNumber(term);
  if (!terms.every(isNumber) && !terms.some(isDouble)) return bits;
  return markNumber(p.cast(bits, "float64"), terms, "always");
}

function bitwise(name: string, formula: p.Binary): Binary {
  return op(name, (a: TensorLike, b: TensorLike) => {
    const terms = [toTerm(a), toTerm(b)];
    const dtype = workingType(terms);
    // A traced number is checked to fit a byte, since it is too late to widen the tensor.
    const [x, y] = terms.map((term) => (dtype === "uint8" ? convert(term, dtype) : lowBits(term, dtype)));
    return fromBits(formula(x, y), terms);
  });
}

/** `a & b`. On two bool tensors, the logical op. */
export const bitwiseAnd = bitwise("bitwiseAnd", p.and);
/** `a | b` */
export const bitwiseOr = bitwise("bitwiseOr", p.or);
/** `a ^ b` */
export const bitwiseXor = bitwise("bitwiseXor", p.xor);

/** `~x` */
export const bitwiseNot: Unary = op("bitwiseNot", (x: TensorLike) => {
  const terms = [toTerm(x)];
  return fromBits(p.not(lowBits(terms[0], workingType(terms))), terms);
});

/** The count has no say in the dtype. Bytes widen, so that `(high << 8) | low` is right. */
function shift(name: string, formula: p.Binary, unsigned = false): Binary {
  return op(name, (x: TensorLike, count: TensorLike) => {
    const terms = [toTerm(x), toTerm(count)];
    const dtype = unsigned || workingType([terms[0]]) === "uint32" ? "uint32" : "int32";
    return fromBits(formula(lowBits(terms[0], dtype), lowBits(terms[1], dtype)), terms);
  });
}

/** `x << count`, by the low five bits of the count. */
export const leftShift = shift("leftShift", p.shl);
/** `x >> count`, which keeps the sign. */
export const rightShift = shift("rightShift", p.shr);
/** `x >>> count`, which shifts in zeros and gives uint32. */
export const unsignedRightShift = shift("unsignedRightShift", p.shr, true);

/** The number of set bits in each uint32. */
export function countBits(word: Tensor): Tensor {
  const pairs = p.sub(word, p.and(p.shr(word, 1), 0x55555555));
  const nibbles = p.add(p.and(pairs, 0x33333333), p.and(p.shr(pairs, 2), 0x33333333));
  const bytes = p.and(p.add(nibbles, p.shr(nibbles, 4)), 0x0f0f0f0f);
  return p.cast(p.shr(p.mul(bytes, 0x01010101), 24), "int32");
}
