import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { imageFolder, preprocess } from "@weft/sdk";
import sharp from "sharp";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../nn/files.ts";

const square = (level: number, width = 4) =>
  sharp(Buffer.alloc(width * width * 3, level), { raw: { width, height: width, channels: 3 } })
    .png()
    .toBuffer();

function folderOf(files: Record<string, Uint8Array | string>) {
  const root = temporaryFolder();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), contents);
  }
  return root;
}

test("classes are the subfolders, and stray files are passed over", async () => {
  const strays = [
    ".DS_Store",
    "cats/._a.PNG",
    "cats/Thumbs.db",
    "__MACOSX/a.png",
    ".git/a.png",
    "empty/notes.txt",
  ];
  const root = folderOf({
    ...Object.fromEntries(strays.map((name) => [name, "junk"])),
    "dogs/c.png": await square(30),
    "cats/a.PNG": await square(10),
    "cats/kittens/b.Png": await square(20),
  });
  symlinkSync(root, join(root, "cats", "loop"));
  const folder = imageFolder(root);
  const [{ image, label, path }] = await folder.map(preprocess("decode|resize(1)")).batch(8).toArray();
  expect(folder.classes).toEqual(["cats", "dogs"]);
  expect([[...image.dataSync()], label.toArray(), label.dtype]).toEqual([
    [10, 10, 10, 20, 20, 20, 30, 30, 30],
    [0, 0, 1],
    "int32",
  ]);
  expect(relative(root, path[1])).toBe("cats/kittens/b.Png");
  expect(imageFolder(root, { classes: ["dogs", "eels", "cats"] }).labels).toEqual([2, 2, 0]);
  expect(() => imageFolder(root, { classes: ["dogs"] })).toThrow('a class "cats"');
  expect(() => imageFolder(join(root, "dogs"))).toThrow("a subfolder for each class");
  expect(() => imageFolder(join(root, "lost"))).toThrow("Check the path");
});

test("a corrupt or oversized image is named, or skipped and counted", async () => {
  const good = await square(1);
  const root = folderOf({
    "a/cut.png": good.subarray(0, 50),
    "a/good.png": good,
    "a/heavy.png": Buffer.alloc(5000),
    "a/wide.png": await square(1, 40),
  });
  const decoded = imageFolder(root, { maxBytes: 4000 }).map(preprocess("decode(max_pixels=100)"), {
    parallel: 4,
  });
  await expect(decoded.toArray()).rejects.toThrow(join(root, "a/cut.png"));
  const reports: string[] = [];
  const kept = await decoded
    .skipInvalid(({ message }, count) => reports.push(`${count} ${/\w+\.png/.exec(message)}`))
    .toArray();
  expect([kept.length, reports]).toEqual([1, ["1 cut.png", "2 heavy.png", "3 wide.png"]]);
});

test("a broken link is named, or skipped on request", async () => {
  const root = folderOf({ "cats/a.png": await square(10) });
  symlinkSync("gone.png", join(root, "cats", "b.png"));
  await expect(imageFolder(root).toArray()).rejects.toThrow(/b\.png: no such file/);
  const skipped = [];
  const found = imageFolder(root).skipInvalid((_, count) => skipped.push(count));
  expect([(await found.toArray()).length, skipped]).toEqual([1, [1]]);
});
