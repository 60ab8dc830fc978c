// The graph file: a fixed prefix, a JSON header, and then each tensor's elements. docs/serving.md has the layout.
// The reader allocates nothing that the file's own size does not pay for.
import {
  ARRAY_CLASS,
  type ByteSource,
  bytesOf,
  FormatError,
  formatType,
  type HostArray,
  messageOf,
  readingFile,
  sizeOf,
  type TensorType,
  userSite,
} from "@weft/core/internal";
import { Flaw } from "./fields.ts";
import { bytesIn, decodeBody, decodeEntries, encodeBody, type TensorEntry } from "./header.ts";
import { LIMITS, type SavedGraph } from "./saved.ts";

const MAGIC = "WEFTGRPH";
const VERSION = 1;

/** Where the parts of the prefix start. */
const AT = { version: 8, headerLength: 12, checksum: 16, header: 48 } as const;

/** The file's bytes, in pieces. They are views of the arrays, which must not change until they are written. */
export async function encodeGraphFile(saved: SavedGraph): Promise<Uint8Array[]> {
  const site = userSite();
  try {
    const { body, tensors } = encodeBody(saved);
    tensors.forEach(byteLengthOf);
    const entries = await Promise.all(
      tensors.map(async (array) => ({
        dtype: array.dtype,
        shape: array.shape,
        sha256: hex(await sha256(bytesIn(array))),
      })),
    );
    const header = new TextEncoder().encode(JSON.stringify({ ...body, tensors: entries }));
    checkHeaderLength(header.length);
    // No file is written that could not be read.
    const json = parse(header);
    decodeEntries(json);
    decodeBody(json, tensors);

    const prefix = new Uint8Array(AT.header);
    prefix.set(new TextEncoder().encode(MAGIC));
    new DataView(prefix.buffer).setUint32(AT.version, VERSION, true);
    new DataView(prefix.buffer).setUint32(AT.headerLength, header.length, true);
    prefix.set(await sha256(header), AT.checksum);
    return [prefix, header, ...tensors.map(bytesIn)];
  } catch (error) {
    if (!(error instanceof Flaw)) throw error;
    throw new FormatError(`Cannot save the graph "${saved.graph.name}": ${error.message}.`, {
      fix: "Save it in smaller parts, or write its long unrolled loops as loops over tensors.",
      site: site ?? null,
    });
  }
}

/** Throws a FormatError unless the file is whole, within the limits, and a valid graph. */
export function readGraphFile(from: string | URL | Uint8Array): Promise<SavedGraph> {
  const site = userSite() ?? null;
  return readingFile(from, async (source) => {
    try {
      return await decode(source);
    } catch (error) {
      if (!(error instanceof Flaw)) throw error;
      throw new FormatError(`Cannot load ${source.name}: ${error.message}.`, { fix: error.fix, site });
    }
  });
}

async function decode(source: ByteSource): Promise<SavedGraph> {
  const checkSize = (needed: number): void => {
    if (source.size < needed)
      throw new Flaw(`it is cut short: it has ${source.size} bytes, and needs at least ${needed}`);
  };
  const prefix = await source.read(0, Math.min(source.size, AT.header));
  if (!MAGIC.startsWith(String.fromCharCode(...prefix.subarray(0, AT.version)))) {
    throw new Flaw(
      "it is not a Weft graph file",
      "Pass a file that saveFunction wrote, unpacked and unchanged.",
    );
  }
  checkSize(AT.header);
  const version = new DataView(prefix.buffer).getUint32(AT.version, true);
  if (version !== VERSION) {
    throw new Flaw(
      `its format has version ${version}, and this Weft reads version ${VERSION}`,
      "Upgrade Weft, or save the function again with this version.",
    );
  }
  const headerLength = new DataView(prefix.buffer).getUint32(AT.headerLength, true);
  checkHeaderLength(headerLength);
  let offset = AT.header + headerLength;
  checkSize(offset);
  const header = await source.read(AT.header, headerLength);
  if (hex(await sha256(header)) !== hex(prefix.subarray(AT.checksum))) {
    throw new Flaw("its header is damaged: it does not match its checksum");
  }

  const json = parse(header);
  const entries = decodeEntries(json);
  const end = entries.reduce((sum, entry, at) => sum + byteLengthOf(entry, at), offset);
  checkSize(end);
  if (source.size > end) throw new Flaw(`it has ${source.size - end} bytes after its last tensor`);
  const tensors: HostArray[] = [];
  for (const [at, entry] of entries.entries()) {
    const bytes = await source.read(offset, byteLengthOf(entry, at));
    tensors.push(await decodeTensor(entry, at, bytes));
    offset += bytes.length;
  }
  return decodeBody(json, tensors);
}

async function decodeTensor(entry: TensorEntry, at: number, bytes: Uint8Array): Promise<HostArray> {
  const { dtype, shape } = entry;
  const name = `tensor ${at} (${formatType(entry)})`;
  if (hex(await sha256(bytes)) !== entry.sha256)
    throw new Flaw(`${name} is damaged: it does not match its checksum`);
  if (dtype === "bool" && bytes.some((byte) => byte > 1))
    throw new Flaw(`${name} holds a byte that is neither 0 nor 1`);
  return { dtype, shape, data: new ARRAY_CLASS[dtype](bytes.buffer, 0, sizeOf(shape)) };
}

function checkHeaderLength(length: number): void {
  if (length > LIMITS.headerBytes)
    throw new Flaw(`its header has ${length} bytes, past the limit of ${LIMITS.headerBytes}`);
}

function byteLengthOf(type: TensorType, at: number): number {
  const length = sizeOf(type.shape) * bytesOf(type.dtype);
  if (length <= LIMITS.tensorBytes) return length;
  throw new Flaw(`tensor ${at} (${formatType(type)}) is past the limit of ${LIMITS.tensorBytes} bytes`);
}

function parse(header: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(header));
  } catch (error) {
    throw new Flaw(`its header is not JSON in UTF-8 (${messageOf(error)})`);
  }
}

async function sha256(bytes: Uint8Array): Promise<Uint8Array> {
  // Web Crypto refuses shared memory.
  const own = bytes.buffer instanceof ArrayBuffer ? bytes : bytes.slice();
  return new Uint8Array(await crypto.subtle.digest("SHA-256", own as Uint8Array<ArrayBuffer>));
}

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
