// Resizes images. Pixel centres are at the halves, as in JAX, TensorFlow 2 and Pillow. Each output pixel is a
// weighted sum of a few inputs, one axis at a time; the weights are worked out on the host.
import { ARRAY_CLASS, ShapeError, formatShape } from "@weft/core";
import { constant, type Tensor } from "../runtime/index.ts";
import { checkRank, fixedSize, readChoice, readFlag, readOptions, readShape } from "./arguments.ts";
import { op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { type TensorLike, toFloat, toTensor } from "./promotion.ts";
import { type PerAxis, readPair } from "./windows.ts";

interface Filter {
  /** The weight is 0 from this distance on. */
  readonly radius: number;
  weight(distance: number): number;
}

function lanczos(radius: number): Filter {
  const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));
  return { radius, weight: (x) => (Number.isInteger(x) && x > 0 ? 0 : sinc(x) * sinc(x / radius)) };
}

const FILTERS = {
  bilinear: { radius: 1, weight: (x) => 1 - x },
  // Keys' cubic, with a = -1/2.
  bicubic: {
    radius: 2,
    weight: (x) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2),
  },
  lanczos3: lanczos(3),
  lanczos5: lanczos(5),
} satisfies Record<string, Filter>;

/** How `resize` works out a pixel from those around it. */
export type ResizeMethod = "nearest" | "area" | keyof typeof FILTERS;

const METHODS = ["nearest", "area", ...Object.keys(FILTERS)] as ResizeMethod[];

/** The options of `resize`. */
export interface ResizeOptions {
  /** "bilinear" unless given. "nearest" keeps the dtype, and the others give floats. */
  readonly method?: ResizeMethod;
  /** Whether to widen the filter when shrinking, so that every input pixel counts. */
  readonly antialias?: boolean;
}

/** The filter, with distances in input pixels. */
function scaledFilter(method: Exclude<ResizeMethod, "nearest">, scale: number, antialias: boolean): Filter {
  if (method === "area") {
    const overlap = (x: number): number => Math.min(x + 0.5, scale / 2) - Math.max(x - 0.5, -scale / 2);
    return { radius: (scale + 1) / 2, weight: overlap };
  }
  const { radius, weight } = FILTERS[method];
  const width = antialias ? Math.max(scale, 1) : 1;
  return { radius: radius * width, weight: (x) => weight(x / width) };
}

function resample(x: Tensor, axis: number, size: number, filter: Filter): Tensor {
  const from = x.shape[axis];
  const taps = Math.min(Math.ceil(2 * filter.radius), from);
  const positions = new Int32Array(size * taps);
  const weights = new ARRAY_CLASS[x.dtype](size * taps);
  for (let at = 0; at < size; at++) {
    const centre = ((at + 0.5) * from) / size - 0.5;
    const first = Math.max(0, Math.min(Math.floor(centre - filter.radius) + 1, from - taps));
    const distances = Array.from({ length: taps }, (_, tap) => Math.abs(first + tap - centre));
    const row = distances.map((distance) => (distance < filter.radius ? filter.weight(distance) : 0));
    const total = row.reduce((a, b) => a + b);
    row.forEach((weight, tap) => {
      // A tap of no weight reads the nearest pixel, so that a NaN spreads no further than the filter reaches.
      positions[at * taps + tap] = weight === 0 ? Math.min(Math.round(centre), from - 1) : first + tap;
      weights[at * taps + tap] = weight / total;
    });
  }
  const picked = p.gather(x, constant({ dtype: "int32", shape: [size, taps], data: positions }), axis);
  const shape = [size, taps, ...x.shape.slice(axis + 1).map(() => 1)];
  return p.reduce(p.mul(picked, constant({ dtype: x.dtype, shape, data: weights })), "sum", [axis + 1]);
}

function nearest(x: Tensor, axis: number, size: number): Tensor {
  const data = Int32Array.from({ length: size }, (_, at) => Math.floor(((at + 0.5) * x.shape[axis]) / size));
  return p.gather(x, constant({ dtype: "int32", shape: [size], data }), axis);
}

/** Gives images `[..., height, width, channels]` a new `[height, width]`. */
export const resize = op("resize", (x: TensorLike, size: PerAxis, options?: ResizeOptions): Tensor => {
  const given = readOptions(options, ["method", "antialias"]);
  const method = readChoice("the method", given.method ?? "bilinear", METHODS);
  const antialias = readFlag("antialias", given.antialias);
  const images = method === "nearest" ? toTensor(x) : toFloat(x);
  checkRank("the image", images, 3, Infinity, "[..., height, width, channels]");
  const sizes = readPair("the size", size, 2);
  readShape([...sizes, images.shape[images.shape.length - 1]]);
  return sizes.reduce<Tensor>((image, to, at) => {
    const axis = image.shape.length - 3 + at;
    const from = fixedSize(image, axis);
    if (from === 0)
      throw opError(ShapeError, `${formatShape(images.shape)} has no pixels.`, "Give a larger image.");
    if (from === to) return image;
    return method === "nearest"
      ? nearest(image, axis, to)
      : resample(image, axis, to, scaledFilter(method, from / to, antialias));
  }, images);
});
