// Decodes in a page or a worker, with the browser's own decoder.
import { messageOf } from "@weft/core";
import type { DecodeOptions, Pixels } from "./decoder.ts";
import { damaged, tooLarge } from "./errors.ts";
import type { Header } from "./header.ts";

// The parts of the DOM that are used here. Its whole library of types would leak into every package.
interface Bitmap {
  readonly width: number;
  readonly height: number;
  close(): void;
}
interface Painter {
  drawImage(bitmap: Bitmap, x: number, y: number): void;
  getImageData(x: number, y: number, width: number, height: number): { data: Uint8ClampedArray };
}
type WebGl = Record<"TEXTURE_2D" | "RGBA" | "UNSIGNED_BYTE" | "FRAMEBUFFER" | "COLOR_ATTACHMENT0", number> &
  Record<`${"create" | "bind" | "delete"}${"Texture" | "Framebuffer"}`, (...args: unknown[]) => unknown> &
  Record<
    "texImage2D" | "framebufferTexture2D" | "readPixels" | "getError",
    (...args: unknown[]) => unknown
  > & {
    isContextLost(): boolean;
  };
declare const createImageBitmap: (blob: Blob, options: Record<string, string>) => Promise<Bitmap>;
declare const OffscreenCanvas: new (
  width: number,
  height: number,
) => {
  getContext(kind: "2d", options: { willReadFrequently: boolean }): Painter;
  getContext(kind: "webgl2"): WebGl | null;
};

export async function decodeInBrowser(
  bytes: Uint8Array,
  header: Header,
  { exif, maxPixels }: DecodeOptions,
): Promise<Pixels> {
  const blob = new Blob((exif ? [bytes] : withoutExif(bytes, header)) as Uint8Array<ArrayBuffer>[]);
  const bitmap = await createImageBitmap(blob, {
    colorSpaceConversion: "none",
    premultiplyAlpha: "none",
  }).catch((cause: unknown) =>
    Promise.reject(damaged(header.format, messageOf(cause).replace(/\.$/, ""), cause)),
  );
  try {
    const { height, width } = bitmap;
    if (height * width > maxPixels) throw tooLarge(maxPixels, [height, width]);
    const painter = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    painter.drawImage(bitmap, 0, 0);
    const data = new Uint8Array(painter.getImageData(0, 0, width, height).data.buffer);
    if (isOpaque(data)) return { height, width, channels: 3, data: withoutAlpha(data) };
    return { height, width, channels: 4, data: readThroughWebGl(bitmap) ?? data };
  } finally {
    bitmap.close();
  }
}

/** Browsers always follow an EXIF orientation that they can see. */
function withoutExif(bytes: Uint8Array, { exif = [] }: Header): Uint8Array[] {
  const starts = [0, ...exif.map(([, end]) => end)];
  return starts.map((start, at) => bytes.subarray(start, exif.at(at)?.[0]));
}

function isOpaque(rgba: Uint8Array): boolean {
  for (let at = 3; at < rgba.length; at += 4) if (rgba[at] !== 255) return false;
  return true;
}

function withoutAlpha(rgba: Uint8Array): Uint8Array {
  const rgb = new Uint8Array((rgba.length / 4) * 3);
  for (let from = 0, to = 0; to < rgb.length; from++) if (from % 4 !== 3) rgb[to++] = rgba[from];
  return rgb;
}

let webGl: WebGl | null | undefined;

/** A 2D canvas multiplies colours by alpha, which loses those of faint pixels. A texture keeps them. */
function readThroughWebGl(bitmap: Bitmap): Uint8Array | undefined {
  if (webGl === undefined || webGl?.isContextLost()) webGl = new OffscreenCanvas(1, 1).getContext("webgl2");
  const gl = webGl;
  if (!gl) return undefined;
  const [texture, frame] = [gl.createTexture(), gl.createFramebuffer()];
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
  gl.bindFramebuffer(gl.FRAMEBUFFER, frame);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  const data = new Uint8Array(bitmap.width * bitmap.height * 4);
  gl.readPixels(0, 0, bitmap.width, bitmap.height, gl.RGBA, gl.UNSIGNED_BYTE, data);
  gl.deleteFramebuffer(frame);
  gl.deleteTexture(texture);
  let hasFailed = false;
  while (gl.getError() !== 0) hasFailed = true;
  return hasFailed ? undefined : data;
}
