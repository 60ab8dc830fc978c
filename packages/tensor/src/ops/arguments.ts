// Checks the arguments that are not tensors: options, axes and sizes. Under `jit` they may be traced numbers,
// which are specialised on here.
import {
  ArgumentError,
  checkChoice,
  checkFlag,
  checkInteger,
  checkOptions,
  describe,
  type DType,
  DTYPES,
  DYNAMIC,
  formatShape,
  MAX_ELEMENTS,
  OutOfMemoryError,
  type Shape,
  ShapeError,
  sizeOf,
  wrongValue,
} from "@weft/core/internal";
import { DATA } from "../runtime/block.ts";
import { isTensor, isTracing, isVariable, plain, type Tensor } from "../runtime/index.ts";
import { unwrap } from "../runtime/tensor.ts";
import { opError, opName } from "./op.ts";

/** Refuses options that are no object, or that have a name that is not `known`. */
export function readOptions<Options extends object>(
  options: Options | undefined,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  return checkOptions(opName(), options, known);
}

export function readInteger(role: string, given: unknown, least = -Infinity): number {
  return checkInteger(opName(), role, plain(given), least);
}

export function readNumber(role: string, given: unknown): number {
  const value: unknown = plain(given);
  if (typeof value === "number" && !Number.isNaN(value)) return value;
  throw wrongValue(opName(), role, value, "a number");
}

export function readFlag(role: string, given: unknown, fallback = false): boolean {
  return checkFlag(opName(), role, plain(given ?? fallback));
}

export function readChoice<Choice extends string>(
  role: string,
  given: unknown,
  choices: readonly Choice[],
): Choice {
  return checkChoice(opName(), role, given, choices);
}

export function readDType(given: unknown): DType {
  return readChoice("the dtype", given, DTYPES);
}

export function readList<Item>(role: string, given: readonly Item[]): readonly Item[] {
  if (Array.isArray(given)) return given as readonly Item[];
  throw opError(ArgumentError, `${role} must be an array, not ${describe(given)}.`, "Put it in brackets.");
}

/** An axis of `shape`, counted from the end if negative. An op that adds axes says how many. */
export function readAxis(given: unknown, shape: Shape, added = 0): number {
  const axis = readInteger("the axis", given);
  const rank = shape.length + added;
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw opError(
    ShapeError,
    `axis ${axis} is out of range for the shape ${formatShape(shape)}.`,
    rank === 0 ? "A scalar has no axes." : `Give an axis from ${-rank} to ${rank - 1}.`,
  );
}

/** One axis or several. A negative one counts from the end. */
export type Axes = number | readonly number[];

/** One axis, several or (if left out) all, in ascending order. */
export function readAxes(given: Axes | undefined, shape: Shape, added = 0): number[] {
  if (given === undefined) return [...shape.keys()];
  if (!Array.isArray(given)) return [readAxis(given, shape, added)];
  const axes = given.map((axis) => readAxis(axis, shape, added)).sort((a, b) => a - b);
  if (new Set(axes).size === axes.length) return axes;
  throw opError(ArgumentError, `the axes [${axes.join(", ")}] repeat.`, "Name each axis once.");
}

/** The sizes of a new tensor. */
export function readShape(given: Shape): Shape {
  const shape = readList("the shape", given).map((size) => {
    if (size !== DYNAMIC) return readInteger("a size", size, 0);
    throw opError(
      ShapeError,
      "a size cannot be -1.",
      "For the shape of a tensor whose length is known only at run time, use zerosLike, onesLike or fullLike.",
    );
  });
  if (sizeOf(shape) <= MAX_ELEMENTS) return shape;
  throw opError(
    OutOfMemoryError,
    `${formatShape(shape)} has ${sizeOf(shape)} elements, and a tensor holds at most ${MAX_ELEMENTS}.`,
    "Work on it in smaller pieces.",
  );
}

/** Whether a value is a tensor that no retrace could turn into a plain number. */
export function isRunTime(value: unknown): value is Tensor {
  if (!isTensor(value) || !isTracing()) return false;
  const { block, host, sources } = unwrap(value);
  return isVariable(value) || (block !== undefined && host === undefined && (sources & DATA) !== 0n);
}

/** The size of an axis that an op cannot work on without knowing it. */
export function fixedSize(x: Tensor, axis: number): number {
  if (x.shape[axis] !== DYNAMIC) return x.shape[axis];
  throw opError(
    ShapeError,
    `the first size of ${formatShape(x.shape)} is known only at run time, and must be fixed here.`,
    "Work along another axis, or reshape it to a fixed size first.",
  );
}

export function checkRank(role: string, x: Tensor, least: number, most = Infinity, layout = ""): void {
  if (x.shape.length >= least && x.shape.length <= most) return;
  const count = least === most ? least : most === Infinity ? `${least} or more` : `${least} to ${most}`;
  throw opError(
    ShapeError,
    `${role} must have ${count} ${most === 1 ? "axis" : "axes"}, but has the shape ${formatShape(x.shape)}.`,
    layout ? `Reshape it to ${layout}.` : "Reshape it first.",
  );
}
