// Elementwise primitives. Where ONNX's operator means something else at a corner, or leaves it open, the corner is
// spelled out. Common runtimes have few kernels for unsigned types, so those are computed in int64.
import type { BinaryOp, CompareOp, ElementwiseOperation, UnaryOp } from "@weft/core";
import type { GraphWriter, Term } from "../model/writer.ts";
import { bitcast, cast } from "./casts.ts";
import { atan2, erf, expm1, log1p, power } from "./floats.ts";
import { integerBinary, widened } from "./integers.ts";

const OPERATORS = {
  ...{ neg: "Neg", abs: "Abs", floor: "Floor", sqrt: "Sqrt", exp: "Exp", log: "Log" },
  ...{ sin: "Sin", cos: "Cos", tanh: "Tanh" },
  ...{ add: "Add", sub: "Sub", mul: "Mul", div: "Div", min: "Min", max: "Max" },
  ...{ and: "And", or: "Or", xor: "Xor", eq: "Equal", lt: "Less", le: "LessOrEqual" },
} as const;

export const isReal = ({ dtype }: Term): boolean => dtype === "float32" || dtype === "float64";

export function elementwise(w: GraphWriter, operation: ElementwiseOperation, inputs: readonly Term[]): Term {
  const [a, b, c] = inputs;
  switch (operation.op) {
    case "cast":
      return cast(w, a, operation.dtype);
    case "bitcast":
      return bitcast(w, a, operation.dtype);
    case "select":
      if (isRectifier(w, a, b, c)) return w.op("Relu", [c]);
      return w.cast(w.where(a, widened(w, b), widened(w, c)), b.dtype);
    default:
      return inputs.length === 1
        ? unary(w, operation.op as UnaryOp, a)
        : binary(w, operation.op as BinaryOp, a, b);
  }
}

/** Whether a select is `x <= 0 ? 0 : x`. Runtimes fuse a `Relu` into the layer before it. */
function isRectifier(w: GraphWriter, test: Term, floor: Term, x: Term): boolean {
  // Equal nodes and constants are shared, so they have equal names.
  if (x.dtype !== "float32" || floor.name !== w.scalar(x.dtype, 0).name) return false;
  return test.name === w.op("LessOrEqual", [x, 0]).name;
}

function unary(w: GraphWriter, op: UnaryOp, x: Term): Term {
  switch (op) {
    case "not":
      return w.op(x.dtype === "bool" ? "Not" : "BitwiseNot", [x]);
    case "expm1":
      return expm1(w, x);
    case "log1p":
      return log1p(w, x);
    case "erf":
      return erf(w, x);
    default:
      return w.cast(w.op(OPERATORS[op], [widened(w, x)]), x.dtype);
  }
}

/** `min` and `max` take bools too, for reductions. */
export function binary(w: GraphWriter, op: BinaryOp | CompareOp, a: Term, b: Term): Term {
  if (op === "eq" || op === "lt" || op === "le") return w.op(OPERATORS[op], [widened(w, a), widened(w, b)]);
  if (a.dtype === "bool")
    return w.op(op === "xor" ? "Xor" : op === "and" || op === "min" ? "And" : "Or", [a, b]);
  if (op === "atan2") return atan2(w, a, b);
  if (!isReal(a) || op === "shl" || op === "shr") return integerBinary(w, op, a, b);
  if (op === "pow") return power(w, a, b);
  // Runtimes fold an added constant into a convolution, but not a subtracted one.
  if (op === "sub" && b.constant) return w.op("Add", [a, w.op("Neg", [b])]);
  return op === "rem" ? w.op("Mod", [a, b], { fmod: 1 }) : w.op(OPERATORS[op], [a, b]);
}
