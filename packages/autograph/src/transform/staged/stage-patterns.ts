// Destructuring stays native. It is given a view of its value, and assigns to the runtime's references.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { arrow, assign, type Emitter, member, namedAfter, nothing, record } from "../emit.ts";
import { clone, contains, originOf, rewrite, suspends } from "../tree.ts";
import { isMember, mutableVariable, referenceTo } from "./references.ts";

type Pattern = t.ObjectPattern | t.ArrayPattern;

function isPattern(node: t.Node | null | undefined): node is Pattern {
  return t.isObjectPattern(node) || t.isArrayPattern(node);
}

export function stagePatterns({ root, emit }: Staged): void {
  const view = (value: t.Expression, pattern: Pattern): t.Expression =>
    emit.runtime("view", [value, shapeOf(pattern)], pattern);
  rewrite(root, (node) => {
    if (t.isVariableDeclaration(node))
      node.declarations = node.declarations.flatMap((one) => [one, ...createdRests(one.id, emit)]);
    else if (t.isVariableDeclarator(node) && isPattern(node.id) && node.init)
      node.init = view(node.init, node.id);
    else if (t.isAssignmentPattern(node) && isPattern(node.left)) node.right = view(node.right, node.left);
    else if (t.isAssignmentExpression(node) && isPattern(node.left)) {
      const { left, right } = node;
      const isSuspending = suspends(left);
      const assignment = assign(left, view(isSuspending ? right : emit.name("v"), left));
      redirect(left, emit);
      return isSuspending
        ? assignment
        : emit.runtime("destructure", [right, arrow([emit.name("v")], assignment)]);
    }
    return undefined;
  });
}

function partsOf(pattern: Pattern): (t.Node | null)[] {
  return t.isArrayPattern(pattern)
    ? pattern.elements
    : pattern.properties.map((one) => (t.isRestElement(one) ? one : one.value));
}

function nestedIn(part: t.Node | null): Pattern | undefined {
  const target = t.isAssignmentPattern(part) ? part.left : part;
  return isPattern(target) ? target : undefined;
}

/** What the runtime must know of one part of a pattern. */
function shapeOfPart(part: t.Node | null): t.Expression | undefined {
  const nested = nestedIn(part);
  if (nested) return shapeOf(nested);
  if (!t.isAssignmentPattern(part)) return undefined;
  const isCopyable =
    !suspends(part.right) &&
    !contains(part.right, (one) => t.isFunction(one) || t.isClass(one) || isPattern(one));
  return record({ byDefault: isCopyable ? arrow([], clone(part.right)) : t.nullLiteral() });
}

/** The runtime's `Pattern`. */
function shapeOf(pattern: Pattern): t.Expression {
  const hasRest = partsOf(pattern).some((part) => t.isRestElement(part)) || undefined;
  if (t.isArrayPattern(pattern)) {
    const items = pattern.elements.map((part) => shapeOfPart(part) ?? nothing());
    return record({ items: t.arrayExpression(items), hasRest });
  }
  const keys = pattern.properties.flatMap((property) => {
    if (t.isRestElement(property)) return [];
    const { key, computed, value } = property;
    const shape = shapeOfPart(value);
    const name = t.isIdentifier(key) && !computed ? key.name : "value" in key ? String(key.value) : undefined;
    return shape && name !== undefined ? [t.objectProperty(t.stringLiteral(name), shape, true)] : [];
  });
  const hasHiddenDefault =
    pattern.properties.some(
      (one) => t.isObjectProperty(one, { computed: true }) && t.isAssignmentPattern(one.value),
    ) || undefined;
  return record({ keys: t.objectExpression(keys), hasRest, hasHiddenDefault });
}

/** Declarators that bind nothing, and tell the journal that `...rest` is new. */
function createdRests(pattern: t.Node | undefined, emit: Emitter): t.VariableDeclarator[] {
  if (!isPattern(pattern)) return [];
  return partsOf(pattern).flatMap((part) => {
    if (!t.isRestElement(part)) return createdRests(nestedIn(part), emit);
    if (!t.isIdentifier(part.argument)) return [];
    return [
      t.variableDeclarator(t.objectPattern([]), emit.runtime("created", [t.identifier(part.argument.name)])),
    ];
  });
}

/** Replaces each target in an assignment's pattern with the `value` of its reference. */
function redirect(node: t.Node, emit: Emitter): t.Node {
  if (isMember(node) || (t.isIdentifier(node) && mutableVariable(node)))
    return member(referenceTo(node, emit), "value");
  const to = <Part extends t.Node>(part: Part): Part => redirect(part, emit) as Part;
  if (t.isArrayPattern(node)) node.elements = node.elements.map((part) => part && to(part));
  else if (t.isObjectPattern(node)) node.properties = node.properties.map(to);
  else if (t.isRestElement(node)) node.argument = to(node.argument);
  else if (t.isObjectProperty(node)) Object.assign(node, { value: to(node.value), shorthand: false });
  else if (t.isAssignmentPattern(node) && originOf(node)) {
    if (mutableVariable(node.left)) node.right = namedAfter(node.left, node.right);
    node.left = to(node.left);
  }
  return node;
}
