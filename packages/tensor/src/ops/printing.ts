// How tensors look in `console.log` and strings. A scalar looks like the number that it stands for.
import { type DType, formatType, type HostArray, isFloat, sizeOf, stridesOf } from "@weft/core";
import { readNow } from "../runtime/device.ts";
import { isTracing, TensorObject } from "../runtime/index.ts";

/** A tensor with more elements than this shows only the ends of its axes. */
const MAX_SHOWN = 1000;
const EDGE = 3;
const LINE_WIDTH = 100;
const SIGNIFICANT_DIGITS = 6;

/** The shortest text that reads back as the same element. */
function formatScalar(value: number, dtype: DType): string {
  if (dtype === "bool") return String(value !== 0);
  if (dtype !== "float32" || !Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  for (let digits = 1; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
}

function formatElement(value: number, dtype: DType): string {
  if (!isFloat(dtype) || !Number.isFinite(value)) return formatScalar(value, dtype);
  if (Object.is(value, -0)) return "-0";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e10) return String(value);
  const short = Number(value.toPrecision(SIGNIFICANT_DIGITS));
  return size >= 1e6 || size < 1e-4 ? short.toExponential() : String(short);
}

/** The positions to show on each axis, with `undefined` for a gap. */
function shownPositions({ shape }: HostArray): (number | undefined)[][] {
  const isLarge = sizeOf(shape) > MAX_SHOWN;
  let room = MAX_SHOWN;
  // The last axes come first to the room, so that a tensor of many axes still prints briefly.
  const reversed = shape.toReversed().map((size) => {
    const edge = room >= 2 * EDGE ? EDGE : 1;
    const tail = room >= 2 ? edge : 0;
    if (!isLarge || size <= edge + tail) {
      room /= size;
      return [...Array(size).keys()];
    }
    room /= edge + tail;
    return [...Array(edge).keys(), undefined, ...Array.from({ length: tail }, (_, at) => size - tail + at)];
  });
  return reversed.reverse();
}

type Cells = string | Cells[];

/** The type, then the elements in aligned columns. */
function formatArray(array: HostArray): string {
  const { dtype, shape, data } = array;
  if (shape.length === 0) return formatScalar(data[0], dtype);
  if (data.length === 0) return `${formatType(array)} []`;
  const [positions, strides] = [shownPositions(array), stridesOf(shape)];
  let width = 0;
  const collect = (axis: number, offset: number): Cells => {
    if (axis < shape.length) {
      return positions[axis].map((at) =>
        at === undefined ? "..." : collect(axis + 1, offset + at * strides[axis]),
      );
    }
    const text = formatElement(data[offset], dtype);
    width = Math.max(width, text.length);
    return text;
  };
  const cells = collect(0, 0) as Cells[];
  const oneLine = `${formatType(array)} [${cells.join(", ")}]`;
  if (shape.length === 1 && oneLine.length <= LINE_WIDTH) return oneLine;
  return `${formatType(array)}\n${layOut(cells, 1, shape.length, width)}`;
}

function layOut(cells: Cells, depth: number, rank: number, width: number): string {
  if (typeof cells === "string") return cells;
  const indent = " ".repeat(depth);
  if (depth < rank) {
    const gap = depth === rank - 1 ? ",\n" : ",\n\n";
    return `[${cells.map((row) => layOut(row, depth + 1, rank, width)).join(gap + indent)}]`;
  }
  const perLine = Math.max(1, Math.floor((LINE_WIDTH - 2 * depth) / (width + 2)));
  const texts = (cells as string[]).map((text, at) => {
    const separator = at === 0 ? "" : at % perLine === 0 ? `,\n${indent}` : ", ";
    return separator + (text === "..." ? text : text.padStart(width));
  });
  return `[${texts.join("")}]`;
}

/** Why the elements cannot be shown, if they cannot. */
function unavailable(tensor: TensorObject): string | undefined {
  const { block, host, backend } = tensor.current ?? tensor;
  if ((block && !host) || (tensor.current && isTracing())) return "traced";
  if (backend)
    return backend.capabilities.synchronous ? undefined : `on ${backend.name}: await data() to read it`;
  return host ? undefined : "disposed";
}

function inspect(this: TensorObject): string {
  const reason = unavailable(this);
  return reason ? `${formatType(this)} (${reason})` : formatArray(readNow(this));
}

function toString(this: TensorObject, radix?: number): string {
  // A string made in a trace would keep the placeholder for good, so reading is left to refuse.
  if (this.shape.length > 0 && unavailable(this) !== "traced") return inspect.call(this);
  const array = readNow(this);
  return radix === undefined || array.dtype === "bool" ? formatArray(array) : array.data[0].toString(radix);
}

Object.defineProperties(TensorObject.prototype, {
  toString: { value: toString, configurable: true, writable: true },
  [Symbol.for("nodejs.util.inspect.custom")]: { value: inspect, configurable: true, writable: true },
});
