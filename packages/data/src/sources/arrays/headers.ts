// The headers of IDX files, which MNIST and its kin come in, and of NumPy's NPY files.
import { isRecord } from "@weft/core/internal";
import { parseCall } from "@weft/registry";
import type { ContentReader } from "../bytes.ts";
import { type Layout, NUMBER_TYPES } from "./layout.ts";

const IDX_TYPES = new Map([
  [0x08, "u1"],
  [0x09, "i1"],
  [0x0b, "i2"],
  [0x0c, "i4"],
  [0x0d, "f4"],
  [0x0e, "f8"],
]);

/** Two zeros, the type, the rank, and each size. All is big-endian. */
export async function readIdxHeader(reader: ContentReader): Promise<Layout> {
  const [first, second, code, rank] = await reader.read(4);
  const type = IDX_TYPES.get(code);
  if (first !== 0 || second !== 0 || type === undefined) {
    throw reader.file.error(
      "it is not an IDX file",
      "Give one such as train-images-idx3-ubyte, gzipped or not.",
    );
  }
  const sizes = new DataView((await reader.read(4 * rank)).buffer);
  const shape = Array.from({ length: rank }, (_, axis) => sizes.getUint32(4 * axis));
  return { type, elementBytes: Number(type[1]), isBigEndian: true, isFortran: false, shape };
}

/** NumPy's own reader has the same limit. */
const MAX_NPY_HEADER_BYTES = 10_000;

/** A signature, the version, a length, and then a Python dict, which is parsed and never evaluated. */
export async function readNpyHeader(reader: ContentReader): Promise<Layout> {
  const { file } = reader;
  const start = await reader.read(8);
  if (String.fromCharCode(...start.subarray(0, 6)) !== "\x93NUMPY") {
    throw file.error("it is not an NPY file", "Save it with numpy.save, or read an archive with loadNpz.");
  }
  if (start[6] < 1 || start[6] > 3)
    throw file.error(`it is of NPY version ${start[6]}, and Weft reads 1 to 3`);
  const length = (await reader.read(start[6] === 1 ? 2 : 4)).reduceRight(
    (total, byte) => total * 256 + byte,
    0,
  );
  if (length > MAX_NPY_HEADER_BYTES) {
    throw file.error(`its header has ${length} bytes, and the limit is ${MAX_NPY_HEADER_BYTES}`);
  }
  const {
    descr,
    fortran_order: isFortran,
    shape,
  } = parseDict(new TextDecoder().decode(await reader.read(length)));
  const isSize = (size: unknown): size is number => Number.isInteger(size) && Number(size) >= 0;
  if (
    descr === undefined ||
    typeof isFortran !== "boolean" ||
    !Array.isArray(shape) ||
    !shape.every(isSize)
  ) {
    throw file.error("its header is malformed", "Save it again with numpy.save.");
  }
  const [, order, kind, size] =
    (typeof descr === "string" && /^([<>|=]?)(\w)([1-9]\d{0,8})$/.exec(descr)) || [];
  const isText = kind === "U" || kind === "S";
  if (!isText && !NUMBER_TYPES.has(kind + size)) {
    const held =
      typeof descr !== "string" ? "records" : descr.includes("O") ? "pickled objects" : `"${descr}"`;
    throw file.error(
      `it holds ${held}, which Weft does not read`,
      "Save plain arrays of real numbers or bools.",
    );
  }
  const elementBytes = Number(size) * (kind === "U" ? 4 : 1);
  return { type: isText ? kind : kind + size, elementBytes, isBigEndian: order === ">", isFortran, shape };
}

function parseDict(text: string): Record<string, unknown> {
  try {
    // Python 2 wrote long integers with an L.
    const [dict] = parseCall(`header(${text.replace(/(?<=\d)L\b/g, "")})`).args;
    return isRecord(dict) ? dict : {};
  } catch {
    return {};
  }
}
