// The same files through Chromium's decoder, with Weft bundled for a page.
import { build } from "esbuild";
import { expect, test } from "vitest";
import { launchChromium } from "../../chromium.ts";
import { encoder, farthest, KINDS, noise } from "./pictures.ts";

async function bundle() {
  const contents = 'import "@weft/backend-cpu"; export { preprocess } from "@weft/data";';
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    platform: "browser",
    conditions: ["@weft/source"],
    globalName: "weft",
    write: false,
    metafile: true,
    logLevel: "error",
  });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules/sharp"))).toEqual([]);
  return outputFiles[0].text;
}

test("a page decodes with the browser's decoder", async (context) => {
  const content = await bundle();
  const browser = await launchChromium(context, ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]);
  const page = await browser.newPage();
  await page.addScriptTag({ content });
  const run = (chain, bytes) =>
    page.evaluate(`weft.preprocess(${JSON.stringify(chain)})({ image: Uint8Array.from([${[...bytes]}]) }).then(
      ({ image }) => ({ shape: image.shape, data: [...image.dataSync()] }),
      (error) => ({ error: error.name + ": " + error.message }),
    )`);

  for (const [kind, [make, expected, tolerance]] of Object.entries(KINDS)) {
    const [got, wanted] = [await run("decode", await make().toBuffer()), await expected()];
    expect(got, kind).toMatchObject({ shape: wanted.shape });
    expect.soft(farthest(got.data, wanted.dataSync()), kind).toBeLessThanOrEqual(tolerance);
  }
  expect((await run("decode(exif=False)", await KINDS["a rotated JPEG"][0]().toBuffer())).shape).toEqual([
    16, 24, 3,
  ]);

  const png = await encoder(noise(2, 2, 1))
    .png()
    .toBuffer();
  const mean = Math.floor(noise(2, 2, 1).mean().item());
  expect(await run("decode|resize(1)|value_range(0, 510)", png)).toEqual({
    shape: [1, 1, 3],
    data: Array(3).fill(expect.closeTo(2 * mean, 3)),
  });
  expect((await run("decode", png.subarray(0, -20))).error).toMatch(/^ImageError.*cut short/);
  expect((await run("decode", png.fill(7, 12, 16))).error).toMatch(/^ImageError.*damaged/);
});
