// The safetensors format: 8 bytes that give a header's length, the header as JSON, and then every tensor's
// bytes, with no gaps. The reader believes nothing in the header until it has checked it against the file's
// size, and reads a tensor only when asked.
import {
  ArgumentError,
  bytesOf,
  type ByteSource,
  type DType,
  FormatError,
  formatShape,
  type HostArray,
  isRecord,
  MAX_ELEMENTS,
  quote,
  type Shape,
  type Site,
  sizeOf,
} from "@weft/core/internal";
import { ELEMENT_TYPES, type ElementType, narrow, STORED_AS } from "./element-types.ts";
import { parseShallowJson } from "./json.ts";

const MAX_HEADER_BYTES = 16 * 2 ** 20;
export const MAX_RANK = 32;

const LENGTH_BYTES = 8;
const METADATA_KEY = "__metadata__";
const DAMAGED = "The file is damaged. Use an earlier copy, or save or download it again.";

/** The starts of files that people mistake for safetensors. */
const OTHER_FORMATS: readonly (readonly [start: RegExp, description: string])[] = [
  [/^version https/, "a Git LFS pointer, whose content `git lfs pull` fetches"],
  [/^PK/, "a zip archive, such as a PyTorch .pt or a NumPy .npz file"],
  [/^.NUMPY/s, "a NumPy .npy file"],
  [/^.HDF/s, "an HDF5 file"],
  [/^GGUF/, "a GGUF file"],
  [/^\W{0,8}(?:!doctype|html)/i, "a web page"],
];

export type Metadata = Readonly<Record<string, string>>;

export interface Entry {
  readonly name: string;
  /** The element type, as the file names it. */
  readonly stored: string;
  readonly shape: Shape;
  /** The bytes' place, counted from the end of the header. */
  readonly begin: number;
  readonly end: number;
}

/** The pieces of a file. They share the arrays' memory. */
export function encodeSafetensors(arrays: ReadonlyMap<string, HostArray>, metadata: Metadata): Uint8Array[] {
  if (arrays.has(METADATA_KEY)) {
    throw new ArgumentError(`safetensors keeps the name ${METADATA_KEY} for itself.`, {
      fix: "Use another.",
    });
  }
  // With the widest elements first, every tensor is aligned for readers that map the file.
  const ordered = [...arrays].sort(([, a], [, b]) => bytesOf(b.dtype) - bytesOf(a.dtype));
  const fields: [string, unknown][] = Object.keys(metadata).length > 0 ? [[METADATA_KEY, metadata]] : [];
  let offset = 0;
  for (const [name, { dtype, shape, data }] of ordered) {
    fields.push([name, { dtype: STORED_AS[dtype], shape, data_offsets: [offset, offset + data.byteLength] }]);
    offset += data.byteLength;
  }
  const text = new TextEncoder().encode(JSON.stringify(Object.fromEntries(fields)));
  const length = Math.ceil(text.length / 8) * 8;
  if (length > MAX_HEADER_BYTES) {
    throw new ArgumentError(
      `The names and metadata take ${length} bytes, and the limit is ${MAX_HEADER_BYTES}.`,
      {
        fix: "Save large data as a tensor, not as metadata.",
      },
    );
  }
  const header = new Uint8Array(LENGTH_BYTES + length).fill(" ".charCodeAt(0));
  new DataView(header.buffer).setBigUint64(0, BigInt(length), true);
  header.set(text, LENGTH_BYTES);
  return [
    header,
    ...ordered.map(([, { data }]) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength)),
  ];
}

export class SafetensorsReader {
  readonly entries = new Map<string, Entry>();
  metadata: Metadata = {};
  readonly #source: ByteSource;
  readonly #site: Site | undefined;
  #dataStart = 0;

  private constructor(source: ByteSource, site: Site | undefined) {
    this.#source = source;
    this.#site = site;
  }

