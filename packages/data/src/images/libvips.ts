// The few functions of libvips that reading a JPEG takes, bound in the copy that sharp has loaded.
import type * as Koffi from "koffi";
import type sharp from "sharp";

export type Pointer = bigint;

/** Left, top, width and height. */
export type Rectangle = Int32Array;

export interface Libvips {
  /** Reads the header. The bytes must outlive the image. */
  openJpeg(bytes: Uint8Array): Pointer | undefined;
  /** An image of bytes, in the caller's memory. */
  wrap(data: Uint8Array, width: number, height: number, bands: number): Pointer;
  shapeOf(image: Pointer): [height: number, width: number, bands: number];
  orientationOf(image: Pointer): number;
  /** Has a loader set its pipeline up, on one of libuv's threads. It gives a region, which keeps that alive. */
  start(image: Pointer): Promise<Pointer | undefined>;
  /** The image at the head of a started pipeline. */
  originOf(image: Pointer): Pointer;
  regionOf(image: Pointer): Pointer;
  /** Attaches a region to its image's memory. */
  attach(region: Pointer, area: Rectangle): boolean;
  /** Computes an area of one region straight into the same area of another. */
  compute(from: Pointer, to: Pointer, area: Rectangle): boolean;
  /** The same, on one of libuv's threads. */
  computeAside(from: Pointer, to: Pointer, area: Rectangle): Promise<boolean>;
  release(object: Pointer): void;
}

/** The release whose `VipsImage` is laid out below, and whose JPEG loader gives any number of rows at once. */
const RELEASE = "8.18";

const ACCESS_SEQUENTIAL = 1;
const FAIL_ON_WARNING = 3;
const FORMAT_UCHAR = 0;

/** Nothing, if this is not a build of libvips that is known here, or if koffi is not installed. */
export function bindLibvips(require: NodeJS.Require, { versions }: typeof sharp): Libvips | undefined {
  // Only sharp's own builds list their parts. A system's build may have assertions, which would end the process.
  if (!("mozjpeg" in versions) || process.platform !== "linux" || !["x64", "arm64"].includes(process.arch))
    return undefined;
  try {
    const addon = addonOf(require);
    if (addon === undefined) return undefined;
    const koffi = require("koffi") as typeof Koffi;
    const library = koffi.load(addon);
    const version = library.func("int vips_version(int)") as (part: number) => number;
    return `${version(0)}.${version(1)}` === RELEASE ? bind(koffi, library) : undefined;
  } catch {
    return undefined;
  }
}

/** The path of the prebuilt addon, if sharp uses it. The symbols of its libvips are found through it. */
function addonOf(require: NodeJS.Require): string | undefined {
  const paths = [require.resolve("sharp")];
  const entry = require.resolve(`@img/sharp-${process.platform}-${process.arch}/sharp.node`, { paths });
  return require.cache[entry]?.children.find(({ filename }) => filename.endsWith(".node"))?.filename;
}

/** Where two members of `VipsImage` are, which vips/image.h declares but no function gives. */
const MEMBER = { startFunction: 232, secondClient: 264, upstream: 328 };

function bind(koffi: typeof Koffi, library: Koffi.LibraryHandle): Libvips {
  const declare = <Signature extends (...args: never[]) => unknown>(
    prototype: string,
  ): Koffi.KoffiFunc<Signature> => library.func(prototype) as Koffi.KoffiFunc<Signature>;
  type Prepare = (from: Pointer, to: Pointer, area: Rectangle, x: number, y: number) => number;
  type Start = (image: Pointer, first: null, second: Pointer | null) => Pointer | null;

  const load = declare<(bytes: Uint8Array, length: number, image: Pointer[], ...rest: unknown[]) => number>(
    "int vips_jpegload_buffer(void *, size_t, _Out_ void **, ...)",
  );
  const wrap = declare<(data: Uint8Array, ...numbers: number[]) => Pointer>(
    "void *vips_image_new_from_memory(void *, size_t, int, int, int, int)",
  );
  const [height, width, bands, orientation] = ["height", "width", "bands", "orientation"].map((name) =>
    declare<(image: Pointer) => number>(`int vips_image_get_${name}(void *)`),
  );
  const prepare = declare<(region: Pointer, area: Rectangle) => number>(
    "int vips_region_prepare(void *, int *)",
  );
  const prepareTo = declare<Prepare>("int vips_region_prepare_to(void *, void *, int *, int, int)");
  const [text, int, pointerType] = ["str", "int", "void *"].map((name) => koffi.type(name));
  const pointerAt = (address: Pointer, offset: number): Pointer | null =>
    koffi.decode(address, offset, pointerType) as Pointer | null;
  const startType = koffi.proto("void *", ["void *", "void *", "void *"]);
  // Every loader has the same one.
  let start: Koffi.KoffiFunc<Start> | undefined;

  return {
    openJpeg(bytes) {
      const image: Pointer[] = [0n];
      const access = [text, "access", int, ACCESS_SEQUENTIAL];
      const failOn = [text, "fail_on", int, FAIL_ON_WARNING];
      return load(bytes, bytes.length, image, ...access, ...failOn, pointerType, null) ? undefined : image[0];
    },
    wrap: (data, ...shape) => wrap(data, data.length, ...shape, FORMAT_UCHAR),
    shapeOf: (image) => [height(image), width(image), bands(image)],
    orientationOf: orientation,
    start: (image) =>
      new Promise((resolve) => {
        start ??= koffi.decode(pointerAt(image, MEMBER.startFunction), startType) as Koffi.KoffiFunc<Start>;
        start.async(image, null, pointerAt(image, MEMBER.secondClient), (_, region) =>
          resolve(region ?? undefined),
        );
      }),
    originOf(last) {
      let image = last;
      for (let list; (list = pointerAt(image, MEMBER.upstream));) image = pointerAt(list, 0) as Pointer;
      return image;
    },
    regionOf: declare("void *vips_region_new(void *)"),
    attach: (region, area) => prepare(region, area) === 0,
    compute: (from, to, area) => prepareTo(from, to, area, area[0], area[1]) === 0,
    computeAside: (from, to, area) =>
      new Promise((resolve) => {
        prepareTo.async(from, to, area, area[0], area[1], (_, status) => resolve(status === 0));
      }),
    release: declare("void g_object_unref(void *)"),
  };
}
