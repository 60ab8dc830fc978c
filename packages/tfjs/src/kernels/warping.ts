// Kernels that read an image at computed coordinates.
import { backend_util } from "@tensorflow/tfjs-core";
import type { CropAndResizeAttrs, RotateWithOffsetAttrs, TransformAttrs } from "@tensorflow/tfjs-core";
import { ArgumentError, sizeOf } from "@weft/core";
import { ceil, type Operand, round, type Tensor, trunc } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { asFloat, floatTable, indexTable, positionsAlong, tabulate } from "./arrays.ts";
import type { Inputs, Kernels } from "./kernel.ts";

const isWithin = (place: Tensor, size: number): Tensor => p.and(p.le(0, place), p.le(place, size - 1));
const perPixel = (x: Tensor): Tensor => p.reshape(x, [...x.shape, 1]);
const between = (from: Tensor, to: Tensor, fraction: Tensor): Tensor =>
  p.add(from, p.mul(p.sub(to, from), perPixel(fraction)));

/** The pixels at whole coordinates, which broadcast to [images, height, width], or `fill` outside the image. */
function pixelsAt(images: Tensor, image: Tensor, y: Tensor, x: Tensor, fill: Operand): Tensor {
  const [count, height, width, channels] = images.shape;
  const [row, column] = [p.cast(y, "int32"), p.cast(x, "int32")];
  const isInside = p.and(isWithin(image, count), p.and(isWithin(y, height), isWithin(x, width)));
  const positions = p.select(isInside, p.add(p.mul(p.add(p.mul(image, height), row), width), column), 0);
  const pixels = p.gather(p.reshape(images, [count * height * width, channels]), positions, 0);
  return p.select(perPixel(isInside), pixels, fill);
}

/** `next` gives the second neighbour of a coordinate. */
function interpolate(
  read: (y: Tensor, x: Tensor) => Tensor,
  y: Tensor,
  x: Tensor,
  next: typeof p.floor,
): Tensor {
  const [top, left] = [p.floor(y), p.floor(x)];
  const [upper, lower] = [top, next(y)].map((row) =>
    between(read(row, left), read(row, next(x)), p.sub(x, left)),
  );
  return between(upper, lower, p.sub(y, top));
}

function cropAndResize({ image, boxes, boxInd }: Inputs, attributes: CropAndResizeAttrs): Tensor {
  const { cropSize, method, extrapolationValue } = attributes;
  const grid = [boxes.shape[0], ...cropSize];
  const perBox = (column: Tensor): Tensor => p.reshape(column, [grid[0], 1, 1]);
  const [y, x] = [0, 1].map((axis) => {
    const [from, to] = [axis, axis + 2].map((corner) => perBox(p.narrow(boxes, 1, corner, 1)));
    const steps = cropSize[axis] - 1;
    const fraction = steps > 0 ? p.div(asFloat(positionsAlong(grid, axis + 1)), steps) : 0.5;
    // The last place is the corner itself, so that rounding never puts it outside the image.
    const span = p.sub(to, from);
    const fromStart = p.add(from, p.mul(span, fraction));
    const place = steps > 0 ? p.select(p.eq(fraction, 1), to, fromStart) : fromStart;
    return p.mul(place, image.shape[axis + 1] - 1);
  });
  const which = perBox(boxInd);
  const read = (row: Tensor, column: Tensor): Tensor => pixelsAt(asFloat(image), which, row, column, 0);
  const pixels = method === "bilinear" ? interpolate(read, y, x, ceil) : read(round(y), round(x));
  const isInside = p.and(isWithin(y, image.shape[1]), isWithin(x, image.shape[2]));
  const isSkipped = p.not(isWithin(which, image.shape[0]));
  return p.select(perPixel(p.or(isInside, isSkipped)), pixels, Number(extrapolationValue));
}

function rotate({ image }: Inputs, { radians, fillValue, center }: RotateWithOffsetAttrs): Tensor {
  const [count, height, width, channels] = image.shape;
  const [centerX, centerY] = backend_util.getImageCenter(center, height, width);
  const [sine, cosine] = [Math.sin(radians), Math.cos(radians)];
  const sources = (place: (x: number, y: number) => number): Tensor =>
    indexTable(
      tabulate(height * width, (at) =>
        Math.round(place((at % width) - centerX, Math.floor(at / width) - centerY)),
      ),
      [height, width],
    );
  const rows = sources((x, y) => x * sine + y * cosine + centerY);
  const columns = sources((x, y) => x * cosine - y * sine + centerX);
  // A colour has no fourth channel, and that one is opaque.
  const fills = tabulate(channels, (at) =>
    typeof fillValue === "number" ? fillValue : [...fillValue, 255][at],
  );
  return pixelsAt(
    image,
    positionsAlong([count, 1, 1], 0),
    rows,
    columns,
    p.cast(floatTable(fills), image.dtype),
  );
}

/** Where a coordinate outside the image reads. */
function bringInside(place: Tensor, size: number, mode: TransformAttrs["fillMode"]): Tensor {
  const clamped = (x: Tensor): Tensor => p.min(p.max(x, 0), size - 1);
  if (mode === "nearest" || (size <= 1 && mode !== "constant")) return clamped(place);
  const isBefore = p.lt(place, 0);
  if (mode === "reflect") {
    const rest = p.rem(place, 2 * size);
    const before = p.select(p.lt(rest, -size), p.add(rest, 2 * size), p.sub(-1, rest));
    return clamped(p.select(isBefore, before, p.select(p.le(size, rest), p.sub(2 * size - 1, rest), rest)));
  }
  if (mode !== "wrap") return place;
  const turns = p.sub(trunc(p.div(place, size - 1)), asFloat(isBefore));
  return clamped(p.select(isWithin(place, size), place, p.sub(place, p.mul(turns, size))));
}

function transform({ image, transforms }: Inputs, attributes: TransformAttrs): Tensor {
  const { interpolation, fillMode, fillValue, outputShape } = attributes;
  if (interpolation !== "nearest" && interpolation !== "bilinear") {
    throw new ArgumentError(`transform: there is no interpolation ${JSON.stringify(interpolation)}.`, {
      fix: 'Use "nearest" or "bilinear".',
    });
  }
  const grid = [image.shape[0], ...(outputShape ?? image.shape.slice(1, 3))];
  const [rows, columns] = [1, 2].map((axis) => asFloat(positionsAlong(grid, axis)));
  const entry = (at: number): Tensor =>
    p.reshape(p.narrow(transforms, 1, at, 1), [sizeOf(transforms.shape) / 8, 1, 1]);
  const affine = (at: number, shift: Operand): Tensor =>
    p.add(p.add(p.mul(entry(at), columns), p.mul(entry(at + 1), rows)), shift);
  const projection = affine(6, 1);
  const x = bringInside(p.div(affine(0, entry(2)), projection), image.shape[2], fillMode);
  const y = bringInside(p.div(affine(3, entry(5)), projection), image.shape[1], fillMode);
  const read = (row: Tensor, column: Tensor): Tensor =>
    pixelsAt(asFloat(image), positionsAlong(grid, 0), row, column, Number(fillValue));
  const pixels =
    interpolation === "nearest"
      ? read(round(y), round(x))
      : interpolate(read, y, x, (at) => p.add(p.floor(at), 1));
  return p.cast(p.select(perPixel(p.eq(projection, 0)), Number(fillValue), pixels), image.dtype);
}

export const WARPING: Kernels = {
  CropAndResize: cropAndResize,
  RotateWithOffset: rotate,
  Transform: transform,
};
