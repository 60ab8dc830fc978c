// Makes a folder of JPEGs with the sizes and the bytes a pixel of ImageNet's photographs.
import { linkSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import sharp, { type Sharp } from "sharp";

const CLASSES = 4;

/** Waves under a grain. No two are alike, and few are of one size. */
function paint(index: number): Sharp {
  const [long, short] = [420 + ((index * 37) % 160), 310 + ((index * 53) % 130)];
  const [width, height] = index % 4 === 0 ? [short, long] : [long, short];
  const pixels = new Uint8ClampedArray(width * height * 3);
  const across = Float32Array.from({ length: width * 3 }, (_, at) => {
    return 55 * Math.sin(Math.floor(at / 3) / (15 + (index % 23)) + (at % 3) * index);
  });
  let grain = index + 1;
  for (let y = 0, at = 0; y < height; y++) {
    const down = 116 + 45 * Math.cos(y / (11 + (index % 17)) + index);
    for (let x = 0; x < width * 3; x++) {
      if (x % 3 === 0) grain = Math.imul(grain, 1664525) + 1013904223;
      pixels[at++] = down + across[x] + (grain >>> 27);
    }
  }
  return sharp(pixels, { raw: { width, height, channels: 3 } });
}

/** Fills `folder` with `count` photos, and `larger` with `factor` links to each. */
export async function makePhotos(
  folder: string,
  count: number,
  larger: string,
  factor: number,
): Promise<void> {
  for (let index = 0; index < count; index++) {
    const label = `class-${index % CLASSES}`;
    for (const root of [folder, larger]) mkdirSync(join(root, label), { recursive: true });
    const path = join(folder, label, `${index}.jpg`);
    await paint(index).jpeg({ quality: 90 }).toFile(path);
    for (let copy = 0; copy < factor; copy++) linkSync(path, join(larger, label, `${index}-${copy}.jpg`));
  }
}
