// Transcendentals through the platform's float64 maths library, one lane at a time.
import type { BinaryOp, UnaryOp } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { binary, cast, lane, select, unary, vector } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";

/** The op on operands that are variables or literals, of either float dtype. */
export function callLibrary(code: Code, op: UnaryOp | BinaryOp, operands: readonly Expression[]): Expression {
  const { element, lanes } = operands[0].type;
  const results = Array.from({ length: lanes }, (_, position) => {
    const [x, y] = operands.map((operand) => code.let("x", cast(lane(operand, position), "float64")));
    if (op === "pow") return cast(power(x, y), element);
    return cast(operands.length === 1 ? unary(op as UnaryOp, x) : binary(op as BinaryOp, x, y), element);
  });
  return vector(results);
}

/** C makes 1 of `1 ** NaN` and of `(±1) ** ±Infinity`, where JavaScript makes NaN. */
function power(base: Expression, exponent: Expression): Expression {
  const isFinite = binary("lt", unary("abs", exponent), Infinity);
  const isUndefined = binary("and", binary("eq", unary("abs", base), 1), unary("not", isFinite));
  return select(isUndefined, NaN, binary("pow", base, exponent));
}
