// What the guards of host code need to know about a tree of operators.
import * as t from "@babel/types";
import { originOf } from "../tree.ts";
import { isAlwaysPlain, isPrimitive } from "./find-primitives.ts";

/** An operand that has been evaluated, and can be named again without any effect. */
export interface Operand {
  readonly name: t.Expression;
  readonly mayBeObject: boolean;
}

export type Expected = "numbers" | "primitives" | "identities";

export type Operation = t.BinaryExpression | t.UnaryExpression;

export function isOperation(node: t.Node): node is Operation {
  return t.isBinaryExpression(node)
    ? !isAlwaysPlain(node)
    : t.isUnaryExpression(node) && node.operator.length === 1;
}

/** What an operator's operands nearly always are, where that allows a quicker guard. */
export function expectedBy(node: Operation): Expected | undefined {
  if (node.operator === "!" || (t.isUnaryExpression(node) && node.operator === "+")) return undefined;
  const parts = partsOf(node);
  if (/^[!=]==$/.test(node.operator) && parts.every((part) => !isOperation(part) && !t.isLiteral(part))) {
    return "identities";
  }
  const isArithmetic = !/^(?:\+|[<>]=?|[!=]==?)$/.test(node.operator);
  const hasNumber = (part: t.Expression): boolean =>
    t.isNumericLiteral(part) || (isOperation(part) && expectedBy(part) === "numbers");
  return isArithmetic || parts.some(hasNumber) ? "numbers" : "primitives";
}

export function partsOf(node: Operation): t.Expression[] {
  return t.isUnaryExpression(node) ? [node.argument] : [node.left as t.Expression, node.right];
}

/** Whether reading it twice is the same as reading it once. A global may be a getter. */
export function isName(node: t.Node): boolean {
  if (t.isIdentifier(node)) return originOf(node)?.variable?.isGlobal === false || isPrimitive(node);
  return t.isLiteral(node) && !t.isTemplateLiteral(node) && !t.isRegExpLiteral(node);
}

export function isPure(node: t.Node): boolean {
  return isName(node) || (isOperation(node) && partsOf(node).every(isPure));
}

export function collectLeaves(node: t.Expression, leaves: Operand[]): void {
  if (isOperation(node)) partsOf(node).forEach((part) => collectLeaves(part, leaves));
  else leaves.push({ name: node, mayBeObject: !isPrimitive(node) });
}
