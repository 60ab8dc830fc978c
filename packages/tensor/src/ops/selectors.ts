// Works out which elements an index such as `[i, { start: 1 }, null]` names. Plain numbers and ranges make a
// strided box. Anything else makes one tensor of positions, on the axes that it spans merged into one.
import { ArgumentError, DYNAMIC, formatShape, IndexError, type Shape, ShapeError, sizeOf } from "@weft/core";
import { broadcastShapes } from "@weft/graph/internal";
import { isTensor, type Operand, scalar, type Tensor } from "../runtime/index.ts";
import { containerOf } from "../runtime/tree.ts";
import { isRunTime, readInteger, readOptions } from "./arguments.ts";
import { check } from "./check.ts";
import { position, toPositions } from "./indices.ts";
import { opError, opName } from "./op.ts";
import * as p from "./primitives.ts";
import type { TensorLike } from "./promotion.ts";
import { mergeAxes } from "./shapes.ts";

/** Python's `start:stop:step`. With `size` in place of `stop`, the start may be traced and the shape stays fixed. */
export interface AxisRange {
  readonly start?: number;
  readonly stop?: number;
  readonly size?: number;
  readonly step?: number;
}

/** What to take on one axis: a position, a tensor of them, a range, or all (`null`). "..." is as many nulls as fit. */
export type Selector = TensorLike | AxisRange | null | "...";

/** One selector for the first axis, or an array with one for each of the first axes. */
export type Index = Selector | readonly Selector[];

interface Stride {
  readonly start: number;
  readonly step: number;
  readonly size: number;
}

/** A range keeps its axis. Positions replace it with their own shape, and broadcast with other positions. */
interface Pick {
  readonly elements: Stride | Tensor;
  readonly isRange: boolean;
}

export type Selection =
  | { readonly kind: "box"; readonly strides: readonly Stride[]; readonly shape: Shape }
  /** Positions along `axis` of the tensor, reshaped to `merged`. */
  | { readonly kind: "positions"; readonly merged: Shape; readonly axis: number; readonly positions: Tensor };

const BOUND_FIX = "Bounds are not clamped: use Math.min where a range may run past the end.";

function fixedBound(given: number, size: number): number {
  const bound = readInteger("a bound", given);
  if (Math.abs(bound) <= size) return bound < 0 ? bound + size : bound;
  throw opError(IndexError, `the bound ${bound} is out of range for an axis of size ${size}.`, BOUND_FIX);
}

function runTimeBound(given: number, length: Operand): Tensor {
  const bound = toPositions(
    isTensor(given) ? given : scalar(readInteger("a bound", given), "float64"),
    length,
  );
  check(p.and(p.le(0, bound), p.le(bound, length)), bound, {
    kind: IndexError,
    problem: ["the bound ", " is out of range for its axis."],
    fix: BOUND_FIX,
  });
  return bound;
}

function steps(start: Operand, step: number, count: Operand): Tensor {
  const offsets = step === 1 ? p.iota(count) : p.mul(p.iota(count), step);
  return start === 0 ? offsets : p.add(start, offsets);
}

function fixedStride(start: number, step: number, size: number, length: number): Stride {
  const outside =
    size > 0 ? [start, start + (size - 1) * step].find((at) => at < 0 || at >= length) : undefined;
  if (outside === undefined) return { start: size > 0 ? start : 0, step, size };
  throw opError(
    IndexError,
    `the range reaches index ${outside}, outside an axis of size ${length}.`,
    BOUND_FIX,
  );
}

function readRange(range: AxisRange, x: Tensor, axis: number): Stride | Tensor {
  const { start, stop, size, step: givenStep = 1 } = readOptions(range, ["start", "stop", "size", "step"]);
  const step = readInteger("the step", givenStep);
  if (step === 0) throw opError(ArgumentError, "the step cannot be 0.", "Give a positive or negative step.");
  if (size !== undefined && stop !== undefined) {
    throw opError(ArgumentError, "a range has both a stop and a size.", "Give one of them.");
  }
  const length = p.extent(x, axis);
  if (size !== undefined) {
    const [first, count] = [start ?? (step > 0 ? 0 : -1), readInteger("the size", size, 0)];
    if (isTensor(first) || isTensor(length)) return steps(toPositions(first, length), step, count);
    return fixedStride(fixedBound(first, length), step, count, length);
  }
  if (isTensor(length) || (axis === 0 && (isRunTime(start) || isRunTime(stop)))) {
    const last = isTensor(length) ? p.sub(length, 1) : length - 1;
    const from = start === undefined ? (step > 0 ? 0 : last) : runTimeBound(start, length);
    const to = stop === undefined ? (step > 0 ? length : -1) : runTimeBound(stop, length);
    return steps(from, step, p.max(p.div(p.add(p.sub(to, from), step - Math.sign(step)), step), 0));
  }
  const from = start === undefined ? (step > 0 ? 0 : length - 1) : fixedBound(start, length);
  const to = stop === undefined ? (step > 0 ? length : -1) : fixedBound(stop, length);
  return fixedStride(from, step, Math.max(0, Math.ceil((to - from) / step)), length);
}

