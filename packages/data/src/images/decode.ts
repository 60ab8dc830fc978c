// From an image file's bytes to 8-bit pixels, with the channels that TensorFlow would give.
import { builtinModule } from "@weft/core/internal";
import { decodeInBrowser } from "./browser-decoder.ts";
import type { DecodeOptions, Pixels } from "./decoder.ts";
import { tooLarge } from "./errors.ts";
import { checkClaim, type Header, readHeader } from "./header.ts";
import { decodeWithSharp } from "./sharp-decoder.ts";
import { borrow, giveBack } from "../spare-memory.ts";

export const MAX_PIXELS = 100_000_000;

/** Refuses a file that is too large or too short, before any memory is set aside. */
export function checkedHeader(bytes: Uint8Array, { maxPixels }: DecodeOptions): Header {
  const header = readHeader(bytes);
  const [height, width] = header.size ?? [0, 0];
  if (height * width > maxPixels) throw tooLarge(maxPixels, header.size);
  checkClaim(header, bytes.length);
  return header;
}

/** Decodes with the platform's decoder. The pixels may be borrowed. */
export async function decodeImage(
  bytes: Uint8Array,
  header: Header,
  options: DecodeOptions,
): Promise<Pixels> {
  const pixels = await (builtinModule ? decodeWithSharp : decodeInBrowser)(bytes, header, options);
  const own = (header.colours === "grey" ? 1 : 3) + Number(pixels.channels % 2 === 0);
  return withChannels(pixels, options.channels || own, header);
}

/** Alpha is dropped, not blended with a background. */
function withChannels(pixels: Pixels, channels: number, { format }: Header): Pixels {
  const { height, width, channels: given, data: source } = pixels;
  if (given === channels) return pixels;
  const data = borrow(height * width * channels);
  const [green, blue] = given < 3 ? [0, 0] : [1, 2];
  // A JPEG's own grey is rounded, and libpng's is cut.
  const half = format === "PNG" ? 0 : 1 << 14;
  for (let from = 0, to = 0; to < data.length; from += given, to += channels) {
    if (channels < 3)
      data[to] =
        (9797 * source[from] + 19234 * source[from + green] + 3737 * source[from + blue] + half) >> 15;
    else {
      data[to] = source[from];
      data[to + 1] = source[from + green];
      data[to + 2] = source[from + blue];
    }
    if (channels % 2 === 0) data[to + channels - 1] = given % 2 === 0 ? source[from + given - 1] : 255;
  }
  giveBack(source);
  return { height, width, channels, data };
}
