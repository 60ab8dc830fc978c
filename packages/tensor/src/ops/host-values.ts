// Reads numbers, nested arrays and typed arrays into a tensor's storage, refusing whatever would be lost.
import {
  allocate,
  ArgumentError,
  describe,
  type DType,
  DTypeError,
  formatShape,
  type HostArray,
  isFloat,
  isInteger,
  List,
  rangeOf,
  ShapeError,
} from "@weft/core/internal";
import { isTensor } from "../runtime/index.ts";
import { opError } from "./op.ts";

const MAX_RANK = 32;

export const FLOAT32_MAX = 3.4028234663852886e38;

/** The dtype that each typed array becomes. */
const DTYPE_OF_ARRAY: Readonly<Record<string, DType>> = {
  Float64Array: "float64",
  Float32Array: "float32",
  Float16Array: "float32",
  BigInt64Array: "int32",
  BigUint64Array: "uint32",
  Int32Array: "int32",
  Uint32Array: "uint32",
  Int16Array: "int32",
  Uint16Array: "int32",
  Int8Array: "int32",
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
};

function dtypeOfArray(value: unknown): DType | undefined {
  return ArrayBuffer.isView(value) ? DTYPE_OF_ARRAY[(value as Uint8Array)[Symbol.toStringTag]] : undefined;
}

function isSequence(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || dtypeOfArray(value) !== undefined;
}

/** Whether an integer dtype holds a number exactly. */
export function holds(dtype: DType, value: number): boolean {
  const [least, most] = rangeOf(dtype);
  return Number.isInteger(value) && value >= least && value <= most;
}

/** Whether there is a tensor somewhere in nested arrays. */
export function hasTensor(values: unknown, depth = 0): boolean {
  if (!Array.isArray(values)) return isTensor(values) || values instanceof List;
  return depth < MAX_RANK && values.some((item) => typeof item === "object" && hasTensor(item, depth + 1));
}

/** The shape and dtype that the first element at each level implies. */
export function survey(values: unknown): { shape: number[]; dtype: DType } {
  const shape: number[] = [];
  let dtype: DType | undefined;
  let first = values;
  for (; isSequence(first); first = first[0]) {
    if (shape.push(first.length) > MAX_RANK) {
      throw opError(
        ArgumentError,
        `the array contains itself, or is nested more than ${MAX_RANK} deep.`,
        "Give nested arrays of numbers.",
      );
    }
    dtype = dtypeOfArray(first);
  }
  return { shape, dtype: dtype ?? (typeof first === "boolean" ? "bool" : undefined) ?? "float32" };
}

function hasOnlyBooleans(values: unknown, depth: number): boolean {
  if (depth === 0 || !Array.isArray(values)) return typeof values === "boolean";
  return values.every((item) => hasOnlyBooleans(item, depth - 1));
}

/** A copy of the values. Left out, the dtype is float32 for numbers, and else their own. */
export function readHostValues(values: unknown, wanted?: DType): HostArray {
  const { shape, dtype: implied } = survey(values);
  const isMixed = implied === "bool" && !hasOnlyBooleans(values, shape.length);
  const dtype = wanted ?? (isMixed ? "float32" : implied);
  const data = allocate({ dtype, shape });
  const path: number[] = [];
  const place = (): string => (path.length > 0 ? ` at [${path.join("][")}]` : "");
  let next = 0;

  const readElement = (value: unknown): number => {
    if (typeof value !== "number" && typeof value !== "boolean" && typeof value !== "bigint") {
      throw opError(
        isSequence(value) ? ShapeError : ArgumentError,
        `expected ${path.length > 0 ? "a number" : "a tensor, a number or an array"}${place()}, but got ${describe(value)}.`,
        "Give numbers or booleans, in arrays whose rows all have one length.",
      );
    }
    const number = Number(value);
    if (dtype === "bool") return number ? 1 : 0;
    const fits = isInteger(dtype)
      ? holds(dtype, number)
      : dtype === "float64" || Number.isFinite(Math.fround(number)) || !Number.isFinite(number);
    if (fits) return number;
    throw opError(
      DTypeError,
      `${value}${place()} does not fit ${dtype}.`,
      "Use a wider dtype, or make a float64 tensor and cast it, which truncates and saturates.",
    );
  };

  const readRow = (row: unknown, axis: number): void => {
    if (!isSequence(row) || row.length !== shape[axis]) {
      throw opError(
        ShapeError,
        `the array is ragged: its first elements imply the shape ${formatShape(shape)}, but there is ` +
          `${isSequence(row) ? `a row of ${row.length}` : describe(row)}${place()}.`,
        "Give every row the same length.",
      );
    }
    const isLast = axis === shape.length - 1;
    const own =
      isLast && !(row instanceof BigInt64Array || row instanceof BigUint64Array) && dtypeOfArray(row);
    if (own && (own === dtype || (isFloat(dtype) && own !== "float64"))) {
      data.set(row as ArrayLike<number>, next);
      next += row.length;
      return;
    }
    for (let at = 0; at < row.length; at++) {
      path[axis] = at;
      if (isLast) data[next++] = readElement(row[at]);
      else readRow(row[at], axis + 1);
    }
    path.length = axis;
  };

  if (shape.length === 0) data[0] = readElement(values);
  else readRow(values, 0);
  return { dtype, shape, data };
}
