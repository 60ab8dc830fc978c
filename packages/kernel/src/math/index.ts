// Elementwise ops as an emitter can take them. Transcendentals are written out here, once for every backend.
import { type BinaryOp, type CompareOp, type UnaryOp } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { binary, splat, unary } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { callLibrary } from "./library.ts";

const TRANSCENDENTALS = new Set([
  "exp",
  "expm1",
  "log",
  "log1p",
  "sin",
  "cos",
  "tanh",
  "erf",
  "pow",
  "atan2",
]);

/** An op on operands of one dtype. A scalar beside a vector is spread. It may add statements to `code`. */
export function expandMath(
  code: Code,
  op: UnaryOp | BinaryOp | CompareOp,
  operands: readonly Expression[],
): Expression {
  const { element } = operands[0].type;
  if (!TRANSCENDENTALS.has(op) || (element !== "float32" && element !== "float64")) {
    return operands.length === 1
      ? unary(op as UnaryOp, operands[0])
      : binary(op as BinaryOp | CompareOp, operands[0], operands[1]);
  }
  const lanes = Math.max(...operands.map(({ type }) => type.lanes));
  const named = operands.map((operand) => code.let("x", splat(operand, lanes)));
  return callLibrary(code, op as UnaryOp | BinaryOp, named);
}