  /** Reads and checks the header. `site` is the line that errors blame. */
  static async open(source: ByteSource, site: Site | undefined): Promise<SafetensorsReader> {
    const reader = new SafetensorsReader(source, site);
    for (const [name, field] of Object.entries(await reader.#readHeader())) {
      if (name === METADATA_KEY) reader.metadata = reader.#checkMetadata(field);
      else reader.entries.set(name, reader.#checkEntry(name, field));
    }
    reader.#checkLayout();
    return reader;
  }

  /** The dtype that an entry has in Weft. */
  dtypeOf(entry: Entry): DType {
    return this.#elementTypeOf(entry).dtype;
  }

  /** An entry's elements, in its own dtype or in another that can hold them. */
  async read(entry: Entry, dtype = this.dtypeOf(entry)): Promise<HostArray> {
    const bytes = await this.#source.read(this.#dataStart + entry.begin, entry.end - entry.begin);
    const values = this.#elementTypeOf(entry).decode(bytes.buffer);
    const data = narrow(values, dtype);
    if (typeof data !== "number") return { dtype, shape: entry.shape, data };
    throw this.error(
      `element ${data} of ${quote(entry.name)} is ${values[data]}, which ${dtype} cannot hold`,
      "Leave that tensor out, or save it in a type that holds its values.",
    );
  }

  error(problem: string, fix = DAMAGED): FormatError {
    return new FormatError(`Cannot load ${this.#source.name}: ${problem}.`, {
      fix,
      site: this.#site ?? null,
    });
  }

  #elementTypeOf({ name, stored }: Entry): ElementType {
    const type = ELEMENT_TYPES.get(stored);
    if (type) return type;
    throw this.error(
      `${quote(name)} has elements of the type ${quote(stored)}`,
      `Weft reads ${[...ELEMENT_TYPES.keys()].join(", ")}. Save it as one of those.`,
    );
  }

  async #readHeader(): Promise<Record<string, unknown>> {
    const { size } = this.#source;
    if (size < LENGTH_BYTES) throw this.error(`it has only ${size} bytes`);
    const start = await this.#source.read(0, Math.min(size, 32));
    const length = new DataView(start.buffer).getBigUint64(0, true);
    if (length > MAX_HEADER_BYTES) {
      const other = OTHER_FORMATS.find(([pattern]) => pattern.test(String.fromCharCode(...start)))?.[1];
      const problem = other
        ? `it looks like ${other}`
        : `it claims a header of ${length} bytes, and the limit is ${MAX_HEADER_BYTES}`;
      throw this.error(
        problem,
        "Weft reads safetensors files. Check that this is one, and that it is whole.",
      );
    }
    this.#dataStart = LENGTH_BYTES + Number(length);
    if (this.#dataStart > size) {
      throw this.error(`it is cut short: its header needs ${this.#dataStart} bytes, and it has ${size}`);
    }
    const bytes = await this.#source.read(LENGTH_BYTES, Number(length));
    let header: unknown;
    try {
      header = parseShallowJson(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    } catch {
      throw this.error("its header is not JSON, or is nested too deep");
    }
    if (!isRecord(header)) throw this.error("its header is not a JSON object");
    return header;
  }

  #checkMetadata(field: unknown): Metadata {
    if (field === null) return {};
    if (isRecord(field) && Object.values(field).every((value) => typeof value === "string")) {
      return field as Metadata;
    }
    throw this.error(`its ${METADATA_KEY} is not a table of strings`);
  }

  #checkEntry(name: string, field: unknown): Entry {
    const {
      dtype: stored,
      shape,
      data_offsets: offsets,
    } = isRecord(field) ? field : ({} as Record<string, unknown>);
    if (typeof stored !== "string") throw this.error(`${quote(name)} has no dtype`);
    if (!isCounts(shape)) throw this.error(`the shape of ${quote(name)} is not a list of sizes`);
    if (!isCounts(offsets) || offsets.length !== 2 || offsets[0] > offsets[1]) {
      throw this.error(`the data_offsets of ${quote(name)} are not a start and an end`);
    }
    if (shape.length > MAX_RANK) {
      throw this.error(`${quote(name)} has ${shape.length} axes, and the limit is ${MAX_RANK}`);
    }
    const [begin, end] = offsets;
    const described = `${quote(name)} has the shape ${formatShape(shape)}`;
    // An element type that Weft does not know matters only if its tensor is read.
    const bytes = ELEMENT_TYPES.get(stored)?.bytes;
    if (bytes !== undefined && sizeOf(shape) * bytes !== end - begin) {
      throw this.error(`${described} of ${stored}, but is given ${end - begin} bytes`);
    }
    if (sizeOf(shape.map((size) => Math.max(size, 1))) > MAX_ELEMENTS) {
      throw this.error(
        `${described}, and the limit is ${MAX_ELEMENTS} elements`,
        "Save it in smaller pieces.",
      );
    }
    return { name, stored, shape, begin, end };
  }

  /** Tensors fill the rest of the file exactly, so all of them together are never larger than it. */
  #checkLayout(): void {
    let covered = 0;
    for (const entry of [...this.entries.values()].sort((a, b) => a.begin - b.begin || a.end - b.end)) {
      if (entry.begin < covered) throw this.error(`${quote(entry.name)} overlaps another tensor`);
      if (entry.begin > covered) throw this.error(`there is a gap before ${quote(entry.name)}`);
      covered = entry.end;
    }
    const needed = this.#dataStart + covered;
    const { size } = this.#source;
    if (needed > size)
      throw this.error(`it is cut short: its tensors need ${needed} bytes, and it has ${size}`);
    if (needed < size) throw this.error(`it has ${size - needed} bytes after its last tensor`);
  }
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);
}
