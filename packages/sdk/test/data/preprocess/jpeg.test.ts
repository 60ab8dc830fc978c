// Ordinary JPEGs are decoded and resized in WebAssembly. They are held to sharp's pixels, and to the tensor ops' resize.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { ImageError, preprocess } from "@weft/sdk";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { encoder, farthest, noise, slopes } from "./pictures.ts";

const sharp = createRequire(import.meta.url)("sharp");
const root = fileURLToPath(new URL("../../../../../", import.meta.url));
const decode = async (image) => (await preprocess("decode")({ image })).image;
const recorded = (name) => readFileSync(new URL(`recorded/${name}.jpg`, import.meta.url));
const reference = (file) => sharp(file, { ignoreIcc: true, autoOrient: true });

function watchSharp() {
  const pipelines = vi.spyOn(sharp.prototype, "toBuffer");
  onTestFinished(() => pipelines.mockRestore());
  return pipelines;
}

async function ordinaryFiles(...sizes) {
  const files = ["wide", "tall", "restarts", "coarse"].map(recorded);
  const settings = [
    {},
    { progressive: true },
    { mozjpeg: true },
    { quality: 100, chromaSubsampling: "4:4:4", optimiseCoding: false },
  ];
  for (const size of sizes) {
    for (const options of settings)
      files.push(
        await encoder(noise(...size))
          .jpeg(options)
          .toBuffer(),
      );
    files.push(
      await encoder(noise(...size))
        .toColourspace("b-w")
        .jpeg()
        .toBuffer(),
    );
    files.push(
      await encoder(slopes(...size))
        .withMetadata({ orientation: 1 })
        .jpeg()
        .toBuffer(),
    );
  }
  return files;
}

test("they give sharp's pixels, without sharp, and unusual ones go to it", async () => {
  const files = await ordinaryFiles([1, 5], [9, 17], [32, 16], [97, 131]);
  const unusual = ["unusual-rgb", "unusual-sampling"].map(recorded);
  unusual.push(await encoder(noise(33, 3)).jpeg().toBuffer());
  const wanted = await Promise.all([...files, ...unusual].map((file) => reference(file).raw().toBuffer()));
  const pipelines = watchSharp();
  const images = await Promise.all(files.map(decode));
  expect(pipelines).not.toHaveBeenCalled();
  images.push(...(await Promise.all(unusual.map(decode))));
  expect(pipelines).toHaveBeenCalledTimes(unusual.length);
  images.forEach((image, at) => expect(farthest(image.dataSync(), wanted[at])).toBe(0));
});

test.for([
  ["upright", "0003 00000001 00010000"],
  ["turned", "0003 00000001 00060000"],
  ["a long number", "0004 00000001 00000006"],
  ["a list that lies elsewhere", "0003 00000003 0000001a"],
])("an orientation that is %s is read as sharp reads it", async ([, entry]) => {
  const exif = `ffe1 0028 457869660000 4d4d002a00000008 0001 0112 ${entry} 00000000 000600060006`;
  const bytes = recorded("wide");
  const file = Buffer.concat([
    bytes.subarray(0, 2),
    Buffer.from(exif.replaceAll(" ", ""), "hex"),
    bytes.subarray(2),
  ]);
  expect(farthest((await decode(file)).dataSync(), await reference(file).raw().toBuffer())).toBe(0);
});

