// Reads and replaces parts of a tensor. Negative positions count from the end, and one that is out of range is
// an error. Tensors are immutable, so an update gives a new one; compiled code makes it in place where it can.
import { describe, DTypeError, DYNAMIC, isFloat } from "@weft/core/internal";
import { apply, isTensor, type Tensor } from "../runtime/index.ts";
import { shapesAgree } from "./agreement.ts";
import { readAxis, readChoice, readOptions } from "./arguments.ts";
import { toPositions } from "./indices.ts";
import { mismatch, op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import { isNumber, type TensorLike, toTensor } from "./promotion.ts";
import { type Index, type AxisRange, select, type Selector, selectPositions } from "./selectors.ts";
import type { AxisOptions } from "./shapes.ts";

type Combine = "set" | "add";

/** The part of x that an index names: `get(x, [i, { start: 1 }])` is NumPy's `x[i, 1:]`. */
export const get = op("get", (x: TensorLike, index: Index): Tensor => {
  const value = toTensor(x);
  const selection = select(value, index);
  if (selection.kind === "positions") {
    return p.gather(p.reshape(value, selection.merged), selection.positions, selection.axis);
  }
  const [starts, steps, sizes] = (["start", "step", "size"] as const).map((field) =>
    selection.strides.map((stride) => stride[field]),
  );
  return p.reshape(p.slice(value, starts, steps, sizes), selection.shape);
});

/** `get`, with the parts of the index as arguments: `x.at(-1)`, `x.at(i, j)`. */
export const at = op("at", (x: TensorLike, ...index: Selector[]) => get(x, index), Infinity);

/** New elements in the dtype of the tensor that they go into. Nothing is truncated or wrapped in silence. */
function toUpdates(updates: TensorLike, x: Tensor): Tensor {
  if (isTensor(updates) && !isNumber(updates) && !isFloat(x.dtype)) {
    const fits = [x.dtype, "bool", x.dtype === "bool" ? "bool" : "uint8"].includes(updates.dtype);
    if (!fits) {
      throw opError(
        DTypeError,
        `${describe(updates)} cannot go into a tensor of ${x.dtype}.`,
        "Cast one of them first.",
      );
    }
  }
  return toTensor(updates, x.dtype);
}

export function scatterInto(
  x: Tensor,
  positions: Tensor,
  updates: TensorLike,
  how: { readonly axis: number; readonly batchDims: number; readonly combine: Combine },
): Tensor {
  const { axis, batchDims } = how;
  const shape = [...x.shape.slice(0, axis), ...positions.shape.slice(batchDims), ...x.shape.slice(axis + 1)];
  const values = p.broadcast(toUpdates(updates, x), shape, axis === 0 ? positions : x);
  return apply({ op: "scatter", ...how }, [x, positions, values]);
}

function update(x: TensorLike, index: Index, updates: TensorLike, combine: Combine): Tensor {
  const value = toTensor(x);
  const { merged, axis, positions } = selectPositions(value, index);
  const updated = scatterInto(p.reshape(value, merged), positions, updates, { axis, batchDims: 0, combine });
  return p.reshape(updated, value.shape);
}

/** x with the part that an index names replaced by a value, which broadcasts. Of repeated positions, the last wins. */
export const set = op("set", (x: TensorLike, index: Index, value: TensorLike) =>
  update(x, index, value, "set"),
);

/** x with a value added to the part that an index names. Repeated positions add up. */
export const addAt = op("addAt", (x: TensorLike, index: Index, value: TensorLike) =>
  update(x, index, value, "add"),
);

function onAxis(x: Tensor, axis: number | undefined, selector: AxisRange): Selector[] {
  return [...Array<null>(readAxis(axis ?? 0, x.shape)).fill(null), selector];
}

/** The options of `slice`. */
export interface SliceOptions extends AxisOptions {
  /** 1 unless given. */
  readonly step?: number;
}

/** The elements from `start` up to but not including `stop`, along the first axis unless another is given. */
export const slice = op(
  "slice",
  (x: TensorLike, start?: number | null, stop?: number | null, options?: SliceOptions): Tensor => {
    const { axis, step } = readOptions(options, ["axis", "step"]);
    const value = toTensor(x);
    return get(value, onAxis(value, axis, { start: start ?? undefined, stop: stop ?? undefined, step }));
  },
);

/** A fixed number of elements along an axis, the first unless given, from a position that may be traced. */
export const dynamicSlice = op(
  "dynamicSlice",
  (x: TensorLike, start: number, size: number, options?: AxisOptions): Tensor => {
    const value = toTensor(x);
    return get(value, onAxis(value, readOptions(options, ["axis"]).axis, { start, size }));
  },
);

/** x with `part` written along an axis, the first unless given, from a position that may be traced. */
export const dynamicUpdateSlice = op(
  "dynamicUpdateSlice",
  (x: TensorLike, part: TensorLike, start: number, options?: AxisOptions): Tensor => {
    const value = toTensor(x);
    const axis = readAxis(readOptions(options, ["axis"]).axis ?? 0, value.shape);
    const updates = toUpdates(part, value);
    if (!shapesAgree(value.shape, updates.shape, axis) || updates.shape[axis] === DYNAMIC) {
      throw mismatch(
        value.shape,
        updates.shape,
        `differ beside axis ${axis}`,
        "Give the part a fixed size on that axis, and the tensor's sizes on all others.",
      );
    }
    return set(value, onAxis(value, axis, { start, size: updates.shape[axis] }), updates);
  },
);

/** The slices at some positions along an axis, the first unless given. The indices' shape replaces that axis. */
export const take = op("take", (x: TensorLike, indices: TensorLike, options?: AxisOptions): Tensor => {
  const value = toTensor(x);
  const axis = readAxis(readOptions(options, ["axis"]).axis ?? 0, value.shape);
  return p.gather(value, toPositions(indices, p.extent(value, axis)), axis);
});

/** The options of `scatter` and `putAlongAxis`. */
export interface ScatterOptions extends AxisOptions {
  /** Whether the updates replace the elements ("set", unless given) or are added to them. */
  readonly combine?: Combine;
}

export function readScatterOptions(options: ScatterOptions | undefined): { axis?: number; combine: Combine } {
  const { axis, combine = "set" } = readOptions(options, ["axis", "combine"]);
  return { axis, combine: readChoice("combine", combine, ["set", "add"]) };
}

/** The mirror of `take`: x with the slices at some positions replaced, or added to. */
export const scatter = op(
  "scatter",
  (x: TensorLike, indices: TensorLike, updates: TensorLike, options?: ScatterOptions): Tensor => {
    const { axis: given = 0, combine } = readScatterOptions(options);
    const value = toTensor(x);
    const axis = readAxis(given, value.shape);
    const positions = toPositions(indices, p.extent(value, axis));
    return scatterInto(value, positions, updates, { axis, batchDims: 0, combine });
  },
);
