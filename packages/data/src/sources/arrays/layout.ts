// What the header of an IDX or NPY file says, and how its bytes become one of Weft's dtypes.
import {
  ARRAY_CLASS,
  decodeFloat16,
  type DType,
  formatShape,
  type HostArray,
  isFloat,
  MAX_ELEMENTS,
  narrow,
  type Shape,
  sizeOf,
  stridesOf,
} from "@weft/core/internal";
import { type Bytes, type ContentReader, MOST_INFLATION } from "../bytes.ts";

interface NumberType {
  readonly dtype: DType;
  /** The values of little-endian bytes, exactly. */
  readonly decode: (buffer: ArrayBufferLike) => ArrayLike<number | bigint>;
}

const own = (dtype: DType): NumberType => ({ dtype, decode: (buffer) => new ARRAY_CLASS[dtype](buffer) });

/** By NumPy's names: a kind and a size in bytes. */
export const NUMBER_TYPES: ReadonlyMap<string, NumberType> = new Map([
  ["b1", own("bool")],
  ["u1", own("uint8")],
  ["u2", { dtype: "int32", decode: (buffer) => new Uint16Array(buffer) }],
  ["u4", own("uint32")],
  ["u8", { dtype: "uint32", decode: (buffer) => new BigUint64Array(buffer) }],
  ["i1", { dtype: "int32", decode: (buffer) => new Int8Array(buffer) }],
  ["i2", { dtype: "int32", decode: (buffer) => new Int16Array(buffer) }],
  ["i4", own("int32")],
  ["i8", { dtype: "int32", decode: (buffer) => new BigInt64Array(buffer) }],
  ["f2", { dtype: "float32", decode: decodeFloat16 }],
  ["f4", own("float32")],
  ["f8", own("float64")],
]);

export interface Layout {
  /** A key of `NUMBER_TYPES`, or else "U" or "S" for strings. */
  readonly type: string;
  readonly elementBytes: number;
  readonly isBigEndian: boolean;
  /** Whether the first axis varies fastest. */
  readonly isFortran: boolean;
  readonly shape: Shape;
}

export type HeaderReader = (reader: ContentReader) => Promise<Layout>;

const MAX_RANK = 32;

/** Reads a header, and holds what it claims against the size of the file. */
export async function readLayout(reader: ContentReader, readHeader: HeaderReader): Promise<Layout> {
  const { file } = reader;
  const layout = await readHeader(reader);
  const { shape } = layout;
  if (shape.length > MAX_RANK) throw file.error(`it has ${shape.length} axes, and the limit is ${MAX_RANK}`);
  if (shape.some((size) => size > MAX_ELEMENTS)) {
    throw file.error(`its shape is ${formatShape(shape)}, and the limit for an axis is ${MAX_ELEMENTS}`);
  }
  const claimed = reader.offset + byteCount(layout);
  if (file.isGzipped ? claimed <= file.size * MOST_INFLATION : claimed === file.size) return layout;
  throw file.error(
    `its header gives the shape ${formatShape(shape)}, which needs ${claimed} bytes, but it has ${file.size}`,
    "It is cut short, or damaged. Fetch or save it again.",
  );
}

export function byteCount({ shape, elementBytes }: Layout): number {
  return sizeOf(shape) * elementBytes;
}

/** `bytes` must fill a buffer of their own, and are overwritten. `first` is their first element's place in the file. */
export function decodeNumbers(
  file: Bytes,
  layout: Layout,
  bytes: Uint8Array,
  wanted?: DType,
  first = 0,
): HostArray {
  const type = NUMBER_TYPES.get(layout.type);
  if (!type)
    throw file.error("it holds strings, which a tensor cannot", "Pass { strings: true } to loadNpz.");
  const dtype = wanted ?? type.dtype;
  if (isFloat(type.dtype) && !isFloat(dtype)) {
    throw file.error(`it holds floats, which ${dtype} would truncate`, "Load it as it is, and cast it.");
  }
  if (layout.isBigEndian) swapBytes(bytes, layout.elementBytes);
  const values = type.decode(bytes.buffer);
  const data = narrow(values, dtype);
  if (typeof data === "number") {
    const problem = `element ${first + data} is ${values[data]}, which does not fit ${dtype}`;
    throw file.error(problem, 'Pass { dtype: "float64" }, which holds whole numbers up to 2^53.');
  }
  const { shape } = layout;
  return { dtype, shape, data: layout.isFortran ? toRowMajor(data, data.slice(), shape) : data };
}

/** The strings of an array, in row-major order. NumPy pads them with zeros. */
export function decodeStrings(file: Bytes, layout: Layout, bytes: Uint8Array): string[] {
  const { elementBytes, shape } = layout;
  if (layout.type === "U" && layout.isBigEndian) swapBytes(bytes, 4);
  const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const strings = Array.from({ length: sizeOf(shape) }, (_, at) => {
    const codes =
      layout.type === "U"
        ? new Uint32Array(bytes.buffer, at * elementBytes, elementBytes / 4)
        : bytes.subarray(at * elementBytes, (at + 1) * elementBytes);
    let length = codes.length;
    while (length > 0 && codes[length - 1] === 0) length--;
    const used = codes.subarray(0, length);
    try {
      return used instanceof Uint8Array
        ? utf8.decode(used)
        : Array.from(used, (code) => String.fromCodePoint(code)).join("");
    } catch {
      throw file.error(`string ${at} is not valid Unicode`);
    }
  });
  return layout.isFortran ? toRowMajor(strings, [...strings], shape) : strings;
}

function swapBytes(bytes: Uint8Array, width: number): void {
  for (let start = 0; width > 1 && start < bytes.length; start += width) {
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
}

function toRowMajor<List extends { [at: number]: unknown; length: number }>(
  from: List,
  to: List,
  shape: Shape,
): List {
  const [strides, counters] = [stridesOf(shape), shape.map(() => 0)];
  for (let at = 0, target = 0; at < from.length; at++) {
    to[target] = from[at];
    for (let axis = 0; axis < shape.length; axis++) {
      target += strides[axis];
      if (++counters[axis] < shape[axis]) break;
      target -= strides[axis] * shape[axis];
      counters[axis] = 0;
    }
  }
  return to;
}
