// Four float64 do not fit a register. The lowering hardly ever asks for them, so they are taken lane by lane.
import type { Expression, Type, Variable } from "@weft/kernel";
import { expressions as e } from "@weft/kernel/internal";
import { scalarOf } from "./values.ts";

export const COMBINERS = { sum: "add", prod: "mul", min: "min", max: "max" } as const;

const parts = new WeakMap<Variable, Variable[]>();

export function isWide({ element, lanes }: Type): boolean {
  return element === "float64" && lanes > 2;
}

/** The scalars that stand for a wide variable. */
export function partsOf(variable: Variable): Variable[] {
  const { type } = variable;
  const found =
    parts.get(variable) ?? Array.from({ length: type.lanes }, () => ({ ...variable, type: scalarOf(type) }));
  parts.set(variable, found);
  return found;
}

export function lanesOf(vector: Expression): Expression[] {
  return Array.from({ length: vector.type.lanes }, (_, position) => laneOf(vector, position));
}

/** An expression with a wide operand, as one without. */
export function narrowed(expression: Expression): Expression {
  if (expression.kind === "lane") return laneOf(expression.operand, expression.lane);
  if (expression.kind !== "fold") return e.vector(lanesOf(expression));
  return lanesOf(expression.operand).reduce((a, b) => e.binary(COMBINERS[expression.reducer], a, b));
}

function laneOf(vector: Expression, position: number): Expression {
  const type = scalarOf(vector.type);
  const of = (operand: Expression): Expression => laneOf(operand, position);
  switch (vector.kind) {
    case "variable":
      return isWide(vector.type) ? partsOf(vector)[position] : e.lane(vector, position);
    case "literal":
      return { ...vector, type };
    case "load":
      return { ...vector, type, index: e.add(vector.index, position) };
    case "binary":
      return { ...vector, type, left: of(vector.left), right: of(vector.right) };
    case "select":
      return e.select(of(vector.test), of(vector.whenTrue), of(vector.whenFalse));
    case "fma":
      return e.multiplyAdd(of(vector.a), of(vector.b), of(vector.c));
    case "splat":
      return vector.operand;
    case "vector":
      return vector.elements[position];
    default:
      return { ...vector, type, operand: of(vector.operand) };
  }
}
