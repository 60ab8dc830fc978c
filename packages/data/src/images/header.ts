// What an image file says of itself, read without decoding it. This lets one that is too large or cut short be
// refused before any memory is set aside, also in a browser, whose decoder would fill the missing part in.
import { damaged } from "./errors.ts";
import { formatOf, type ImageFormat, textAt } from "./formats.ts";

export interface Header {
  readonly format: ImageFormat;
  /** Unknown for the formats whose size only the decoder can find. */
  readonly size?: readonly [height: number, width: number];
  readonly colours?: "grey" | "cmyk";
  /** Where the EXIF blocks are. */
  readonly exif?: readonly (readonly [start: number, end: number])[];
}

/** Huffman coding spends at least a bit on each 8 x 8 block. Deflate packs at most 1,032 bytes into one. */
const MOST_PIXELS_PER_BYTE = { JPEG: 8 * 64, PNG: 8 * 1032 };

export function readHeader(bytes: Uint8Array): Header {
  const format = formatOf(bytes);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  try {
    return { format, ...READERS[format]?.(bytes, view) };
  } catch (error) {
    throw error instanceof RangeError ? cutShort(format) : error;
  }
}

/** Refuses a file that is too small to hold the pixels that it claims. */
export function checkClaim({ format, size }: Header, byteLength: number): void {
  if (size === undefined || (format !== "JPEG" && format !== "PNG")) return;
  if (size[0] * size[1] > byteLength * MOST_PIXELS_PER_BYTE[format])
    throw damaged(format, `${byteLength} bytes cannot hold ${size[1]} x ${size[0]} pixels`);
}

type Reader = (bytes: Uint8Array, view: DataView) => Omit<Header, "format">;

const READERS: Partial<Record<ImageFormat, Reader>> = {
  JPEG: readJpeg,
  PNG: readPng,
  WebP: readWebp,
  GIF: (_, view) => ({ size: [view.getUint16(8, true), view.getUint16(6, true)] }),
  BMP: (_, view) => ({ size: [Math.abs(view.getInt32(22, true)), Math.abs(view.getInt32(18, true))] }),
};

function cutShort(format: ImageFormat): Error {
  return damaged(format, "the file is cut short");
}

const MARKER = { scan: 0xda, end: 0xd9, exif: 0xe1 };
/** The markers from 0xc0 to 0xcf that do not start a frame. */
const TABLES = [0xc4, 0xc8, 0xcc];

function readJpeg(bytes: Uint8Array, view: DataView): Omit<Header, "format"> {
  const exif: [number, number][] = [];
  let frame: Pick<Header, "size" | "colours"> | undefined;
  let at = 2;
  for (;;) {
    // Decoders pass over padding and stray bytes between segments.
    while (view.getUint8(at) !== 0xff || view.getUint8(at + 1) === 0xff || bytes[at + 1] === 0) at++;
    const marker = bytes[at + 1];
    if (marker === MARKER.scan) break;
    const end = at + 2 + view.getUint16(at + 2);
    if (marker === MARKER.exif && textAt(bytes, at + 4, 4) === "Exif") exif.push([at, end]);
    if (marker >> 4 === 0xc && !TABLES.includes(marker)) {
      const components = view.getUint8(at + 9);
      frame ??= {
        size: [view.getUint16(at + 5), view.getUint16(at + 7)],
        colours: components === 1 ? "grey" : components === 4 ? "cmyk" : undefined,
      };
    }
    at = end;
  }
  if (!frame) throw damaged("JPEG", "it does not give its size");
  for (let last = bytes.length - 1; last > at; last--)
    if (bytes[last] === MARKER.end && bytes[last - 1] === 0xff) return { ...frame, exif };
  throw cutShort("JPEG");
}

const ORIENTATION = 0x112;
const SHORT = 3;

/** Whether a JPEG's EXIF plainly leaves it as it is stored. If in doubt, it does not. */
export function isUpright(bytes: Uint8Array, { exif = [] }: Header): boolean {
  return exif.every(([start, end]) => {
    // After the marker, the length and the name comes a TIFF file, whose first directory has the orientation.
    const tiff = start + 10;
    if (end < tiff + 8) return false;
    const view = new DataView(bytes.buffer, bytes.byteOffset + tiff, end - tiff);
    const isLittle = textAt(bytes, tiff, 2) === "II";
    const short = (at: number): number => view.getUint16(at, isLittle);
    const directory = view.getUint32(4, isLittle);
    if (directory + 2 > view.byteLength) return false;
    const past = directory + 2 + 12 * short(directory);
    if (past > view.byteLength) return false;
    for (let entry = directory + 2; entry < past; entry += 12) {
      if (short(entry) !== ORIENTATION) continue;
      const isOneShort = short(entry + 2) === SHORT && view.getUint32(entry + 4, isLittle) === 1;
      if (!isOneShort || short(entry + 8) > 1) return false;
    }
    return true;
  });
}

function readPng(bytes: Uint8Array, view: DataView): Omit<Header, "format"> {
  const exif: [number, number][] = [];
  for (let at = 8; textAt(bytes, at + 4, 4) !== "IEND";) {
    const end = at + 12 + view.getUint32(at);
    if (textAt(bytes, at + 4, 4) === "eXIf") exif.push([at, end]);
    at = end;
  }
  const hasColour = (view.getUint8(25) & 2) !== 0;
  return { size: [view.getUint32(20), view.getUint32(16)], colours: hasColour ? undefined : "grey", exif };
}

function readWebp(bytes: Uint8Array, view: DataView): Omit<Header, "format"> {
  if (8 + view.getUint32(4, true) > bytes.length) throw cutShort("WebP");
  const bits = (at: number, shift: number, count: number): number =>
    (view.getUint32(at, true) >>> shift) & (2 ** count - 1);
  switch (textAt(bytes, 12, 4)) {
    case "VP8X":
      return { size: [bits(26, 8, 24) + 1, bits(24, 0, 24) + 1] };
    case "VP8L":
      return { size: [bits(21, 14, 14) + 1, bits(21, 0, 14) + 1] };
    default:
      return { size: [bits(26, 16, 14), bits(26, 0, 14)] };
  }
}
