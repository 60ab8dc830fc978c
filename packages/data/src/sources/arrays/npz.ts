// NumPy's NPZ files: zip archives of NPY files.
import {
  ArgumentError,
  checkFlag,
  checkOptions,
  type HostArray,
  messageOf,
  WeftError,
} from "@weft/core/internal";
import type { Tensor } from "@weft/tensor";
import { constant } from "@weft/tensor/internal";
import type { FileEntry } from "@zip.js/zip.js";
import { Bytes, type FileSource, MOST_INFLATION } from "../bytes.ts";
import { type ArrayOptions, checkArrayOptions, readArray } from "./files.ts";
import { readNpyHeader } from "./headers.ts";
import { decodeNumbers, decodeStrings, NUMBER_TYPES } from "./layout.ts";

/** The options of `loadNpz`. */
export interface NpzOptions extends ArrayOptions {
  /** The arrays to read. The others are not inflated. */
  readonly only?: readonly string[];
}

const MAX_ENTRIES = 65_536;
/** No checksum covers a name, but an archive has it twice. */
const CHECKS = { checkSignature: true, checkLocalFilename: true };

/** Its arrays by name. */
export function loadNpz(from: FileSource, options?: NpzOptions): Promise<Record<string, Tensor>>;
/** With `strings`, an array of strings is not refused, but comes as a flat JavaScript array. */
export function loadNpz(
  from: FileSource,
  options: NpzOptions & { readonly strings: true },
): Promise<Record<string, Tensor | string[]>>;
export async function loadNpz(from: FileSource, options?: NpzOptions & { strings?: true }): Promise<unknown> {
  const { strings, ...rest } = checkOptions("loadNpz", options, ["only", "strings", "dtype", "maxBytes"]);
  const arrays = await readNpz(from, rest, checkFlag("loadNpz", "strings", strings ?? false));
  return Object.fromEntries([...arrays].map(([name, it]) => [name, Array.isArray(it) ? it : constant(it)]));
}

export async function readNpz(
  from: FileSource,
  { only, ...options }: NpzOptions = {},
  allowsStrings = true,
): Promise<Map<string, HostArray | string[]>> {
  const { dtype, maxBytes } = checkArrayOptions("loadNpz", options);
  if (only !== undefined && !Array.isArray(only))
    throw new ArgumentError("loadNpz: only must be an array of names.");
  const archive = new Bytes(from);
  const entries = await unzipping(archive, () => listEntries(archive));
  const chosen = [...new Set<string>(only ?? entries.keys())].map((name) => {
    const entry = entries.get(name);
    if (entry) return { name, entry };
    throw archive.error(
      `it has no array "${name}"`,
      `Its arrays are: ${[...entries.keys()].slice(0, 30).join(", ")}.`,
    );
  });
  const total = chosen.reduce((bytes, { entry }) => bytes + entry.uncompressedSize, 0);
  // Entries can overlap, so it is their sum that is held against the archive's size.
  if (total > archive.size * MOST_INFLATION)
    throw archive.error(`it claims ${total} bytes, more than it can hold`);
  if (total > maxBytes) {
    const fix = "Name the arrays that you need with only, or raise maxBytes.";
    throw archive.error(`it inflates to ${total} bytes, and the limit is ${maxBytes}`, fix);
  }
  const arrays = new Map<string, HostArray | string[]>();
  let left = maxBytes;
  for (const { name, entry } of chosen) {
    const file = new Bytes(await unzipping(archive, () => inflate(entry)), `"${name}" in ${archive.name}`);
    const { layout, bytes } = await readArray(file, readNpyHeader, left);
    left -= bytes.length;
    const isText = allowsStrings && !NUMBER_TYPES.has(layout.type);
    arrays.set(name, isText ? decodeStrings(file, layout, bytes) : decodeNumbers(file, layout, bytes, dtype));
  }
  return arrays;
}

async function listEntries(archive: Bytes): Promise<Map<string, FileEntry>> {
  const { Reader, ZipReader } = await import("@zip.js/zip.js");
  const reader = Object.assign(new Reader(undefined), {
    size: archive.size,
    readUint8Array: (offset: number, length: number) => Promise.resolve(archive.read(offset, length)),
  });
  const entries = new Map<string, FileEntry>();
  let count = 0;
  for await (const entry of new ZipReader(reader).getEntriesGenerator()) {
    if (++count > MAX_ENTRIES) throw archive.error(`it has more than ${MAX_ENTRIES} entries`);
    if (entry.directory || entry.filename.startsWith("__MACOSX/")) continue;
    if (!entry.filename.endsWith(".npy")) {
      // An array whose name is damaged would look like a stray file. This reads only its header.
      if (!entry.encrypted)
        await entry.getData(new WritableStream(), { ...CHECKS, checkOverlappingEntryOnly: true });
      continue;
    }
    const name = entry.filename.slice(0, -".npy".length);
    if (entries.has(name)) throw archive.error(`it has two arrays named "${name}"`);
    entries.set(name, entry);
  }
  if (count > 0 && entries.size === 0) throw archive.error("it is a zip archive with no NPY file in it");
  return entries;
}

async function inflate(entry: FileEntry): Promise<Uint8Array> {
  const bytes = new Uint8Array(entry.uncompressedSize);
  let filled = 0;
  const write = (chunk: Uint8Array): void => {
    if (filled + chunk.length > bytes.length) throw new Error(`${entry.filename} is larger than it claims`);
    bytes.set(chunk, filled);
    filled += chunk.length;
  };
  await entry.getData(new WritableStream({ write }), { ...CHECKS, useWebWorkers: false });
  return bytes.subarray(0, filled);
}

async function unzipping<Result>(archive: Bytes, step: () => Promise<Result>): Promise<Result> {
  try {
    return await step();
  } catch (cause) {
    if (cause instanceof WeftError) throw cause;
    throw archive.error(
      `it is not a sound NPZ archive (${messageOf(cause)})`,
      "Save it again with numpy.savez.",
    );
  }
}
