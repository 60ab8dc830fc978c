// Decodes in Node, on libuv's threads. sharp is required at its first use, in a way that bundlers do not follow.
import { messageOf, WeftError } from "@weft/core";
import type sharp from "sharp";
import type { DecodeOptions, Pixels } from "./decoder.ts";
import { damaged, ImageError, tooLarge } from "./errors.ts";
import type { Header } from "./header.ts";
import { Turns } from "./turns.ts";

/** libjpeg warns of these in files that cameras write, and decodes them in full. */
const HARMLESS = /extraneous bytes before marker|unknown JFIF revision|Invalid SOS parameters/;

let library: typeof sharp | undefined;

/** More than this would only wait for one of libuv's threads, with their memory taken. */
const MOST_AT_ONCE = 64;
const turns = new Turns(MOST_AT_ONCE);

function loadSharp(): typeof sharp {
  try {
    const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
    const open = require("sharp") as typeof sharp;
    // libvips would keep each image's operations for a reuse that never comes, at a cost in time and memory.
    open.cache(false);
    return open;
  } catch (cause) {
    throw new WeftError(`the image decoder, sharp, cannot be loaded: ${messageOf(cause)}`, {
      fix: "Run `npm install --include=optional sharp`.",
      cause,
    });
  }
}

export async function decodeWithSharp(
  bytes: Uint8Array,
  { format, colours }: Header,
  { exif, maxPixels }: DecodeOptions,
): Promise<Pixels> {
  if (format === "BMP" || format === "HEIC") {
    throw new ImageError(`the image is in the ${format} format, which cannot be decoded here.`, {
      fix: "Convert it to PNG or JPEG.",
      site: null,
    });
  }
  const open = (library ??= loadSharp());
  const decode = async (failOn: "warning" | "error"): Promise<Pixels> => {
    const image = open(bytes, { failOn, autoOrient: exif, ignoreIcc: true, limitInputPixels: maxPixels });
    // Of a TIFF file, only the decoder knows.
    const isCmyk = format === "TIFF" ? (await image.metadata()).space === "cmyk" : colours === "cmyk";
    if (isCmyk) image.pipelineColourspace("cmyk").toColourspace("cmyk");
    const { data, info } = await image.raw().toBuffer({ resolveWithObject: true });
    const { height, width, channels } = info;
    const pixels = {
      height,
      width,
      channels,
      data: new Uint8Array(data.buffer, data.byteOffset, data.length),
    };
    return isCmyk ? fromInks(pixels) : pixels;
  };
  const carefully = (): Promise<Pixels> =>
    decode("warning").catch((error: unknown) => {
      if (HARMLESS.test(messageOf(error))) return decode("error");
      throw error;
    });
  try {
    // libvips has one message for all threads, so a reason can be trusted only when nothing else is decoding.
    return await turns.shared(() => decode("warning")).catch(() => turns.alone(carefully));
  } catch (cause) {
    const reason = messageOf(cause).trim().split("\n")[0];
    throw reason.includes("pixel limit") ? tooLarge(maxPixels) : damaged(format, reason, cause);
  }
}

/** The plain formula of TensorFlow and Pillow. sharp's own conversion assumes a printer's profile. */
function fromInks({ height, width, channels, data: inks }: Pixels): Pixels {
  const data = new Uint8Array(height * width * 3);
  for (let from = 0, to = 0; to < data.length; from += channels, to += 3) {
    const light = 255 - inks[from + 3];
    for (let channel = 0; channel < 3; channel++)
      data[to + channel] = ((255 - inks[from + channel]) * light) / 255;
  }
  return { height, width, channels: 3, data };
}
