// `.params`: a list of arrays and then a list of their names, all little-endian. An array starts with a number
// that says which layout it has. In the oldest, that number is already its rank.
import {
  ARRAY_CLASS,
  type ByteSource,
  decodeFloat16,
  type DType,
  formatShape,
  type FormatError,
} from "@weft/core/internal";
import { type HostArray, MAX_ELEMENTS, narrow, readingFile, type Shape, sizeOf } from "@weft/core/internal";
import { damaged } from "@weft/symbol/internal";
import { type Tensor, tensor } from "@weft/tensor";
import type { FileSource } from "./symbol-file.ts";

const LIST = 0x112;
const ZIP = 0x04034b50;
/** With 64-bit sizes; with a storage type too; and with scalars, as in NumPy. */
const [V1, V2, V3] = [0xf993fac8, 0xf993fac9, 0xf993faca];

/** The most arrays, axes, bytes in a name, and elements of all sparse arrays once they are dense. */
const LIMITS = { arrays: 2 ** 17, rank: 32, name: 2 ** 16, sparse: 2 ** 29 } as const;

interface ElementType {
  readonly bytes: number;
  readonly dtype: DType;
  decode(buffer: ArrayBuffer): ArrayLike<number | bigint>;
}

function stored(
  View: { new (buffer: ArrayBuffer): ArrayLike<number | bigint>; BYTES_PER_ELEMENT: number },
  dtype: DType,
): ElementType {
  return { bytes: View.BYTES_PER_ELEMENT, dtype, decode: (buffer) => new View(buffer) };
}

function decodeBfloat16(buffer: ArrayBuffer): Float32Array {
  return new Float32Array(Uint32Array.from(new Uint16Array(buffer), (bits) => bits << 16).buffer);
}

/** By MXNet's number for each. */
const ELEMENT_TYPES: readonly ElementType[] = [
  stored(Float32Array, "float32"),
  stored(Float64Array, "float64"),
  { bytes: 2, dtype: "float32", decode: decodeFloat16 },
  stored(Uint8Array, "uint8"),
  stored(Int32Array, "int32"),
  stored(Int8Array, "int32"),
  stored(BigInt64Array, "int32"),
  stored(Uint8Array, "bool"),
  stored(Int16Array, "int32"),
  stored(Uint16Array, "int32"),
  stored(Uint32Array, "uint32"),
  stored(BigUint64Array, "uint32"),
  { bytes: 2, dtype: "float32", decode: decodeBfloat16 },
];

const FLAGS: Readonly<Record<DType, number>> = {
  float32: 0,
  float64: 1,
  uint8: 3,
  int32: 4,
  bool: 7,
  uint32: 10,
};

class Reader {
  readonly #file: ByteSource;
  #offset = 0;
  #sparse = 0;
  /** What is being read, for a message. */
  place = "its header";

  constructor(file: ByteSource) {
    this.#file = file;
  }

  get left(): number {
    return this.#file.size - this.#offset;
  }

  fail(problem: string, fix = "The file is damaged, or is not MXNet's. Get a fresh copy."): FormatError {
    return damaged(this.#file.name, problem, fix);
  }

  async bytes(count: number): Promise<ArrayBuffer> {
    if (count > this.left)
      throw this.fail(`it is cut short: ${this.place} needs ${count} bytes, and ${this.left} are left.`);
    const bytes = await this.#file.read(this.#offset, count);
    this.#offset += count;
    return bytes.buffer as ArrayBuffer;
  }

  async word(): Promise<number> {
    return new Uint32Array(await this.bytes(4))[0];
  }

  async count(what: string, most: number): Promise<number> {
    const [count] = new BigUint64Array(await this.bytes(8));
    if (count > most) throw this.fail(`it claims ${count} ${what}, and the most is ${most}.`);
    return Number(count);
  }

  async #sizes(
    rank: number,
    View: typeof Uint32Array | typeof BigInt64Array = BigInt64Array,
  ): Promise<Shape> {
    if (rank > LIMITS.rank)
      throw this.fail(`${this.place} claims ${rank} axes, and the most is ${LIMITS.rank}.`);
    const shape = [...new View(await this.bytes(rank * View.BYTES_PER_ELEMENT))].map(Number);
    if (shape.every((size) => size >= 0 && size <= MAX_ELEMENTS) && sizeOf(shape) <= MAX_ELEMENTS)
      return shape;
    throw this.fail(
      `${this.place} claims the shape [${shape.join(", ")}], and the most is ${MAX_ELEMENTS} elements.`,
    );
  }

