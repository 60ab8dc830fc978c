/** The typed array that holds each dtype. A bool is one byte, 0 or 1. */
export interface DataOf {
  float32: Float32Array;
  float64: Float64Array;
  int32: Int32Array;
  uint32: Uint32Array;
  uint8: Uint8Array;
  bool: Uint8Array;
}

/** The type of a tensor's elements. */
export type DType = keyof DataOf;
/** The elements of a tensor of any dtype. */
export type TypedArray = DataOf[DType];

/** The constructor of a dtype's typed array. */
export interface TypedArrayClass {
  new (lengthOrValues: number | ArrayLike<number>): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
}

/** The class of typed array that holds each dtype. */
export const ARRAY_CLASS: Readonly<Record<DType, TypedArrayClass>> = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  uint32: Uint32Array,
  uint8: Uint8Array,
  bool: Uint8Array,
};

/** Every dtype. */
export const DTYPES = Object.keys(ARRAY_CLASS) as readonly DType[];

/** Whether a dtype is float32 or float64. */
export function isFloat(dtype: DType): boolean {
  return dtype === "float32" || dtype === "float64";
}

/** Whether a dtype is int32, uint32 or uint8. A bool is no integer. */
export function isInteger(dtype: DType): boolean {
  return dtype === "int32" || dtype === "uint32" || dtype === "uint8";
}

/** The size of one element, in bytes. */
export function bytesOf(dtype: DType): number {
  return ARRAY_CLASS[dtype].BYTES_PER_ELEMENT;
}

/** The least and greatest value of a dtype. */
export function rangeOf(dtype: DType): readonly [number, number] {
  switch (dtype) {
    case "float32":
    case "float64":
      return [-Infinity, Infinity];
    case "int32":
      return [-(2 ** 31), 2 ** 31 - 1];
    case "uint32":
      return [0, 2 ** 32 - 1];
    case "uint8":
      return [0, 255];
    case "bool":
      return [0, 1];
  }
}
