// A folder with a subfolder of images for each class.
import { ArgumentError, FileError, checkOptions, FormatError, readingPath } from "@weft/core/internal";
import type { Tensor } from "@weft/tensor";
import { scalar } from "@weft/tensor/internal";
import { checkOptionalInteger } from "../datasets/arguments.ts";
import { type Dataset, datasetOf } from "../datasets/dataset.ts";
import { digest } from "../datasets/seeds.ts";
import { indexedSource } from "../datasets/stage.ts";
import { ImageError } from "../images/errors.ts";
import { IMAGE_EXTENSIONS } from "../images/formats.ts";
import { borrow } from "../spare-memory.ts";
import { Bytes } from "./bytes.ts";

/** The options of `imageFolder`. */
export interface ImageFolderOptions {
  /** The classes' names, in the order of their labels. Give a test folder those of the training folder. */
  readonly classes?: readonly string[];
  /** The size of the largest file to read: 256 MiB unless given. */
  readonly maxBytes?: number;
}

/** One file of an image folder. */
export interface ImageExample {
  /** The file's bytes, for `preprocess("decode")`. */
  image: Uint8Array;
  /** An int32 scalar: the position of its class. */
  label: Tensor;
  path: string;
}

/** A dataset of image files, which also knows their classes. */
export interface ImageFolder extends Dataset<ImageExample> {
  readonly length: number;
  readonly classes: readonly string[];
  /** Each example's label, without reading its file. */
  readonly labels: readonly number[];
}

const MAX_DEPTH = 32;
const EXTENSIONS = new Set<string>(IMAGE_EXTENSIONS);
/** Hidden files, which include macOS's `._photo.jpg`, and the folders that archivers and file servers leave. */
const STRAY = /^(?:\.|(?:__MACOSX|@eaDir|\$RECYCLE\.BIN)$)/;
const LAYOUT = `Put the images (${[...EXTENSIONS].join(" ")}) in a subfolder for each class, as in cats/1.jpg.`;

/** The names in a folder, in an order that depends on neither the locale nor the file system. */
function list(folder: string): { folders: string[]; images: string[] } {
  return readingPath(folder, (fs, path) => {
    const entries = fs.readdirSync(path, { withFileTypes: true }).filter(({ name }) => !STRAY.test(name));
    const [folders, images]: string[][] = [[], []];
    for (const entry of entries) {
      const { name } = entry;
      const target = entry.isSymbolicLink()
        ? fs.statSync(`${path}/${name}`, { throwIfNoEntry: false })
        : entry;
      if (target?.isDirectory()) folders.push(name);
      else if (EXTENSIONS.has(name.slice(name.lastIndexOf(".")).toLowerCase())) images.push(name);
    }
    return { folders: folders.sort(), images: images.sort() };
  });
}

/** The images in and below a folder, by their paths from the root. */
function* imagesBelow(root: string, folder: string, ancestors: readonly string[]): Generator<string> {
  const real = readingPath(`${root}/${folder}`, (fs, path) => fs.realpathSync(path));
  // A link back to a folder above would list the same images again and again.
  if (ancestors.includes(real)) return;
  if (ancestors.length > MAX_DEPTH) {
    throw new FormatError(`${root}/${folder} is more than ${MAX_DEPTH} folders deep.`, { fix: LAYOUT });
  }
  const { folders, images } = list(real);
  for (const name of images) yield `${folder}/${name}`;
  for (const name of folders) yield* imagesBelow(root, `${folder}/${name}`, [...ancestors, real]);
}

/** The images of a folder, class by class. Only their names are read until an example is used. */
export function imageFolder(folder: string | URL, options?: ImageFolderOptions): ImageFolder {
  const given = checkOptions("imageFolder", options, ["classes", "maxBytes"]);
  const maxBytes = checkOptionalInteger("imageFolder", "maxBytes", given.maxBytes, 1) ?? 2 ** 28;
  const [root, real] = readingPath(folder, (fs, path) => [path, fs.realpathSync(path)]);
  const found = list(root)
    .folders.map((name) => ({ name: name.normalize(), files: [...imagesBelow(root, name, [real])] }))
    .filter(({ files }) => files.length > 0);
  if (found.length === 0) {
    throw new FormatError(`There are no labelled images in ${String(folder)}.`, { fix: LAYOUT });
  }
  const classes = given.classes === undefined ? found.map(({ name }) => name) : checkClasses(given.classes);
  const files = found.flatMap(({ files }) => files);
  const labels = found.flatMap(({ name, files }) => {
    const label = classes.indexOf(name);
    if (label >= 0) return files.map(() => label);
    throw new FormatError(`${String(folder)} has a class "${name}", which is not among the given classes.`, {
      fix: `Rename its folder to one of: ${classes.join(", ")}.`,
    });
  });

  const description = `imageFolder(${files.length} images, ${digest([...files, ...classes])})`;
  const stage = indexedSource(description, files.length, (position) => {
    const path = `${root}/${files[position]}`;
    const read = (borrowed?: Uint8Array[]): ImageExample => {
      const file = openImage(path);
      if (file.size > maxBytes) {
        throw file.error(
          `it has ${file.size} bytes, and the limit is ${maxBytes}`,
          "Shrink it, or raise maxBytes.",
        );
      }
      const image = file.read(0, file.size, borrowed && borrow);
      borrowed?.push(image);
      return { image, label: scalar(labels[position], "int32"), path };
    };
    return { origin: path, read };
  });
  const facts = { classes: Object.freeze(classes), labels: Object.freeze(labels) };
  return Object.assign(datasetOf(stage), facts) as ImageFolder;
}

/** One file that is gone, as behind a broken link, is no reason why the others should not load. */
function openImage(path: string): Bytes {
  try {
    return new Bytes(path);
  } catch (cause) {
    if (!(cause instanceof FileError)) throw cause;
    throw new ImageError(cause.message.split("\n")[0], {
      fix: "Restore the file, or remove it.",
      site: null,
      cause,
    });
  }
}

function checkClasses(given: unknown): string[] {
  if (Array.isArray(given) && given.every((name) => typeof name === "string")) {
    if (new Set(given).size === given.length) return given.map((name) => name.normalize());
  }
  throw new ArgumentError("imageFolder: classes must be an array of names that differ.");
}
