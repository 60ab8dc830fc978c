// Casts that saturate, and bit casts, which this opset lacks and which are therefore done by arithmetic in float64.
import { type DType, isFloat, rangeOf } from "@weft/core";
import type { GraphWriter, Term } from "../model/writer.ts";
import { hasSignBit } from "./floats.ts";

export function cast(w: GraphWriter, x: Term, dtype: DType): Term {
  if (isFloat(dtype) || (x.dtype !== "float32" && x.dtype !== "float64")) return w.cast(x, dtype);
  if (dtype === "bool") return w.op("Greater", [w.op("Abs", [x]), 0]);
  // float32 cannot hold the greatest int32.
  const exact = w.cast(x, "float64");
  const [least, greatest] = rangeOf(dtype);
  const number = w.where(w.op("IsNaN", [exact]), 0, exact);
  return w.cast(w.cast(w.op("Min", [w.op("Max", [number, least]), greatest]), "int64"), dtype);
}

export function bitcast(w: GraphWriter, x: Term, dtype: DType): Term {
  if ((x.dtype === "float32") === (dtype === "float32")) return w.cast(x, dtype);
  return dtype === "float32"
    ? floatOfBits(w, w.cast(w.cast(x, "uint32"), "int64"))
    : w.cast(bitsOfFloat(w, x), dtype);
}

const IMPLICIT_BIT = 2 ** 23;
const INFINITY_BITS = 0x7f800000;
const NAN_BITS = 0x7fc00000;

/** What the last bit of a float32 is worth, for each value of its exponent field. */
function unitOf(w: GraphWriter, exponent: Term): Term {
  const units = Array.from({ length: 256 }, (_, field) => 2 ** (Math.max(field, 1) - 150));
  return w.op("Gather", [w.vector("float64", units), exponent]);
}

function floatOfBits(w: GraphWriter, bits: Term): Term {
  const unsigned = w.op("BitwiseAnd", [bits, 2 ** 31 - 1]);
  const exponent = w.op("Div", [unsigned, IMPLICIT_BIT]);
  const fraction = w.op("BitwiseAnd", [bits, IMPLICIT_BIT - 1]);
  const digits = w.op("Add", [fraction, w.where(w.op("Equal", [exponent, 0]), 0, IMPLICIT_BIT)]);
  // The greatest exponent gives 2¹²⁸ or more, which the last cast makes infinite.
  const size = w.op("Mul", [w.cast(digits, "float64"), unitOf(w, exponent)]);
  const number = w.where(w.op("Greater", [unsigned, INFINITY_BITS]), NaN, size);
  return w.cast(w.op("Mul", [number, w.where(w.op("Equal", [bits, unsigned]), 1, -1, "float64")]), "float32");
}

function bitsOfFloat(w: GraphWriter, x: Term): Term {
  const exact = w.cast(x, "float64");
  const magnitude = w.op("Abs", [exact]);
  const size = w.where(w.op("Less", [magnitude, Infinity]), magnitude, 2 ** 128);
  // The nudge is more than the logarithm's error, and less than the gap between two float32s.
  const binade = w.op("Floor", [w.op("Add", [w.op("Div", [w.op("Log", [size]), Math.LN2]), 127 + 2 ** -32])]);
  const exponent = w.cast(w.op("Max", [binade, 1]), "int64");
  const digits = w.cast(w.op("Div", [size, unitOf(w, exponent)]), "int64");
  // A normal number's implicit bit carries into its exponent field.
  const unsigned = w.op("Add", [w.op("Mul", [w.op("Sub", [exponent, 1]), IMPLICIT_BIT]), digits]);
  const bits = w.op("Add", [unsigned, w.where(hasSignBit(w, exact), 2 ** 31, 0)]);
  return w.where(w.op("IsNaN", [exact]), NAN_BITS, bits);
}
