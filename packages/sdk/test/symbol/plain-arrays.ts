// Arrays in plain JavaScript, for writing each operator's definition as a formula of positions.
import { tensor } from "@weft/sdk";

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** Every position in a shape, in row-major order. */
export function positions(shape) {
  return shape.reduce(
    (all, size) => all.flatMap((at) => Array.from({ length: size }, (_, i) => [...at, i])),
    [[]],
  );
}

/** A function of a position, with a `shape` and `data`. Outside the shape it is `undefined`. */
export function array(shape, data) {
  const element = (...at) =>
    at.every((i, axis) => Number.isInteger(i) && i >= 0 && i < shape[axis])
      ? data[at.reduce((offset, i, axis) => offset * shape[axis] + i, 0)]
      : undefined;
  return Object.assign(element, { shape, data });
}

export const tabulate = (shape, element) =>
  array(
    shape,
    positions(shape).map((at) => Number(element(...at))),
  );
export const total = (shape, term) => positions(shape).reduce((sum, at) => sum + term(...at), 0);
export const toTensor = ({ shape, data }) => tensor(Float64Array.from(data), { shape, dtype: "float64" });

let state = 1;

/** Seeded, between two bounds. */
export function noise(shape, low = -2, high = 2) {
  return tabulate(shape, () => low + ((high - low) * (state = (state * 48271) % 2147483647)) / 2147483647);
}
