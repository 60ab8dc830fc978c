// Sizes that may be known only when the model runs, and the ops that take them.
import { DYNAMIC, type Shape, stridesOf } from "@weft/core";
import type { Element, Elements } from "./proto.ts";
import type { GraphWriter, Term, Typed } from "./writer.ts";

/** A number, or an int64 vector of one element. */
export type Size = number | Term;

export function sizesOf(w: GraphWriter, { term, shape }: Typed): Size[] {
  return shape.map((size) => (size === DYNAMIC ? w.op("Shape", [term], { end: 1 }, "int64") : size));
}

export function product(w: GraphWriter, sizes: readonly Size[]): Size {
  const fixed = sizes.reduce<number>((total, size) => (typeof size === "number" ? total * size : total), 1);
  return sizes.reduce<Size>((total, size) => {
    if (typeof size === "number") return total;
    return total === 1 ? size : w.op("Mul", [size, total]);
  }, fixed);
}

/** The sizes as an int64 vector. */
export function joined(w: GraphWriter, sizes: readonly Size[]): Term {
  if (sizes.every((size) => typeof size === "number")) return w.vector("int64", sizes);
  const parts = sizes.map((size) => (typeof size === "number" ? [size] : size));
  return w.op("Concat", parts, { axis: 0 });
}

/** Without `allowzero`, ONNX reads a size of 0 as "the same as before". */
export function reshape(w: GraphWriter, x: Term, sizes: readonly Size[]): Term {
  const isFixed = sizes.every((size) => typeof size === "number");
  if (isFixed && x.constant && !sizes.includes(-1))
    return w.constant(x.dtype, { ...x.constant, shape: sizes });
  return w.op("Reshape", [x, joined(w, sizes)], isFixed && !sizes.includes(0) ? {} : { allowzero: 1 });
}

export function expand(w: GraphWriter, x: Term, sizes: readonly Size[]): Term {
  return w.op("Expand", [x, joined(w, sizes)]);
}

export function filled(w: GraphWriter, dtype: Element, value: number, sizes: readonly Size[]): Term {
  return expand(w, w.scalar(dtype, value), sizes);
}

/** The int64 vector 0, 1, 2... */
export function range(w: GraphWriter, size: Size): Term {
  return w.op("Range", [0, typeof size === "number" ? size : reshape(w, size, []), 1]);
}

/** The part of x from `start` up to `end`, along one axis. */
export function part(w: GraphWriter, x: Term, axis: number, start: Size, end: Size): Term {
  return w.op("Slice", [x, joined(w, [start]), joined(w, [end]), [axis]]);
}

/** Transpositions in a row become one or none, and that of a constant is done at export. */
export function transpose(w: GraphWriter, x: Term, order: readonly number[]): Term {
  const { source = x, perm: earlier } = x.transposes ?? {};
  const perm = earlier ? order.map((axis) => earlier[axis]) : order;
  if (perm.every((axis, at) => axis === at)) return source;
  const { constant } = source;
  const term = constant
    ? w.constant(x.dtype, transposedElements(constant, perm))
    : w.op("Transpose", [source], { perm });
  return { ...term, transposes: { source, perm } };
}

/** Only when they are read, since the next transposition often undoes this one. */
function transposedElements(elements: Elements, perm: readonly number[]): Elements {
  const shape = perm.map((axis) => elements.shape[axis]);
  let data: Elements["data"] | undefined;
  return {
    shape,
    get data() {
      return (data ??= transposedData(elements, perm, shape));
    },
  };
}

function transposedData(elements: Elements, perm: readonly number[], shape: Shape): Elements["data"] {
  const strides = stridesOf(elements.shape);
  const data = elements.data.slice();
  let next = 0;
  const copy = (axis: number, offset: number): void => {
    if (axis === perm.length) data[next++] = elements.data[offset];
    else for (let at = 0; at < shape[axis]; at++) copy(axis + 1, offset + at * strides[perm[axis]]);
  };
  copy(0, 0);
  return data;
}
