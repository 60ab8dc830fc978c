// Primitives that move elements.
import { DYNAMIC, type LayoutOperation, type NodeOf } from "@weft/core";
import { expand, filled, joined, part, reshape, type Size, sizesOf, transpose } from "../model/shapes.ts";
import type { GraphWriter, Term, Typed } from "../model/writer.ts";

type Lattice = Pick<NodeOf<"slice">, "start" | "step" | "shape">;

export function layout(
  w: GraphWriter,
  operation: LayoutOperation,
  inputs: readonly Typed[],
  sizes: Size[],
): Term {
  const [x] = inputs;
  switch (operation.op) {
    case "broadcast":
      return expand(w, x.term, sizes);
    case "reshape":
      return reshape(w, x.term, sizes);
    case "transpose":
      return transpose(w, x.term, operation.perm);
    case "slice":
      return slice(w, x, operation);
    case "pad":
      return pad(w, x, inputs[1].term, operation);
    case "concat":
      return w.op(
        "Concat",
        inputs.map(({ term }) => term),
        { axis: operation.axis },
      );
    case "resize": {
      const lacking = w.op("Sub", [joined(w, [sizes[0]]), joined(w, [sizesOf(w, x)[0]])]);
      const zeros = filled(
        w,
        x.term.dtype,
        0,
        sizes.with(0, w.where(w.op("Less", [lacking, 0]), 0, lacking)),
      );
      return part(w, w.op("Concat", [x.term, zeros], { axis: 0 }), 0, 0, sizes[0]);
    }
    case "length":
      return w.cast(reshape(w, joined(w, [sizesOf(w, x)[0]]), []), "int32");
  }
}

export function slice(w: GraphWriter, x: Typed, { start, step, shape }: Lattice): Term {
  const axes = [...shape.keys()].filter((axis) => shape[axis] !== x.shape[axis] || step[axis] < 0);
  if (axes.length === 0) return x.term;
  // A negative end counts from the far side, so "before the first" is further back than the axis is long.
  const ends = axes.map((axis) => {
    const end = start[axis] + (shape[axis] - 1) * step[axis] + Math.sign(step[axis]);
    return end < 0 ? -x.shape[axis] - 1 : end;
  });
  return w.op("Slice", [x.term, axes.map((axis) => start[axis]), ends, axes, axes.map((axis) => step[axis])]);
}

/** An axis with gaps or in reverse gets one fill at its end, and is then gathered into place. */
export function pad(w: GraphWriter, x: Typed, fill: Term, { start, step, shape }: Lattice): Term {
  const isSpread = shape.map((size, axis) => size !== DYNAMIC && step[axis] !== 1);
  const before = start.map((first, axis) => (isSpread[axis] ? 0 : first));
  const after = shape.map((size, axis) => (isSpread[axis] ? 1 : size - x.shape[axis] - start[axis]));
  let result = w.op("Pad", [x.term, [...before, ...after], fill]);
  shape.forEach((size, axis) => {
    if (!isSpread[axis]) return;
    const sources = new Array<number>(size).fill(x.shape[axis]);
    for (let at = 0; at < x.shape[axis]; at++) sources[start[axis] + at * step[axis]] = at;
    result = w.op("Gather", [result, sources], { axis });
  });
  return result;
}