test("any chain gives what it gives on a PNG of the same pixels", async () => {
  const files = await ordinaryFiles([67, 90]);
  const pngs = await Promise.all(files.map((file) => reference(file).png().toBuffer()));
  const side = fc.integer({ min: 7, max: 80 });
  const method = fc.constantFrom("nearest", "area", "bilinear", "bicubic", "lanczos3");
  const ops = fc.tuple(
    fc.constantFrom("decode", "decode|flip_lr", "decode|inception_crop", "decode|random_crop(9)"),
    fc
      .tuple(side, side, method, fc.boolean())
      .map(([h, w, how, smooth]) => `resize((${h}, ${w}), '${how}', ${smooth})`),
    fc.constantFrom("flip_lr", "random_crop(7)", "resize(5)", "value_range(-1, 1)", "vgg_value_range"),
  );
  const pipelines = watchSharp();
  const property = fc.asyncProperty(ops, fc.nat(files.length - 1), fc.nat(), async (chain, at, index) => {
    const pixelsOf = async (image) =>
      (await preprocess(chain.join("|"))({ image }, { index })).image.dataSync();
    pipelines.mockClear();
    const pixels = await pixelsOf(files[at]);
    expect(pipelines).not.toHaveBeenCalled();
    expect(farthest(pixels, await pixelsOf(pngs[at]))).toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("several views of a file take one decoding", async () => {
  const image = recorded("wide");
  const views = preprocess("decode|random_crop(9, outkey='a')|value_range(key='a')|resize(5, outkey='b')");
  const wanted = await views({ image: await reference(image).png().toBuffer() }, { index: 1 });
  const [jobs, pipelines] = [vi.spyOn(Worker.prototype, "postMessage"), watchSharp()];
  onTestFinished(() => jobs.mockRestore());
  const made = await views({ image }, { index: 1 });
  expect([jobs.mock.calls.length, pipelines.mock.calls.length]).toEqual([1, 0]);
  for (const key of ["image", "a", "b"])
    expect(farthest(made[key].dataSync(), wanted[key].dataSync())).toBe(0);
});

test("a thread that a large image has swollen is replaced", async () => {
  const ends = vi.spyOn(Worker.prototype, "terminate");
  onTestFinished(() => ends.mockRestore());
  await preprocess("decode|resize(2400)|value_range")({ image: recorded("wide") });
  const wanted = await reference(recorded("wide")).raw().toBuffer();
  for (let count = 0; count < 40; count++)
    expect(farthest((await decode(recorded("wide"))).dataSync(), wanted)).toBe(0);
  expect(ends).toHaveBeenCalled();
});

test("one channel is the grey that sharp's pixels give", async () => {
  for (const image of ["wide", "coarse"].map(recorded)) {
    const run = async (chain) => (await preprocess(chain)({ image })).image;
    for (const rest of ["", "|resize(9)|value_range(0, 1)"]) {
      // An image with alpha is sharp's to decode.
      const wanted = (await run(`decode(2)${rest}`)).dataSync().filter((_, at) => at % 2 === 0);
      expect(farthest((await run(`decode(1)${rest}`)).dataSync(), wanted)).toBe(0);
    }
  }
});

test("a file with a changed byte gives sharp's pixels, or an ImageError", async () => {
  const pipelines = watchSharp();
  let taken = 0;
  for (const bytes of ["wide", "restarts"].map(recorded)) {
    for (let at = 20; at < bytes.length; at += 3) {
      const file = bytes.with(at, bytes[at] ^ (1 << (at % 8)));
      pipelines.mockClear();
      const image = await decode(file).catch((error) => void expect(error).toBeInstanceOf(ImageError));
      if (image === undefined || pipelines.mock.calls.length > 0) continue;
      expect(farthest(image.dataSync(), await reference(file).raw().toBuffer())).toBe(0);
      taken++;
    }
  }
  expect(taken).toBeGreaterThan(100);
});

test("damage is blamed on decode, wherever it is and whatever comes after", async () => {
  const bytes = await encoder(noise(96, 96)).jpeg().toBuffer();
  const image = Buffer.concat([bytes.subarray(0, -200), bytes.subarray(-2)]);
  for (const rest of ["central_crop(8)|value_range", "central_crop(200)", "decode(inkey='other')"]) {
    const failure = await preprocess(`decode|${rest}`)({ image, other: bytes, path: "a.jpg" }).catch(
      (error) => error,
    );
    expect(failure).toBeInstanceOf(ImageError);
    expect(failure.message).toMatch(/^a\.jpg: decode: the JPEG image is damaged/);
  }
  await expect(preprocess("decode|central_crop(200)")({ image: bytes })).rejects.toThrow(/^central_crop: /);
});

/** What a program prints that decodes one file, within so much address space. */
function decodeApart(preparation, kilobytes) {
  const program = `import threads from "node:worker_threads";
    import { readFileSync } from "node:fs";
    import { preprocess } from "@weft/data";
    ${preparation}
    console.log((await preprocess("decode")({ image: readFileSync(0) })).image.shape.join());`;
  const limited = kilobytes ? ["sh", "-c", `ulimit -v ${kilobytes} && exec "$@"`, "sh"] : [];
  const [command, ...args] = [...limited, process.execPath, "--input-type=module", "-e", program];
  // Each of glibc's arenas would reserve 64 MiB, and how many there are is a matter of timing.
  const env = { ...process.env, MALLOC_ARENA_MAX: "1", VIPS_CONCURRENCY: "1" };
  return execFileSync(command, args, {
    cwd: root,
    env,
    input: recorded("wide"),
    encoding: "utf8",
    timeout: 60_000,
  });
}

test.for([
  ["the program ends by itself", ""],
  [
    "sharp stands in where there are no threads",
    "threads.Worker = class { constructor() { throw new Error(); } };",
  ],
  [
    "sharp stands in for a thread that dies",
    "threads.Worker = class extends threads.Worker { constructor() { super('throw 1', { eval: true }); } };",
  ],
  ["a simulated page's timers are not used", "globalThis.setTimeout = () => 1;"],
])("%s", ([, preparation]) => {
  expect(decodeApart(preparation)).toBe("21,35,3\n");
});

test.runIf(process.platform === "linux")("a tight limit on addresses does not end the process", () => {
  const status = decodeApart(`console.log(readFileSync("/proc/self/status", "utf8")); process.exit();`);
  const kilobytes = Number(/VmPeak:\s*(\d+)/.exec(status)[1]) + 450_000;
  expect(decodeApart("", kilobytes)).toBe("21,35,3\n");
});

test("the committed WebAssembly is what its source compiles to", () => {
  const check = () =>
    execFileSync(process.execPath, ["tools/workspace/src/assemble.js", "--check"], { cwd: root });
  expect(check).not.toThrow();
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
