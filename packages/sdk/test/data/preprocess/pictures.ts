// Images for the tests, made from a formula.
import { tensor } from "@weft/sdk";
import sharp from "sharp";

/** Sharp edges and no symmetry, so that a tap in the wrong place shows. */
export function noise(height, width, channels = 3) {
  const data = Uint8Array.from(
    { length: height * width * channels },
    (_, at) => Math.imul(at ** 2 + at, 0x9e3779b1) >>> 24,
  );
  return tensor(data, { shape: [height, width, channels] });
}

/** Gentle slopes, which a lossy format keeps. Alpha runs down to 0. */
export function slopes(height, width, channels = 3) {
  const data = Uint8Array.from({ length: height * width * channels }, (_, at) => {
    const [x, y] = [Math.floor(at / channels) % width, Math.floor(at / channels / width)];
    return [40 + 4 * x, 200 - 5 * y, 90 + x + y, 8 * x][at % channels];
  });
  return tensor(data, { shape: [height, width, channels] });
}

export function encoder(image) {
  const [height, width, channels] = image.shape;
  return sharp(image.dataSync(), { raw: { height, width, channels } });
}

export function farthest(a, b) {
  if (a.length !== b.length) return Infinity;
  let worst = 0;
  for (let at = 0; at < a.length; at++) worst = Math.max(worst, Math.abs(a[at] - b[at]));
  return worst;
}

const [rgb, rgba, grey] = [3, 4, 1].map((channels) => () => slopes(16, 24, channels));
const asRgb = (image) => image.repeat(3, { axis: 2 });
const FINE = { quality: 100, chromaSubsampling: "4:4:4" };

/** For each kind of file: how to make one, what `decode` should give, and how closely. */
export const KINDS = {
  "an RGB PNG": [() => encoder(rgb()).png(), rgb, 0],
  "an interlaced PNG": [() => encoder(rgb()).png({ progressive: true }), rgb, 0],
  "a grey PNG": [() => encoder(grey()).toColourspace("b-w").png(), () => asRgb(grey()), 0],
  "a palette PNG": [() => encoder(grey()).png({ palette: true, dither: 0 }), () => asRgb(grey()), 0],
  "a PNG with alpha": [() => encoder(rgba()).png(), rgb, 0],
  "a 16-bit PNG": [() => encoder(rgb()).toColourspace("rgb16").png(), rgb, 1],
  "a JPEG": [() => encoder(rgb()).jpeg(FINE), rgb, 3],
  "a progressive JPEG": [() => encoder(rgb()).jpeg({ ...FINE, progressive: true }), rgb, 3],
  "a grey JPEG": [() => encoder(grey()).toColourspace("b-w").jpeg(FINE), () => asRgb(grey()), 1],
  "a CMYK JPEG": [
    () => encoder(rgb()).toColourspace("cmyk").jpeg(FINE),
    async () => {
      const inks = await encoder(rgb()).toColourspace("cmyk").raw().toBuffer();
      const light = (pixel, ink) => 255 - inks[4 * pixel + ink];
      const data = new Uint8Array(16 * 24 * 3).map(
        (_, at) => (light(Math.floor(at / 3), at % 3) * light(Math.floor(at / 3), 3)) / 255,
      );
      return tensor(data, { shape: [16, 24, 3] });
    },
    4,
  ],
  "a rotated JPEG": [
    () => encoder(rgb()).withMetadata({ orientation: 6 }).jpeg(FINE),
    () => rgb().transpose([1, 0, 2]).flip({ axis: 1 }),
    3,
  ],
  "a mirrored JPEG": [
    () => encoder(rgb()).withMetadata({ orientation: 2 }).jpeg(FINE),
    () => rgb().flip({ axis: 1 }),
    3,
  ],
  "a lossless WebP": [() => encoder(rgb()).webp({ lossless: true }), rgb, 0],
  "a lossy WebP": [() => encoder(rgb()).webp({ quality: 100 }), rgb, 12],
  "a GIF": [() => encoder(grey()).gif({ dither: 0 }), () => asRgb(grey()), 0],
};
