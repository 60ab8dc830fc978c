// Decodes an ordinary JPEG with sharp's libvips, but without its pipeline. For a photograph of a dataset's size, that
// pipeline's threads, strips of eight rows and copies cost more than the decoding. Here the loader's first stage
// writes all the rows at once, where they are wanted. Whatever is unusual or goes wrong is left to sharp.
import type { Pixels } from "./decoder.ts";
import type { Libvips, Pointer } from "./libvips.ts";
import { borrow } from "../spare-memory.ts";

/** The files that libvips is reading, which it would not keep from the garbage collector. */
const inUse = new Set<{ readonly bytes: Uint8Array }>();

/** The pixels are borrowed. It gives nothing for a file that is damaged, CMYK, or to be turned. */
export async function decodeJpeg(
  vips: Libvips,
  bytes: Uint8Array,
  exif: boolean,
): Promise<Pixels | undefined> {
  const image = vips.openJpeg(bytes);
  if (!image) return undefined;
  const [use, objects] = [{ bytes }, [image]];
  const own = (object: Pointer): Pointer => (objects.push(object), object);
  inUse.add(use);
  try {
    const [height, width, channels] = vips.shapeOf(image);
    if (![1, 3].includes(channels) || height < 2 || (exif && vips.orientationOf(image) !== 1))
      return undefined;
    const started = await vips.start(image);
    if (!started) return undefined;
    own(started);
    const origin = vips.originOf(image);
    if (vips.shapeOf(origin).join() !== [height, width, channels].join()) return undefined;

    const data = borrow(height * width * channels);
    const from = own(vips.regionOf(origin));
    const to = own(vips.regionOf(own(vips.wrap(data, width, height, channels))));
    const rows = (top: number, count: number): Int32Array => Int32Array.of(0, top, width, count);
    const isWhole =
      vips.attach(to, rows(0, height)) &&
      (await vips.computeAside(from, to, rows(0, height - 1))) &&
      // The loader reports damage only when it is next asked for rows.
      vips.compute(from, to, rows(height - 1, 1));
    return isWhole ? { height, width, channels, data } : undefined;
  } finally {
    for (const object of objects.reverse()) vips.release(object);
    inUse.delete(use);
  }
}
