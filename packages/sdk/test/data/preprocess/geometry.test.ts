import { currentBackend, preprocess, resize, stack } from "@weft/sdk";
import { afterEach, expect, test, vi } from "vitest";
import { encoder, farthest, noise } from "./pictures.ts";

const run = async (chain, image, place) => (await preprocess(chain)({ image }, place)).image;

afterEach(() => vi.restoreAllMocks());

// The op library's resize shares no code with this one. It rounds nothing, so uint8 is up to 1 below it.
test.each([
  ["bilinear", false],
  ["bilinear", true],
  ["area", false],
  ["bicubic", true],
  ["lanczos3", false],
])("%s (antialias: %s) agrees with the op library, across the seams of tiles", async (method, antialias) => {
  const shapes = [
    [
      [300, 700, 3],
      [130, 290],
    ],
    [
      [61, 47, 4],
      [200, 131],
    ],
    [
      [700, 1100, 1],
      [99, 101],
    ],
    [
      [1, 9, 2],
      [3, 2],
    ],
  ];
  for (const [shape, size] of shapes) {
    const image = noise(...shape);
    const got = await run(`resize((${size}), "${method}", ${antialias})`, image);
    const wanted = resize(image, size, { method, antialias }).clip(0, 255);
    expect(got.shape).toEqual(wanted.shape);
    expect(farthest(got.dataSync(), wanted.dataSync()), `${shape}`).toBeLessThan(1.05);
  }
});

test("a float image stays float, and is neither clipped nor rounded", async () => {
  const image = noise(150, 210).cast("float32").sub(99.5).mul(3);
  const got = await run("resize((111, 170))", image);
  expect(got.dtype).toBe("float32");
  expect(farthest(got.dataSync(), resize(image, [111, 170]).dataSync())).toBeLessThan(0.05);
});

test.each([
  "resize_small(140)|central_crop(9)",
  "resize_small(140)|central_crop(120)|flip_lr|flip_lr",
  "flip_lr|random_crop((150, 99))|resize(130)|flip_lr",
  "inception_crop|flip_lr|resize(100, 'bicubic')|resize(64, 'nearest')|resize(80, 'mitchellcubic')",
  "resize(333, 'nearest')|random_crop(200)|resize_long(90)",
  "resize((99, 300))|flip_lr|vgg_value_range",
  "resize_small(140)|random_crop(120)|value_range(0, 1, in_min=(9, 0, 5), in_max=200, clip_values=True)",
  "resize(20)|value_range(-1, 1)|flip_lr",
])("%s gives the same bits whether or not each op's pixels are computed", async (chain) => {
  const image = noise(170, 420);
  // Either filler keeps the ops' places, and so their draws. Only `drop` makes the op before it finish.
  const [joined, apart] = ["|central_crop(inkey='dot', outkey='dot')|", "|drop()|"].map((filler) =>
    preprocess(chain.replaceAll("|", filler)),
  );
  for (let seed = 0; seed < 4; seed++) {
    const [a, b] = [await joined({ image, dot: noise(1, 1) }, { seed }), await apart({ image }, { seed })];
    expect(a.image.shape).toEqual(b.image.shape);
    expect(farthest(a.image.dataSync(), b.image.dataSync())).toBe(0);
  }
});

test("new image sizes compile nothing", async () => {
  const chains = ["resize(100)", "resize_small(96)", "inception_crop(72, antialias=True)|flip_lr"].map(
    (ops) => preprocess(`decode|${ops}|value_range(-1, 1)`),
  );
  const runAll = async (height, width) => {
    const image = await encoder(noise(height, width)).png({ compressionLevel: 0 }).toBuffer();
    for (const chain of chains) await chain({ image });
  };
  await runAll(120, 130);
  const compile = vi.spyOn(currentBackend(), "compile");
  for (let step = 0; step < 20; step++) await runAll(20 + 23 * step, 600 - 27 * step);
  expect(compile).not.toHaveBeenCalled();
  // The spy does see a tile's kernel, of which there is one for each dtype.
  await run("resize(100)", noise(50, 50).cast("int32"));
  expect(compile).toHaveBeenCalledTimes(1);
});

test("a range with a number for each channel stretches one channel, and refuses two", async () => {
  expect((await run("resize(100)|vgg_value_range", noise(50, 50, 1))).shape).toEqual([100, 100, 3]);
  await expect(run("resize(100)|vgg_value_range", noise(50, 50, 2))).rejects.toThrow(
    /vgg_value_range: there are 3 numbers for the channels of \[100, 100, 2\]/,
  );
});

test("a video is resized frame by frame", async () => {
  const frames = [noise(6, 8), noise(6, 8).flip({ axis: 0 })];
  const wanted = stack(await Promise.all(frames.map((frame) => run("resize(3)", frame))));
  expect((await run("resize(3)", stack(frames))).toArray()).toEqual(wanted.toArray());
});

test("random_crop reaches every place, and flip_lr flips half the time", async () => {
  const image = noise(4, 5);
  const key = (crop) => crop.dataSync().join();
  const crops = [0, 1].flatMap((top) =>
    [0, 1, 2].map((left) => image.at({ start: top, size: 3 }, { start: left, size: 3 })),
  );
  const counts = new Map(
    [...crops, ...crops.map((crop) => crop.flip({ axis: 1 }))].map((crop) => [key(crop), 0]),
  );
  const chain = preprocess("random_crop(3)|flip_lr");
  for (let draw = 0; draw < 1200; draw++) {
    const got = key((await chain({ image })).image);
    counts.set(got, counts.get(got) + 1);
  }
  expect(counts.size).toBe(12);
  for (const count of counts.values()) expect(Math.abs(count - 100)).toBeLessThan(40);
});

test("inception_crop keeps to its areas and ratios, or else takes the whole image", async () => {
  const chain = preprocess("inception_crop(area_min=20, area_max=60)");
  const [image, areas] = [noise(90, 120, 1), []];
  for (let index = 0; index < 300; index++) {
    const [height, width] = (await chain({ image }, index)).image.shape;
    areas.push((height * width) / (90 * 120));
    expect(Math.abs(width / height - 1.04)).toBeLessThan(0.31);
  }
  expect([Math.min(...areas), Math.max(...areas)]).toEqual([
    expect.closeTo(0.21, 1.65),
    expect.closeTo(0.59, 1.65),
  ]);
  expect((await run("inception_crop(area_min=90)", noise(2, 90))).shape).toEqual([2, 90, 3]);
});

test("decode_jpeg_and_inception_crop is a decode and then a crop", async () => {
  const bytes = await encoder(noise(30, 30)).jpeg().toBuffer();
  const whole = "area_min=100, ratio_min=1, ratio_max=1";
  const got = await run(`decode_jpeg_and_inception_crop(8, ${whole})`, bytes);
  expect(got.toArray()).toEqual((await run("decode|resize(8)", bytes)).toArray());
  expect((await run("decode_jpeg_and_inception_crop(area_max=30)", bytes)).size).toBeLessThanOrEqual(
    0.3 * 2700,
  );
});

test.each([
  ["central_crop(9)", /central_crop: an image of \[4, 600\] is smaller than the crop.*resize_small\(9\)/s],
  ["resize_long(8)", /would become \[0, 8\]/],
  ["resize(50000)", /the limit is 100000000 pixels/],
  ["resize(2000000)", /from 1 to 1048576/],
  ["reshape((-1, 3))|resize(2)", /expected an image, but got the shape \[2400, 3\]/],
  ["decode", /but got pixels/],
])("%s is refused", async (chain, message) => {
  await expect(run(chain, noise(4, 600))).rejects.toThrow(message);
});
