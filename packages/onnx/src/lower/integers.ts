// Integer arithmetic that wraps, and that never divides by zero or shifts too far.
import type { BinaryOp } from "@weft/core";
import type { GraphWriter, Term } from "../model/writer.ts";

/** In a dtype that runtimes have arithmetic for. A cast back wraps. */
export function widened(w: GraphWriter, x: Term): Term {
  if (x.dtype === "uint32") return w.cast(x, "int64");
  return x.dtype === "uint8" || x.dtype === "bool" ? w.cast(x, "int32") : x;
}

export function integerBinary(w: GraphWriter, op: Exclude<BinaryOp, "atan2">, a: Term, b: Term): Term {
  const wide = (operator: string): Term => w.cast(w.op(operator, [widened(w, a), widened(w, b)]), a.dtype);
  switch (op) {
    case "add":
      return wide("Add");
    case "sub":
      return wide("Sub");
    case "mul":
      return wide("Mul");
    case "min":
      return a.dtype === "uint32" ? w.op("Min", [a, b]) : wide("Min");
    case "max":
      return a.dtype === "uint32" ? w.op("Max", [a, b]) : wide("Max");
    case "and":
      return w.op("BitwiseAnd", [a, b]);
    case "or":
      return w.op("BitwiseOr", [a, b]);
    case "xor":
      return w.op("BitwiseXor", [a, b]);
    case "div":
    case "rem":
      return w.cast(divide(w, op, w.cast(a, "int64"), w.cast(b, "int64")), a.dtype);
    case "shl":
    case "shr":
      return shift(w, op, a, b);
    case "pow":
      return w.cast(power(w, w.cast(a, "int64"), w.cast(b, "int64")), a.dtype);
  }
}

/** In int64, where the least int32 over -1 does not trap. */
function divide(w: GraphWriter, op: "div" | "rem", a: Term, b: Term): Term {
  const isZero = w.op("Equal", [b, 0]);
  const divisor = w.where(isZero, 1, b);
  const quotient = w.op("Div", [a, divisor]);
  return op === "div" ? w.where(isZero, 0, quotient) : w.op("Sub", [a, w.op("Mul", [quotient, divisor])]);
}

/** ONNX shifts only unsigned integers. */
function shift(w: GraphWriter, op: "shl" | "shr", a: Term, b: Term): Term {
  const count = w.op("BitwiseAnd", [w.cast(b, "uint32"), 31]);
  const shifted = (x: Term): Term =>
    w.cast(
      w.op("BitShift", [w.cast(x, "uint32"), count], { direction: op === "shl" ? "LEFT" : "RIGHT" }),
      a.dtype,
    );
  if (op === "shl" || a.dtype !== "int32") return shifted(a);
  // A negative number is inverted before and after, which brings in ones.
  const sign = w.op("Neg", [w.cast(w.op("Less", [a, 0]), "int32")]);
  return w.op("BitwiseXor", [shifted(w.op("BitwiseXor", [a, sign])), sign]);
}

/** By squaring, since runtimes take integer powers through floats, and those do not wrap. */
function power(w: GraphWriter, base: Term, exponent: Term): Term {
  const both = w.op("Shape", [w.op("Add", [base, exponent])]);
  const flat = (x: Term): Term => w.op("Reshape", [w.op("Expand", [x, both]), [-1]]);
  const times = (x: Term, y: Term): Term => w.op("BitwiseAnd", [w.op("Mul", [x, y]), 2 ** 32 - 1]);
  const initial = [w.scalar("int64", 1), base, w.op("Abs", [exponent])].map(flat);
  const [powers] = w.repeat(w.scalar("int64", 32), initial, ([result, square, rest]) => [
    w.where(w.op("Equal", [w.op("BitwiseAnd", [rest, 1]), 1]), times(result, square), result),
    times(square, square),
    w.op("Div", [rest, 2]),
  ]);
  const isFraction = w.op("And", [
    w.op("Less", [exponent, 0]),
    w.op("Not", [w.op("Equal", [w.op("Abs", [base]), 1])]),
  ]);
  return w.where(isFraction, 0, w.op("Reshape", [powers, both], { allowzero: 1 }));
}
