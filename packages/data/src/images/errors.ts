import { FormatError } from "@weft/core";

/** An image is damaged, too large or in a format that cannot be read. Other images may well load. */
export class ImageError extends FormatError {
  override name = "ImageError";
}

export function tooLarge(maxPixels: number, size?: readonly [height: number, width: number]): ImageError {
  const own = size ? `, and this one has ${size[1]} x ${size[0]}` : "";
  return new ImageError(`the image is too large: the limit is ${maxPixels} pixels${own}.`, {
    fix: "Shrink it, leave it out, or raise max_pixels.",
    site: null,
  });
}

export function damaged(format: string, reason: string, cause?: unknown): ImageError {
  return new ImageError(`the ${format} image is damaged: ${reason}.`, {
    fix: "Replace the file, or leave it out.",
    site: null,
    ...(cause !== undefined && { cause }),
  });
}
