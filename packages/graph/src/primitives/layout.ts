// Primitives that move elements and compute nothing. Each is linear, so its tangent is itself on the tangents.
import {
  DYNAMIC,
  formatShape,
  GraphError,
  isDynamic,
  type LayoutOperation,
  type Shape,
  ShapeError,
  sizeOf,
  type Value,
} from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import {
  checkAxis,
  checkCount,
  checkSameDType,
  checkScalar,
  checkShape,
  INT_SCALAR,
  mayAgree,
  mismatch,
} from "./checks.ts";
import { linear } from "./families.ts";
import { align, type Applied, type OperationOf, type Placement, spread, type Table } from "./rules.ts";

/** Checks that every element of `part`, placed as a slice or pad places it, lies inside `whole`. */
function checkPlacement({ op, start, step }: OperationOf<"slice" | "pad">, part: Shape, whole: Shape): void {
  const fits = (size: number, axis: number): boolean => {
    const first = start[axis];
    if (!Number.isInteger(first) || !Number.isInteger(step[axis]) || step[axis] === 0) return false;
    if (size === DYNAMIC || whole[axis] === DYNAMIC)
      return size === whole[axis] && first === 0 && step[axis] === 1;
    const last = first + (size - 1) * step[axis];
    return size === 0 || (Math.min(first, last) >= 0 && Math.max(first, last) < whole[axis]);
  };
  const rank = whole.length;
  if (part.length === rank && start.length === rank && step.length === rank && part.every(fits)) return;
  throw new ShapeError(
    `${op}: ${formatShape(part)} from [${start.join(", ")}] in steps of [${step.join(", ")}] does not lie inside ${formatShape(whole)}.`,
  );
}

function hasSameCount(a: Shape, b: Shape): boolean {
  if (isDynamic(a) && isDynamic(b)) return true;
  if (!isDynamic(a) && !isDynamic(b)) return sizeOf(a) === sizeOf(b);
  const [count, row] = isDynamic(a) ? [sizeOf(b), sizeOf(a.slice(1))] : [sizeOf(a), sizeOf(b.slice(1))];
  return count === 0 || count % row === 0;
}

function batchedPlacement(
  { start, step, shape }: OperationOf<"slice" | "pad">,
  size: number,
): Placement & { shape: Shape } {
  return { start: [0, ...start], step: [1, ...step], shape: [size, ...shape] };
}

/** Which elements of a pad's result come from x. */
function insideOf(e: Emitter, { start, step, shape, inputs }: Applied<OperationOf<"pad">>): Value {
  const inside = e.broadcastLike(e.scalar(true, "bool"), inputs[0]);
  return e.emit({ op: "pad", start, step, shape }, [inside, e.scalar(false, "bool")]);
}

/** The first rows of x, as many as `model` has. */
function resizeLike(e: Emitter, x: Value, model: Value): Value {
  return e.reshape(e.emit({ op: "resize" }, [x, e.length(model)]), model.type.shape);
}

/** The stretch of a concat's cotangent that belongs to one of its inputs. */
function partOf(
  e: Emitter,
  { axis, inputs }: Applied<OperationOf<"concat">>,
  whole: Value,
  position: number,
): Value {
  const part = inputs[position];
  const before = inputs.slice(0, position);
  if (whole.type.shape[axis] !== DYNAMIC) {
    const start = before.reduce((sum, { type }) => sum + type.shape[axis], 0);
    return e.reshape(e.narrow(whole, axis, start, part.type.shape[axis]), part.type.shape);
  }
  // Shrinking a list in place undoes a push at no cost.
  if (position === 0 && isDynamic(part.type.shape)) return resizeLike(e, whole, part);
  return e.gather(whole, e.total([e.positions(part, 0), ...before.map((earlier) => e.length(earlier))]));
}

