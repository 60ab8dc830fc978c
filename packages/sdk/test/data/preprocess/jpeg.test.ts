// Ordinary JPEGs go straight to libvips, and sharp's own pipeline is what they are held to.
import { createRequire } from "node:module";
import { ImageError, preprocess } from "@weft/sdk";
import { expect, onTestFinished, test, vi } from "vitest";
import { encoder, farthest, noise, slopes } from "./pictures.ts";

const sharp = createRequire(import.meta.url)("sharp");
const decode = async (image) => (await preprocess("decode")({ image })).image;

test.runIf(process.platform === "linux")("they give sharp's pixels, without its pipeline", async () => {
  const files = [];
  for (const [height, width] of [
    [2, 1],
    [9, 17],
    [33, 3],
    [97, 131],
  ]) {
    for (const options of [{}, { progressive: true }, { chromaSubsampling: "4:4:4" }])
      files.push(await encoder(noise(height, width)).jpeg(options).toBuffer());
    files.push(await encoder(noise(height, width)).toColourspace("b-w").jpeg().toBuffer());
    files.push(await encoder(noise(height, width)).withMetadata({ orientation: 1 }).jpeg().toBuffer());
  }
  const wanted = await Promise.all(files.map((file) => sharp(file, { ignoreIcc: true }).raw().toBuffer()));
  const pipelines = vi.spyOn(sharp.prototype, "toBuffer");
  onTestFinished(() => pipelines.mockRestore());
  const images = await Promise.all(files.map(decode));
  images.forEach((image, at) => expect(farthest(image.dataSync(), wanted[at])).toBe(0));
  // If this fails after an update of sharp, check its libvips against images/libvips.ts.
  expect(pipelines).not.toHaveBeenCalled();
  await decode(await encoder(noise(4, 4)).png().toBuffer());
  expect(pipelines).toHaveBeenCalled();
});

test("among many at once, each untidy file loads and each damaged one is refused", async () => {
  const bytes = await encoder(noise(96, 96)).jpeg().toBuffer();
  const scan = bytes.indexOf(Buffer.of(0xff, 0xda));
  const untidy = Buffer.concat([bytes.subarray(0, scan), Buffer.of(1, 2), bytes.subarray(scan)]);
  const holed = Buffer.concat([bytes.subarray(0, bytes.length >> 1), bytes.subarray(-99)]);
  const kinds = [bytes, untidy, holed, await encoder(noise(9, 9)).png().toBuffer()];
  const outcomes = await Promise.allSettled(Array.from({ length: 100 }, (_, at) => decode(kinds[at % 4])));
  outcomes.forEach(({ status, reason }, at) => {
    if (kinds[at % 4] !== holed) return expect(status).toBe("fulfilled");
    expect(reason).toBeInstanceOf(ImageError);
    expect(reason.message).toMatch(/damaged: .*premature end/);
  });
});

test("a CMYK TIFF has the colours of a CMYK JPEG", async () => {
  const inks = () => encoder(slopes(16, 24)).toColourspace("cmyk");
  const tiff = await decode(await inks().tiff({ compression: "lzw" }).toBuffer());
  const jpeg = await decode(await inks().jpeg({ quality: 100, chromaSubsampling: "4:4:4" }).toBuffer());
  expect(farthest(tiff.dataSync(), jpeg.dataSync())).toBeLessThanOrEqual(4);
});