function readSelector(selector: Selector, x: Tensor, axis: number): Pick {
  const size = x.shape[axis];
  if (selector === null) return { elements: { start: 0, step: 1, size }, isRange: true };
  if (containerOf(selector) === "object")
    return { elements: readRange(selector as AxisRange, x, axis), isRange: true };
  if (typeof selector === "number" && size !== DYNAMIC) {
    return { elements: { start: position(selector, size), step: 1, size: 1 }, isRange: false };
  }
  return { elements: toPositions(selector as TensorLike, p.extent(x, axis)), isRange: false };
}

/** One selector for each axis. */
function spellOut(index: Index, shape: Shape): Selector[] {
  const given = (Array.isArray(index) ? index : [index]) as Selector[];
  const named = given.filter((selector) => selector !== "...");
  if (named.length > shape.length || given.length > named.length + 1) {
    throw opError(
      ShapeError,
      `an index of ${given.length} parts does not fit the shape ${formatShape(shape)}.`,
      'Give at most one part for each axis, and one "...". To take several rows, use take.',
    );
  }
  const gap = given.includes("...") ? given.indexOf("...") : given.length;
  return named.toSpliced(gap, 0, ...Array<null>(shape.length - named.length).fill(null));
}

export function select(x: Tensor, index: Index): Selection {
  const picks = spellOut(index, x.shape).map((selector, axis) => readSelector(selector, x, axis));
  if (picks.some(({ elements }) => isTensor(elements))) return positionsOf(x, picks);
  const strides = picks.map(({ elements }) => elements as Stride);
  return {
    kind: "box",
    strides,
    shape: strides.filter((_, at) => picks[at].isRange).map(({ size }) => size),
  };
}

/** The same selection in the form that `scatter` takes. */
export function selectPositions(x: Tensor, index: Index): Selection & { readonly kind: "positions" } {
  return positionsOf(
    x,
    spellOut(index, x.shape).map((selector, axis) => readSelector(selector, x, axis)),
  );
}

function positionsOf(x: Tensor, picks: readonly Pick[]): Selection & { readonly kind: "positions" } {
  const isPartial = ({ elements, isRange }: Pick, axis: number): boolean =>
    !isRange || isTensor(elements) || elements.size !== x.shape[axis] || elements.step !== 1;
  const axis = picks.findIndex(isPartial);
  if (axis < 0) {
    // Everything is picked: as the one element of a new last axis.
    return {
      kind: "positions",
      merged: [...x.shape, 1],
      axis: x.shape.length,
      positions: scalar(0, "int32"),
    };
  }
  const spanned = picks.slice(axis, picks.findLastIndex(isPartial) + 1);
  const parts = spanned.map(({ elements, isRange }) => {
    if (isTensor(elements)) return elements;
    return isRange ? steps(elements.start, elements.step, elements.size) : scalar(elements.start, "int32");
  });
  const merged = mergeAxes(x.shape, axis, axis + parts.length);
  if (parts.length === 1) return { kind: "positions", merged, axis, positions: parts[0] };
  const terms = align(spanned, parts).map((part, at) => {
    // Once the axes are merged, a position past the end of one would land in the next row.
    const inRange = isTensor(spanned[at].elements) ? p.gather(p.iota(p.extent(x, axis + at)), part, 0) : part;
    const stride = sizeOf(x.shape.slice(axis + at + 1, axis + parts.length));
    return stride === 1 ? inRange : p.mul(inRange, stride);
  });
  return { kind: "positions", merged, axis, positions: terms.reduce((a, b) => p.add(a, b)) };
}

/** Shapes the parts so that they broadcast: each range on an axis of its own, and all other tensors together. */
function align(picks: readonly Pick[], parts: readonly Tensor[]): Tensor[] {
  const joint = [...picks.keys()].filter((at) => !picks[at].isRange && parts[at].shape.length > 0);
  if (picks.slice(joint[0], joint.at(-1) ?? 0).some(({ isRange }) => isRange)) {
    throw opError(
      ArgumentError,
      "tensors of positions are on both sides of a range.",
      "Transpose the tensor so that their axes are next to each other.",
    );
  }
  const rank = joint.reduce<Shape>(
    (shape, at) => broadcastShapes(opName(), shape, parts[at].shape),
    [],
  ).length;
  return parts.map((part, at) => {
    if (part.shape.length === 0) return part;
    const ranges = picks.slice(at + 1).filter(({ isRange }) => isRange).length;
    const after = ranges + (picks[at].isRange && at < joint[0] ? rank : 0);
    return p.reshape(part, [...part.shape, ...Array<number>(after).fill(1)]);
  });
}
