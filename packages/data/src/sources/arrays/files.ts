// IDX and NPY files, whole as a tensor or row by row as a dataset.
import { checkChoice, checkOptions, type DType, DTYPES, MAX_ELEMENTS, sizeOf } from "@weft/core/internal";
import type { Tensor } from "@weft/tensor";
import { constant } from "@weft/tensor/internal";
import { checkOptionalInteger } from "../../datasets/arguments.ts";
import { Dataset, datasetOf } from "../../datasets/dataset.ts";
import { type Entry, indexedSource, streamedSource } from "../../datasets/stage.ts";
import { Bytes, ContentReader, type FileSource } from "../bytes.ts";
import { readIdxHeader, readNpyHeader } from "./headers.ts";
import { byteCount, decodeNumbers, type HeaderReader, type Layout, readLayout } from "./layout.ts";

/** The options of the readers of IDX and NPY files. */
export interface ArrayOptions {
  /** The dtype to convert to. A value that does not fit is an error. */
  readonly dtype?: DType;
  /** The most bytes to hold at once, after any inflating: 2 GiB unless given. */
  readonly maxBytes?: number;
}

export function checkArrayOptions(caller: string, given: ArrayOptions): ArrayOptions & { maxBytes: number } {
  return {
    dtype: given.dtype && checkChoice(caller, "the dtype", given.dtype, DTYPES),
    maxBytes: checkOptionalInteger(caller, "maxBytes", given.maxBytes, 0) ?? 2 ** 31,
  };
}

function checkSize(file: Bytes, layout: Layout, maxBytes: number): void {
  const [bytes, elements] = [byteCount(layout), sizeOf(layout.shape)];
  const fix = "Read it row by row, with idxRows or npyRows";
  if (bytes > maxBytes) {
    throw file.error(
      `it needs ${bytes} bytes at once, and the limit is ${maxBytes}`,
      `${fix}, or raise maxBytes.`,
    );
  }
  if (elements > MAX_ELEMENTS) throw file.error(`a tensor holds at most ${MAX_ELEMENTS} elements`, `${fix}.`);
}

async function checkEnd(reader: ContentReader): Promise<void> {
  if (!(await reader.isAtEnd())) throw reader.file.error("it goes on past the size that its header gives");
}

export async function readArray(
  file: Bytes,
  readHeader: HeaderReader,
  maxBytes: number,
): Promise<{ layout: Layout; bytes: Uint8Array }> {
  const reader = new ContentReader(file);
  try {
    const layout = await readLayout(reader, readHeader);
    checkSize(file, layout, maxBytes);
    if (!file.isGzipped) return { layout, bytes: file.read(reader.offset, byteCount(layout)) };
    const bytes = await reader.read(byteCount(layout));
    await checkEnd(reader);
    return { layout, bytes };
  } finally {
    await reader.close();
  }
}

type Loader<Result> = (from: FileSource, options?: ArrayOptions) => Promise<Result>;

function tensorLoader(caller: string, readHeader: HeaderReader): Loader<Tensor> {
  return async (from, options) => {
    const { dtype, maxBytes } = checkArrayOptions(
      caller,
      checkOptions(caller, options, ["dtype", "maxBytes"]),
    );
    const file = new Bytes(from);
    const { layout, bytes } = await readArray(file, readHeader, maxBytes);
    return constant(decodeNumbers(file, layout, bytes, dtype));
  };
}

function rowsLoader(caller: string, readHeader: HeaderReader): Loader<Dataset<Tensor>> {
  return async (from, options) => {
    const { dtype, maxBytes } = checkArrayOptions(
      caller,
      checkOptions(caller, options, ["dtype", "maxBytes"]),
    );
    const file = new Bytes(from);
    const header = new ContentReader(file);
    const layout = await readLayout(header, readHeader).finally(() => header.close());
    if (layout.shape.length === 0) throw file.error("it holds a scalar, which has no rows");
    // In Fortran order each row is spread over the whole file.
    if (layout.isFortran) return Dataset.from(await tensorLoader(caller, readHeader)(from, options));

    const [length, ...shape] = layout.shape;
    const row = { ...layout, shape };
    checkSize(file, row, maxBytes);
    const entry = (position: number, bytes: () => Uint8Array): Entry<Tensor> => ({
      origin: `${file.name}, row ${position}`,
      read: () => constant(decodeNumbers(file, row, bytes(), dtype, position * sizeOf(shape))),
    });
    const [description, size] = [`${caller}(${file.identity})`, byteCount(row)];
    if (!file.isGzipped) {
      const entryAt = (at: number): Entry<Tensor> =>
        entry(at, () => file.read(header.offset + at * size, size));
      return datasetOf(indexedSource(description, length, entryAt));
    }
    async function* inflate(): AsyncGenerator<Entry<Tensor>[]> {
      const reader = new ContentReader(file);
      try {
        await reader.read(header.offset);
        for (let at = 0; at < length; at++) {
          const bytes = await reader.read(size);
          yield [entry(at, () => bytes)];
        }
        await checkEnd(reader);
      } finally {
        await reader.close();
      }
    }
    return datasetOf(streamedSource(description, inflate, length));
  };
}

/** An IDX file, gzipped or not, as a tensor. */
export const loadIdx = tensorLoader("loadIdx", readIdxHeader);
/** The rows of an IDX file, each read when it is used. */
export const idxRows = rowsLoader("idxRows", readIdxHeader);
/** An NPY file, gzipped or not, as a tensor. */
export const loadNpy = tensorLoader("loadNpy", readNpyHeader);
/** The rows of an NPY file, each read when it is used. */
export const npyRows = rowsLoader("npyRows", readNpyHeader);
