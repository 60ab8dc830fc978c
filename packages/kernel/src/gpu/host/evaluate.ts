// The arithmetic that the host does itself: on integers and bools, where it is sure to agree with the device.
import { ARRAY_CLASS, type DType } from "@weft/core";
import { scalarFunction } from "@weft/graph/internal";
import type { Element, Expression, Variable } from "../../loops/program.ts";
import { operandsOf } from "./uses.ts";

type Variables = ReadonlyMap<Variable, number>;

const KINDS: readonly Expression["kind"][] = ["variable", "literal", "unary", "cast", "binary", "select"];

export function isIntegral(expression: Expression): boolean {
  const { type, kind } = expression;
  return type.element !== "float32" && KINDS.includes(kind) && operandsOf(expression).every(isIntegral);
}

/** A function that gives the value of an integral expression. */
export function evaluatorOf(expression: Expression): (variables: Variables) => number {
  if (expression.kind === "literal") return () => expression.value;
  if (expression.kind === "variable") return (variables) => variables.get(expression) ?? NaN;
  const operands = operandsOf(expression);
  const [a, b = a, c = a] = operands.map(evaluatorOf);
  const [from, to] = [operands[0].type.element, expression.type.element];
  const op = "op" in expression ? expression.op : expression.kind;
  const formula = scalarFunction(
    { op, dtype: dtypeOf(to) } as Parameters<typeof scalarFunction>[0],
    dtypeOf(from),
  );
  const compute = (variables: Variables): number =>
    formula(a(variables), operands.length > 1 ? b(variables) : 0, operands.length > 2 ? c(variables) : 0);
  if (to === "index") return op === "div" ? (variables) => Math.trunc(compute(variables)) : compute;
  const wrapped = new ARRAY_CLASS[to](1);
  return (variables) => ((wrapped[0] = compute(variables)), wrapped[0]);
}

/** An index never overflows. */
function dtypeOf(element: Element): DType {
  return element === "index" ? "float64" : element;
}
