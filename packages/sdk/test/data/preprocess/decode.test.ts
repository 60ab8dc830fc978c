import { execFileSync } from "node:child_process";
import { ImageError, preprocess, tensor } from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { encoder, farthest, KINDS, noise, slopes } from "./pictures.ts";

const decode = async (image, args = "") => (await preprocess(`decode(${args})`)({ image })).image;

test.each(Object.entries(KINDS))("%s loads", async (_, [make, expected, tolerance]) => {
  const [image, wanted] = [await decode(await make().toBuffer()), await expected()];
  expect([image.dtype, image.shape]).toEqual(["uint8", wanted.shape]);
  expect(farthest(image.dataSync(), wanted.dataSync())).toBeLessThanOrEqual(tolerance);
});

test("TIFF loads, and its size is limited too", async () => {
  const bytes = await encoder(noise(9, 7)).tiff({ compression: "lzw" }).toBuffer();
  expect((await decode(bytes)).dataSync()).toEqual(noise(9, 7).dataSync());
  await expect(decode(bytes, "max_pixels=62")).rejects.toThrow(/too large/);
});

test("exif=False leaves an image as it is stored", async () => {
  expect((await decode(await KINDS["a rotated JPEG"][0]().toBuffer(), "exif=False")).shape).toEqual([
    16, 24, 3,
  ]);
});

test("a colour profile is not applied", async () => {
  const tagged = await encoder(noise(8, 8)).withIccProfile("p3").png().toBuffer();
  const start = tagged.indexOf("iCCP") - 4;
  const bare = Buffer.concat([
    tagged.subarray(0, start),
    tagged.subarray(start + 12 + tagged.readUInt32BE(start)),
  ]);
  expect((await decode(tagged)).dataSync()).toEqual((await decode(bare)).dataSync());
});

test("channels picks, adds and keeps channels", async () => {
  const [rgba, grey] = await Promise.all(
    ["a PNG with alpha", "a grey PNG"].map((kind) => KINDS[kind][0]().toBuffer()),
  );
  expect((await decode(rgba, "0")).dataSync()).toEqual(slopes(16, 24, 4).dataSync());
  expect((await decode(grey, "0")).dataSync()).toEqual(slopes(16, 24, 1).dataSync());
  expect((await decode(grey, "4")).at(0, 1).toArray()).toEqual([44, 44, 44, 255]);
  expect((await decode(rgba, "2")).at(0, 1).toArray()).toEqual([
    Math.floor(0.299 * 44 + 0.587 * 200 + 0.114 * 91),
    8,
  ]);
});

test("the bytes may be part of a buffer, an ArrayBuffer, a Blob or a tensor", async () => {
  const bytes = Uint8Array.from(await encoder(noise(5, 4)).png().toBuffer());
  for (const given of [
    Uint8Array.of(1, ...bytes).subarray(1),
    bytes.buffer,
    new Blob([bytes]),
    tensor(bytes),
  ])
    expect((await decode(given)).dataSync()).toEqual(noise(5, 4).dataSync());
  await expect(decode("cat.jpg")).rejects.toThrow(/expected the bytes of an image file.*Read the file/s);
});

test("a JPEG may have stray bytes between its segments and after its end", async () => {
  const bytes = await encoder(noise(16, 16)).jpeg().toBuffer();
  const scan = bytes.indexOf(Buffer.of(0xff, 0xda));
  const untidy = Buffer.concat([
    bytes.subarray(0, scan),
    Buffer.of(1, 2),
    bytes.subarray(scan),
    Buffer.from("tail"),
  ]);
  expect((await decode(untidy)).dataSync()).toEqual((await decode(bytes)).dataSync());
});

