// What the guards of host code need to know about a tree of operators.
import * as t from "@babel/types";
import { originOf } from "../tree.ts";
import { isAlwaysPlain, isArithmetic, isPrimitive } from "./find-primitives.ts";
import type { Tested } from "./operand-tests.ts";

/** An operand that has been evaluated, and can be named again without any effect. */
export interface Operand extends Tested {
  readonly mayBeObject: boolean;
  /** Whether JavaScript coerces it, here or elsewhere, and so would read a property of it if it were an object. */
  readonly isCoerced: boolean;
}

export function operandFor(node: t.Expression, isCoerced: boolean): Operand {
  const variable = originOf(node)?.variable;
  return {
    name: node,
    source: sourceOf(node),
    mayBeObject: !isPrimitive(node),
    isCoerced: isCoerced || isArithmetic(node) || variable?.isOperand === true,
  };
}

function sourceOf(node: t.Expression): Tested["source"] {
  if (t.isMemberExpression(node, { computed: true })) return "element";
  const isComparison = isOperation(node) && /^(?:[<>]=?|[!=]==?|!)$/.test(node.operator);
  return isComparison ? "comparison" : undefined;
}

export type Operation = t.BinaryExpression | t.UnaryExpression;

export function isOperation(node: t.Node): node is Operation {
  return t.isBinaryExpression(node)
    ? !isAlwaysPlain(node)
    : t.isUnaryExpression(node) && node.operator.length === 1;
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

export interface Leaf {
  readonly node: t.Expression;
  readonly isCoerced: boolean;
  replace(name: t.Expression): void;
}

/** An inner operator is part of the tree if nothing with an effect is evaluated after it. If not, it is a leaf. */
export function leavesOf(node: Operation): Leaf[] {
  const keys = t.isUnaryExpression(node) ? ["argument"] : ["left", "right"];
  return partsOf(node).flatMap((part, at, parts) => {
    if (isOperation(part) && parts.slice(at + 1).every(isPure)) return leavesOf(part);
    const replace = (name: t.Expression): void => void Object.assign(node, { [keys[at]]: name });
    return [{ node: part, isCoerced: isArithmetic(node), replace }];
  });
}