  async #elementType(): Promise<ElementType> {
    const flag = await this.word();
    if (flag >= ELEMENT_TYPES.length) throw this.fail(`${this.place} has the unknown dtype ${flag}.`);
    return ELEMENT_TYPES[flag];
  }

  async #elements({ bytes, dtype, decode }: ElementType, shape: Shape): Promise<HostArray> {
    const values = decode(await this.bytes(bytes * sizeOf(shape)));
    const data = narrow(values, dtype);
    if (typeof data !== "number") return { dtype, shape, data };
    throw this.fail(
      `${this.place} holds ${values[data]}, which does not fit ${dtype}.`,
      "Save it in a narrower type.",
    );
  }

  /** `undefined` for a slot that was saved empty. */
  async array(): Promise<HostArray | undefined> {
    const magic = await this.word();
    const storage = magic === V2 || magic === V3 ? await this.word() : 0;
    // Dense, by rows, or compressed rows: the number is also how many arrays of positions follow.
    if (storage > 2 && storage !== 2 ** 32 - 1)
      throw this.fail(`${this.place} has the unknown storage type ${storage}.`);
    const isSparse = storage === 1 || storage === 2;
    const storedShape = isSparse ? await this.#sizes(await this.word()) : undefined;
    const isOldest = magic < V1 || magic > V3;
    const rank = isOldest ? magic : await this.word();
    if (magic === V3 ? rank === 2 ** 32 - 1 : rank === 0) return undefined;
    const shape = await this.#sizes(rank, isOldest ? Uint32Array : BigInt64Array);
    await this.bytes(8); // The device that it was on.
    const type = await this.#elementType();
    if (!storedShape) return this.#elements(type, shape);

    const headers: [ElementType, Shape][] = [];
    while (headers.length < storage)
      headers.push([await this.#elementType(), await this.#sizes(await this.word())]);
    const values = await this.#elements(type, storedShape);
    const positions: HostArray["data"][] = [];
    for (const header of headers) positions.push((await this.#elements(...header)).data);
    return this.#densify(shape, values, positions);
  }

  #densify(shape: Shape, { dtype, data: values }: HostArray, positions: HostArray["data"][]): HostArray {
    if ((this.#sparse += sizeOf(shape)) > LIMITS.sparse)
      throw this.fail(`its sparse arrays have more than ${LIMITS.sparse} elements once they are dense.`);
    const data = new ARRAY_CLASS[dtype](sizeOf(shape));
    const width = sizeOf(shape.slice(1));
    const require = (holds: boolean): void => {
      if (!holds)
        throw this.fail(`the positions of ${this.place} do not fit its shape ${formatShape(shape)}.`);
    };
    const isBelow = (at: number, size: number): boolean => Number.isInteger(at) && at >= 0 && at < size;
    if (positions.length === 1) {
      require(values.length === positions[0].length * width);
      positions[0].forEach((row, at) => {
        require(isBelow(row, shape[0]));
        data.set(values.subarray(at * width, (at + 1) * width), row * width);
      });
    } else if (values.length > 0) {
      const [starts, columns] = positions;
      require(starts.length === shape[0] + 1 && starts[0] === 0 && starts[shape[0]] === values.length);
      for (let row = 0; row < shape[0]; row++) {
        require(starts[row] <= starts[row + 1]);
        for (let at = starts[row]; at < starts[row + 1]; at++) {
          require(isBelow(columns[at], width));
          data[row * width + columns[at]] = values[at];
        }
      }
    }
    return { dtype, shape, data };
  }
}

async function readParams(file: ByteSource): Promise<Record<string, Tensor>> {
  const reader = new Reader(file);
  const [magic, high] = new Uint32Array(await reader.bytes(16));
  if (magic === ZIP) {
    throw reader.fail(
      "it is an .npz archive, as the last previews of MXNet 2.0 wrote.",
      'Read it with loadNpz of @weft/sdk, and drop "arg:" and "aux:" from the names.',
    );
  }
  if (magic !== LIST || high !== 0) throw reader.fail("it does not start as a list of MXNet's arrays does.");
  const arrays: (HostArray | undefined)[] = [];
  for (const count = await reader.count("arrays", LIMITS.arrays); arrays.length < count;) {
    reader.place = `array ${arrays.length + 1} of ${count}`;
    arrays.push(await reader.array());
  }
  reader.place = "its list of names";
  const named = await reader.count("names", LIMITS.arrays);
  if (named !== 0 && named !== arrays.length)
    throw reader.fail(`it has ${arrays.length} arrays, but ${named} names.`);
  const params = new Map<string, Tensor>();
  for (const [at, array] of arrays.entries()) {
    const bytes =
      named === 0 ? undefined : await reader.bytes(await reader.count("bytes in a name", LIMITS.name));
    const name = bytes ? new TextDecoder().decode(bytes).replace(/^(?:arg|aux):/, "") : String(at);
    if (params.has(name)) throw reader.fail(`it has two arrays called ${JSON.stringify(name)}.`);
    if (array) params.set(name, tensor(array.data, { shape: array.shape, dtype: array.dtype }));
  }
  if (reader.left > 0) throw reader.fail(`${reader.left} bytes follow its end.`);
  return Object.fromEntries(params);
}

/** The arrays of a `.params` file by name, without `arg:` or `aux:`, or by position if they have no names. */
export function loadParams(from: FileSource): Promise<Record<string, Tensor>> {
  return readingFile(from, readParams);
}

export async function encodeParams(params: readonly (readonly [string, Tensor])[]): Promise<Uint8Array[]> {
  const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
    new Uint8Array(buffer, byteOffset, byteLength);
  const words = (...values: number[]): Uint8Array => bytesOf(Uint32Array.from(values));
  const longs = (...values: number[]): Uint8Array => bytesOf(BigInt64Array.from(values, BigInt));
  const elements = await Promise.all(params.map(([, array]) => array.data()));
  const arrays = params.flatMap(([, { shape, dtype }], at) => [
    words(shape.length === 0 ? V3 : V2, 0, shape.length),
    longs(...shape),
    words(1, 0, FLAGS[dtype]),
    bytesOf(elements[at]),
  ]);
  const names = params
    .map(([name]) => new TextEncoder().encode(name))
    .flatMap((name) => [longs(name.length), name]);
  return [longs(LIST, 0, params.length), ...arrays, longs(params.length), ...names];
}