describe("a bad image is named", () => {
  const failure = (image, chain = "decode") =>
    preprocess(chain)({ image, path: "cats/1.jpg" }).catch((error) => error);
  const expectRefusal = (error, reason) => {
    expect(error).toBeInstanceOf(ImageError);
    expect(error.message).toMatch(/^cats\/1\.jpg: decode/);
    expect(error.message).toMatch(reason);
  };

  test.each(["jpeg", "png", "webp", "gif"])("a %s that is cut short, wherever", async (format) => {
    const bytes = await encoder(noise(40, 40))[format]().toBuffer();
    for (const share of [0.01, 0.05, 0.3, 0.6, 0.9])
      expectRefusal(
        await failure(bytes.subarray(0, Math.floor(share * bytes.length))),
        /damaged|not an image/,
      );
  });

  test.each(["jpeg", "png"])("a %s with a hole in it", async (format) => {
    const bytes = await encoder(noise(64, 64))[format]().toBuffer();
    const middle = bytes.length >> 1;
    const holed =
      format === "png"
        ? bytes.fill(0, middle, middle + 99)
        : Buffer.concat([bytes.subarray(0, middle), bytes.subarray(-99)]);
    expectRefusal(await failure(holed), /damaged/);
  });

  test.each(["jpeg", "png", "webp", "gif"])(
    "a %s with any one byte changed, unless it still loads",
    async (format) => {
      const bytes = await encoder(noise(4, 4))[format]().toBuffer();
      const outcomes = await Promise.all(
        Array.from(bytes, (byte, at) => failure(Uint8Array.from(bytes).fill(~byte, at, at + 1))),
      );
      const errors = outcomes.filter((outcome) => outcome instanceof Error);
      expect(errors.length).toBeGreaterThan(5);
      for (const error of errors) expectRefusal(error, /damaged|not an image|too large/);
    },
  );

  test("an empty file, a web page, a drawing and a BMP", async () => {
    expectRefusal(await failure(new Uint8Array(0)), /empty file/);
    expectRefusal(
      await failure(Buffer.from("<!DOCTYPE html>")),
      /not an image: it starts with "<!DOCTYPE html>"/,
    );
    expectRefusal(await failure(Buffer.from('<svg width="9" height="9"/>')), /not an image/);
    expectRefusal(await failure(Buffer.from("BM".padEnd(60, "\0"))), /BMP.*Convert it/s);
  });

  test("one that claims more pixels than the limit, or than its bytes can hold", async () => {
    const png = await encoder(noise(8, 8)).png().toBuffer();
    for (const [side, reason] of [
      [60_000, /too large.*60000 x 60000/],
      [9000, /cannot hold 9000 x 9000/],
    ]) {
      for (const at of [16, 20]) png.writeUInt32BE(side, at);
      expectRefusal(await failure(png), reason);
    }
  });

  test.each(["an RGB PNG", "a JPEG", "a lossless WebP", "a lossy WebP", "a GIF"])(
    "%s just past max_pixels",
    async (kind) => {
      const bytes = await KINDS[kind][0]().toBuffer();
      expectRefusal(
        await failure(bytes, "decode_jpeg_and_inception_crop(max_pixels=383)"),
        /too large.*24 x 16/,
      );
      expect((await decode(bytes, "max_pixels=384")).shape).toEqual([16, 24, 3]);
    },
  );
});

test("sharp is loaded only by the first decode", async () => {
  const program = `
    import { createRequire } from "node:module";
    import { preprocess } from "@weft/sdk";
    const hasSharp = () => Object.keys(createRequire(import.meta.url).cache).some((path) => /sharp.*\\.node$/.test(path));
    const decode = preprocess("decode");
    const before = hasSharp();
    await decode({ image: Buffer.from(process.argv[1], "hex") });
    console.log(before, hasSharp());`;
  const png = await encoder(noise(2, 2)).png().toBuffer();
  const args = ["--input-type=module", "--eval", program, png.toString("hex")];
  expect(execFileSync(process.execPath, args, { cwd: import.meta.dirname, encoding: "utf8" })).toBe(
    "false true\n",
  );
});
