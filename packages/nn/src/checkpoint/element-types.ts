// The element types of safetensors files, and how each becomes one of Weft's dtypes. Files are
// little-endian, as is every machine that Weft runs on.
import { ARRAY_CLASS, bytesOf, decodeFloat16, type DType, type TypedArray } from "@weft/core/internal";

export { narrow } from "@weft/core/internal";

export interface ElementType {
  readonly bytes: number;
  readonly dtype: DType;
  /** The stored values, exactly. They may still be out of `dtype`'s range. */
  readonly decode: (buffer: ArrayBufferLike) => ArrayLike<number | bigint>;
}

/** The name that each dtype is saved under. */
export const STORED_AS: Readonly<Record<DType, string>> = {
  float32: "F32",
  float64: "F64",
  int32: "I32",
  uint32: "U32",
  uint8: "U8",
  bool: "BOOL",
};

function own(dtype: DType): [string, ElementType] {
  const decode = (buffer: ArrayBufferLike): TypedArray => new ARRAY_CLASS[dtype](buffer);
  return [STORED_AS[dtype], { bytes: bytesOf(dtype), dtype, decode }];
}

export const ELEMENT_TYPES: ReadonlyMap<string, ElementType> = new Map([
  ...(Object.keys(STORED_AS) as DType[]).map(own),
  ["F16", { bytes: 2, dtype: "float32", decode: decodeFloat16 }],
  ["BF16", { bytes: 2, dtype: "float32", decode: decodeBfloat16 }],
  ["I8", { bytes: 1, dtype: "int32", decode: (buffer) => new Int8Array(buffer) }],
  ["I16", { bytes: 2, dtype: "int32", decode: (buffer) => new Int16Array(buffer) }],
  ["I64", { bytes: 8, dtype: "int32", decode: (buffer) => new BigInt64Array(buffer) }],
  ["U16", { bytes: 2, dtype: "uint32", decode: (buffer) => new Uint16Array(buffer) }],
  ["U64", { bytes: 8, dtype: "uint32", decode: (buffer) => new BigUint64Array(buffer) }],
]);

/** A bfloat16 is the upper half of a float32. */
function decodeBfloat16(buffer: ArrayBufferLike): Float32Array {
  const bits = new Uint32Array(new Uint16Array(buffer));
  for (let at = 0; at < bits.length; at++) bits[at] <<= 16;
  return new Float32Array(bits.buffer);
}
