// An expression as C. Each comes out as a name, a call or in parentheses, so it can stand anywhere.
import type { BinaryOp, Reducer } from "@weft/core";
import type { Buffer, Expression, Type, Variable } from "@weft/kernel";
import { bitcast, cast, isFloatElement, load } from "./conversions.ts";
import { floatBinary, floatUnary, fma, type Term } from "./floats.ts";
import { integerBinary, integerUnary } from "./integers.ts";
import type { Prelude } from "./prelude.ts";
import { compare, lane, literal, scalarOf, select, splat, swapLanes, vector } from "./vectors.ts";

/** What the variables and buffers of one C function are called. */
export interface Names {
  variable(variable: Variable): string;
  buffer(buffer: Buffer): string;
}

const COMPARISONS = { eq: "==", lt: "<", le: "<=" } as const;
const COMBINERS = { sum: "add", prod: "mul", min: "min", max: "max" } as const;

export function spell(c: Prelude, names: Names, expression: Expression): string {
  const inner = (operand: Expression): string => spell(c, names, operand);
  const term = (operand: Expression): Term => ({
    text: inner(operand),
    value: operand.kind === "literal" ? operand.value : undefined,
  });
  const { type } = expression;
  switch (expression.kind) {
    case "variable":
      return names.variable(expression);
    case "literal":
      return literal(c, type, expression.value);
    case "load":
      return load(c, type, names.buffer(expression.buffer), bare(inner(expression.index)));
    case "unary": {
      const unary = isFloatElement(type.element) ? floatUnary : integerUnary;
      return unary(c, type, expression.op, inner(expression.operand));
    }
    case "binary": {
      const { op, left, right } = expression;
      return op === "eq" || op === "lt" || op === "le"
        ? compare(c, left.type, COMPARISONS[op], inner(left), inner(right))
        : arithmetic(c, type, op, term(left), term(right));
    }
    case "select": {
      const { test, whenTrue, whenFalse } = expression;
      const chosen = select(c, type, inner(test), inner(whenTrue), inner(whenFalse));
      return type.element === "index" ? `((idx)${chosen})` : chosen;
    }
    case "fma":
      return fma(c, type, inner(expression.a), inner(expression.b), inner(expression.c));
    case "cast":
      return cast(c, expression.operand.type, type, inner(expression.operand));
    case "bitcast":
      return bitcast(c, expression.operand.type, type, inner(expression.operand));
    case "splat":
      return splat(c, type, bare(inner(expression.operand)));
    case "vector":
      return vector(c, type, expression.elements.map(inner));
    case "lane":
      return lane(type, inner(expression.operand), expression.lane);
    case "fold":
      return fold(c, expression.operand.type, expression.reducer, bare(inner(expression.operand)));
  }
}

/** An expression's C without the parentheses around it, for where it stands alone. */
export function bare(text: string): string {
  let depth = 0;
  for (let at = 0; at < text.length - 1; at++) {
    if (text[at] === "(") depth++;
    else if (text[at] === ")") depth--;
    if (depth === 0) return text;
  }
  return depth === 0 ? text : text.slice(1, -1);
}

function arithmetic(c: Prelude, type: Type, op: BinaryOp, left: Term, right: Term): string {
  return (isFloatElement(type.element) ? floatBinary : integerBinary)(c, type, op, left, right);
}

function fold(c: Prelude, type: Type, reducer: Reducer, operand: string): string {
  const name = c.function(`fold_${reducer}`, type, c.type(scalarOf(type)), `${c.type(type)} a`, () => {
    const steps: string[] = [];
    for (let distance = type.lanes / 2; distance >= 1; distance /= 2) {
      const other = { text: swapLanes(c, type, "a", distance) };
      steps.push(`a = ${bare(arithmetic(c, type, COMBINERS[reducer], { text: "a" }, other))};`);
    }
    return [...steps, `return ${bare(lane(type, "a", 0))};`];
  });
  return `${name}(${operand})`;
}