export const LAYOUT: Table<LayoutOperation["op"]> = {
  broadcast: {
    type({ op, shape }, inputs) {
      checkCount(op, inputs, isDynamic(shape) ? 2 : 1);
      if (isDynamic(shape)) checkScalar(op, "the length", inputs[1], "int32");
      const [x] = inputs;
      const offset = checkShape(op, shape).length - x.shape.length;
      const stretches = x.shape.every((size, axis) => size === 1 || mayAgree(size, shape[offset + axis]));
      if (offset < 0 || !stretches || (offset > 0 && isDynamic(x.shape))) {
        throw new ShapeError(
          `${op}: the shape ${formatShape(x.shape)} does not stretch to ${formatShape(shape)}.`,
          {
            fix: "Counting from the last axis, each size must be the one asked for, or 1.",
          },
        );
      }
      return { dtype: x.dtype, shape };
    },
    derivative: linear((e, { inputs }, g) => e.sumTo(g, inputs[0].type.shape)),
    batch: (e, { shape }, [x], size) => e.broadcast(align(e, x, shape.length), [size, ...shape]),
  },
  reshape: {
    type({ op, shape }, inputs) {
      checkCount(op, inputs, 1);
      const [x] = inputs;
      if (!hasSameCount(x.shape, checkShape(op, shape))) {
        throw mismatch(op, x.shape, shape, "hold different numbers of elements");
      }
      return { dtype: x.dtype, shape };
    },
    derivative: linear((e, { inputs: [x] }, g) =>
      isDynamic(x.type.shape) && x.type.shape.includes(0) ? e.zerosLike(x) : e.reshape(g, x.type.shape),
    ),
    batch: (e, { shape }, [x], size) => e.reshape(x.value, [size, ...shape]),
  },
  transpose: {
    type({ op, perm }, inputs) {
      checkCount(op, inputs, 1);
      const [{ dtype, shape }] = inputs;
      if (perm.length !== shape.length || !shape.every((_, axis) => perm.includes(axis))) {
        throw new ShapeError(
          `${op}: [${perm.join(", ")}] is no order of the axes of ${formatShape(shape)}.`,
          {
            fix: "Name each axis once.",
          },
        );
      }
      return {
        dtype,
        shape: checkShape(
          op,
          perm.map((axis) => shape[axis]),
        ),
      };
    },
    derivative: linear((e, { perm }, g) =>
      e.transpose(
        g,
        perm.map((_, axis) => perm.indexOf(axis)),
      ),
    ),
    batch: (e, { perm }, [x]) => e.transpose(x.value, [0, ...perm.map((axis) => axis + 1)]),
  },
  slice: {
    type(operation, inputs) {
      checkCount("slice", inputs, 1);
      checkPlacement(operation, checkShape("slice", operation.shape), inputs[0].shape);
      return { dtype: inputs[0].dtype, shape: operation.shape };
    },
    derivative: linear((_e, { start, step }, g) => ({ part: g, placement: { start, step } })),
    batch: (e, node, [x], size) => e.emit({ op: "slice", ...batchedPlacement(node, size) }, [x.value]),
  },
  pad: {
    type(operation, inputs) {
      checkCount("pad", inputs, 2);
      checkScalar("pad", "the fill", inputs[1], inputs[0].dtype);
      checkPlacement(operation, inputs[0].shape, checkShape("pad", operation.shape));
      return { dtype: inputs[0].dtype, shape: operation.shape };
    },
    derivative: linear((e, node, g, position) => {
      const { start, step, inputs } = node;
      if (position === 1) return e.sumTo(e.select(insideOf(e, node), 0, g), []);
      return e.emit({ op: "slice", start, step, shape: inputs[0].type.shape }, [g]);
    }),
    batch(e, node, [x, fill], size) {
      const sharedFill = fill.batched ? e.scalar(0, fill.value.type.dtype) : fill.value;
      const padded = e.emit({ op: "pad", ...batchedPlacement(node, size) }, [spread(e, x, size), sharedFill]);
      return fill.batched ? e.select(insideOf(e, node), padded, align(e, fill, node.shape.length)) : padded;
    },
  },
  concat: {
    type({ op, axis }, inputs) {
      if (inputs.length === 0) throw new GraphError(`${op} takes at least one input.`);
      const [first] = inputs;
      checkAxis(op, axis, first.shape);
      // The static length that the parts must all turn out to have, when they are joined side by side.
      const model = inputs.find((part) => !isDynamic(part.shape)) ?? first;
      const shape = first.shape.slice();
      shape[axis] = 0;
      for (const part of inputs) {
        checkSameDType(op, first, part);
        const fits = part.shape.every((size, at) => at === axis || mayAgree(size, model.shape[at]));
        if (!fits || part.shape.length !== model.shape.length) {
          throw mismatch(
            op,
            model.shape,
            part.shape,
            `cannot be joined along axis ${axis}`,
            "The sizes of all other axes must be equal.",
          );
        }
        shape[axis] += part.shape[axis];
      }
      if (inputs.some((part) => isDynamic(part.shape))) shape[0] = DYNAMIC;
      return { dtype: first.dtype, shape };
    },
    derivative: linear(partOf),
    batch: (e, { axis }, parts, size) =>
      e.emit(
        { op: "concat", axis: axis + 1 },
        parts.map((part) => spread(e, part, size)),
      ),
  },
  resize: {
    type({ op }, inputs) {
      checkCount(op, inputs, 2);
      checkAxis(op, 0, inputs[0].shape);
      checkScalar(op, "the length", inputs[1], "int32");
      return { dtype: inputs[0].dtype, shape: inputs[0].shape.with(0, DYNAMIC) };
    },
    derivative: linear((e, { inputs }, g) => resizeLike(e, g, inputs[0])),
  },
  length: {
    type({ op }, inputs) {
      checkCount(op, inputs, 1);
      checkAxis(op, 0, inputs[0].shape);
      return INT_SCALAR;
    },
    batch: (e, { inputs }, _operands, size) => e.broadcast(e.length(inputs[0]), [size]),
  },
};
