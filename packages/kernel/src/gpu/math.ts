// A GPU has no float64, which the shared sin, cos and pow lean on. Those three are left to the emitter's library.
import { binary, splat, unary } from "../loops/expressions.ts";
import { expandMath } from "../math/index.ts";
import { simplePower } from "../math/logarithms.ts";

export const expandNarrowMath: typeof expandMath = (code, op, operands) => {
  const [x, y] = operands;
  if (op === "sin" || op === "cos") return unary(op, x);
  if (op !== "pow" || x.type.element !== "float32") return expandMath(code, op, operands);
  const base = code.let("base", splat(x, Math.max(x.type.lanes, y.type.lanes)));
  return (y.kind === "literal" ? simplePower(code, base, y.value) : undefined) ?? binary("pow", base, y);
};
