// Some code runs outside any function's body: default parameters, class fields and static blocks. Each becomes
// an arrow that is called on the spot, so that it has a frame like any other.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { arrow, type Emitter } from "../emit.ts";
import { asUser, blockOf, contains, forEachChild, isAnonymousFunction, originOf, rewrite } from "../tree.ts";

export function isolateInitializers({ root, emit }: Staged): void {
  rewrite(root, (node) => {
    if (t.isFunction(node)) {
      blockOf(node);
      forEachDefault(node, (pattern) => (pattern.right = isolated(pattern.right)));
    } else if (isField(node) && node.value) node.value = isolated(markingThis(node, node.value, emit));
    else if (t.isStaticBlock(node)) {
      node.body = [t.expressionStatement(t.callExpression(userArrow(t.blockStatement(node.body), node), []))];
    }
    return undefined;
  });
}

export function isField(
  node: t.Node,
): node is t.ClassProperty | t.ClassPrivateProperty | t.ClassAccessorProperty {
  return t.isClassProperty(node) || t.isClassPrivateProperty(node) || t.isClassAccessorProperty(node);
}

/** Whether an initializer means the same staged and not. A function has its own prologue. */
export function isTrivial(value: t.Node): boolean {
  if (t.isIdentifier(value)) return originOf(value)?.variable?.kind === "constant";
  if (t.isUnaryExpression(value)) return t.isNumericLiteral(value.argument);
  return (
    (t.isLiteral(value) && !t.isTemplateLiteral(value)) || isAnonymousFunction(value) || t.isFunction(value)
  );
}

export function forEachDefault(fn: t.Function, visit: (pattern: t.AssignmentPattern) => void): void {
  const search = (node: t.Node): void => {
    if (t.isAssignmentPattern(node)) {
      search(node.left);
      visit(node);
    } else if (t.isObjectProperty(node)) search(node.value);
    else if (t.isPattern(node) || t.isRestElement(node)) forEachChild(node, search);
  };
  fn.params.forEach(search);
}

/** Fields are set before the constructor has said that its object is new. */
export function markingThis(
  field: t.Node & { static?: boolean },
  value: t.Expression,
  emit: Emitter,
): t.Expression {
  if (field.static || isTrivial(value) || !contains(value, t.isThisExpression)) return value;
  return asUser(t.sequenceExpression([emit.runtime("created", [t.thisExpression()]), value]), value);
}

export function userArrow(body: t.Expression | t.BlockStatement, like: t.Node): t.ArrowFunctionExpression {
  const fn = asUser(arrow([], body), like, (originOf(like)?.depth ?? 0) + 1);
  blockOf(fn);
  return fn;
}

function isolated(value: t.Expression): t.Expression {
  return isTrivial(value) || !originOf(value) ? value : t.callExpression(userArrow(value, value), []);
}
