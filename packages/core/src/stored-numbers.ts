// Numbers as files store them, in types that are not dtypes.
import { ARRAY_CLASS, type DType, rangeOf, type TypedArray } from "./dtype.ts";

/** The values in a dtype's array, or else the position of the first one that the dtype cannot hold. */
export function narrow(values: ArrayLike<number | bigint>, dtype: DType): TypedArray | number {
  const Target = ARRAY_CLASS[dtype];
  if (values instanceof Target && dtype !== "bool") return values;
  const [least, greatest] = rangeOf(dtype);
  const result = new Target(values.length);
  for (let at = 0; at < values.length; at++) {
    const value = Number(values[at]);
    result[at] = value;
    const overflows = Number.isFinite(value) && !Number.isFinite(result[at]);
    if (value < least || value > greatest || overflows) return at;
  }
  return result;
}

let everyFloat16: Float32Array | undefined;

export function decodeFloat16(buffer: ArrayBufferLike): Float32Array {
  const table = (everyFloat16 ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => float16Of(bits)));
  const bits = new Uint16Array(buffer);
  const values = new Float32Array(bits.length);
  for (let at = 0; at < bits.length; at++) values[at] = table[bits[at]];
  return values;
}

function float16Of(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 1024;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}
