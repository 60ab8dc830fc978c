// Elementwise ops as an emitter can take them. Transcendentals are written out here, once for every backend.
// In float32 each is within 4 ulp of the truth, and gives the same bits in a scalar as in a vector.
import type { BinaryOp, CompareOp, UnaryOp } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { binary, splat, unary } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import type { Expansion } from "./bits.ts";
import { erf, exp, expm1, tanh } from "./exponentials.ts";
import { callLibrary } from "./library.ts";
import { log, log1p, pow } from "./logarithms.ts";
import { atan2, cos, sin } from "./trigonometry.ts";

type MathOp = UnaryOp | BinaryOp | CompareOp;

const EXPANSIONS: Partial<Record<MathOp, Expansion>> = {
  exp,
  expm1,
  tanh,
  erf,
  log,
  log1p,
  pow,
  sin,
  cos,
  atan2,
};

export function isTranscendental(op: string): boolean {
  return Object.hasOwn(EXPANSIONS, op);
}

/** An op on operands of one dtype. A scalar beside a vector is spread. It may add statements to `code`. */
export function expandMath(code: Code, op: MathOp, operands: readonly Expression[]): Expression {
  const { element } = operands[0].type;
  const expansion = EXPANSIONS[op];
  if (!expansion || (element !== "float32" && element !== "float64")) {
    return operands.length === 1
      ? unary(op as UnaryOp, operands[0])
      : binary(op as BinaryOp | CompareOp, operands[0], operands[1]);
  }
  const lanes = Math.max(...operands.map(({ type }) => type.lanes));
  const named = operands.map((operand) => code.let("x", splat(operand, lanes)));
  if (element === "float32") return expansion(code, named[0], named[1]);
  // One rounding, as in the library.
  const isSquare = op === "pow" && named[1].kind === "literal" && named[1].value === 2;
  return isSquare ? binary("mul", named[0], named[0]) : callLibrary(code, op as UnaryOp | BinaryOp, named);
}
