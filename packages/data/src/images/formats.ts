// Tells image formats apart by their first bytes. A file's name is no guide: many a .jpg is a PNG.
import { ImageError } from "./errors.ts";

/** Those that not every decoder reads are here too, so that such a file is reported and not passed over. */
export const IMAGE_EXTENSIONS: readonly string[] =
  ".jpg .jpeg .jpe .jfif .png .gif .webp .tif .tiff .avif .bmp .heic .heif".split(" ");

const SIGNATURES = {
  JPEG: /^\xff\xd8\xff/,
  PNG: /^\x89PNG\r\n/,
  GIF: /^GIF8[79]a/,
  WebP: /^RIFF.{4}WEBP/s,
  TIFF: /^(?:II[*+]\0|MM\0[*+])/,
  AVIF: /^.{4}ftyp.*avi[fs]/s,
  HEIC: /^.{4}ftyp(?:hei[cxms]|hev[cx]|m[is]f1)/s,
  BMP: /^BM.{4}\0{4}/s,
};

export type ImageFormat = keyof typeof SIGNATURES;

export function textAt(bytes: Uint8Array, start: number, length: number): string {
  return String.fromCharCode(...bytes.subarray(start, start + length));
}

export function formatOf(bytes: Uint8Array): ImageFormat {
  const start = textAt(bytes, 0, 32);
  for (const [format, signature] of Object.entries(SIGNATURES))
    if (signature.test(start)) return format as ImageFormat;
  const problem =
    bytes.length === 0
      ? "the image is an empty file."
      : `this is not an image: it starts with ${JSON.stringify(start.slice(0, 16).replace(/[^ -~]/g, "?"))}.`;
  throw new ImageError(problem, { fix: "Give the bytes of a JPEG, PNG, WebP or GIF file.", site: null });
}
