// A field that is declared with no value starts as `undefined`. The engine then takes it to hold anything: it boxes
// each number that is put there, and must run every guard on one. So where nothing can see a field before the
// constructor assigns it, and it seems to be for a number, it starts as one:
//
//   class A { x; constructor(x) { this.x = x * 2 } }   becomes   class A { x = 0; … }
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { isDecorated } from "../flow/definitions.ts";
import { hasTypes } from "../parse.ts";
import { isField } from "../staged/isolate-initializers.ts";
import { contains, forEachChild, isDirectEval, originOf } from "../tree.ts";
import { isArithmetic } from "./find-primitives.ts";

type Field = t.ClassProperty | t.ClassPrivateProperty;

export function seedNumberFields({ file, settings }: Unit): void {
  // As an assignment, a first value would reach a subclass's setter, and could change the order of the keys.
  const mayBeAssigned = hasTypes(settings) && !settings.engine.keepsFields;
  const numeric = numericNames(file);
  t.traverseFast(file, (node) => {
    // A parent's constructor may have given the object away already.
    if (!t.isClass(node) || node.superClass || !originOf(node) || contains(node, isDecorated)) return;
    for (const field of fieldsAssignedUnseen(node.body)) {
      if (mayBeAssigned && t.isClassProperty(field)) continue;
      if (numeric.has(wordOf(field.key))) field.value = t.numericLiteral(0);
    }
  });
}

/** The variables and properties that arithmetic takes or gives. A wrong guess costs only a little speed. */
function numericNames(file: t.File): Set<string | undefined> {
  const names = new Set<string | undefined>();
  const note = (node: t.Node): void =>
    void names.add(wordOf(t.isMemberExpression(node, { computed: false }) ? node.property : node));
  t.traverseFast(file, (node) => {
    if (isArithmetic(node)) forEachChild(node, note);
    else if (t.isAssignmentExpression(node) && isArithmetic(node.right)) note(node.left);
  });
  return names;
}

function wordOf(name: t.Node): string | undefined {
  return t.isPrivateName(name) ? name.id.name : t.isIdentifier(name) ? name.name : undefined;
}

/** Follows the making of an object for as long as no other code can have it. */
function fieldsAssignedUnseen({ body: members }: t.ClassBody): Field[] {
  const constructor = members.find((member) => t.isClassMethod(member, { kind: "constructor" }));
  if (!t.isClassMethod(constructor)) return [];
  /** The fields that exist by now, so that no accessor is called for them. */
  const defined = new Set<string>();
  const unseen = new Map<string, Field>();
  const found: Field[] = [];

  const ownField = (node: t.Node): string | undefined => {
    const isOfThis = t.isMemberExpression(node, { computed: false }) && t.isThisExpression(node.object);
    const key = isOfThis ? keyOf(node.property) : undefined;
    return key !== undefined && defined.has(key) ? key : undefined;
  };
  /** Says whether the object is still private after some code, and the constructor is sure to go on. */
  const passes = (node: t.Node): boolean => {
    let isPrivate = !mayShowThis(node);
    forEachChild(node, (child) => {
      const key = usesOwnerOf(node, child) ? undefined : ownField(child);
      if (key === undefined) isPrivate &&= passes(child);
      else unseen.delete(key);
    });
    return isPrivate;
  };
  const evaluates = (node: t.Node): boolean => {
    if (t.isSequenceExpression(node)) return node.expressions.every(evaluates);
    const key = t.isAssignmentExpression(node, { operator: "=" }) ? ownField(node.left) : undefined;
    if (key === undefined) return passes(t.expressionStatement(node as t.Expression));
    if (!evaluates((node as t.AssignmentExpression).right)) return false;
    const field = unseen.get(key);
    if (field) found.push(field);
    unseen.delete(key);
    return true;
  };

  for (const member of members) {
    if (!isField(member) || member.static) continue;
    if (member.value && !evaluates(member.value)) return [];
    const isPlain = t.isClassPrivateProperty(member) || t.isClassProperty(member, { computed: false });
    const key = isPlain ? keyOf(member.key) : undefined;
    if (!isPlain || key === undefined) continue;
    if (!member.value && !defined.has(key)) unseen.set(key, member);
    defined.add(key);
  }
  if (!constructor.params.every(passes)) return [];
  for (const statement of constructor.body.body) {
    if (!(t.isExpressionStatement(statement) ? evaluates(statement.expression) : passes(statement))) break;
  }
  return found;
}

function keyOf(name: t.Node): string | undefined {
  return t.isPrivateName(name) ? `#${name.id.name}` : wordOf(name);
}

/** A `return` hands it to the caller. */
function mayShowThis(node: t.Node): boolean {
  return (
    t.isThisExpression(node) ||
    t.isSuper(node) ||
    t.isJSX(node) ||
    t.isReturnStatement(node) ||
    isDirectEval(node)
  );
}

/** Whether a property is not just read or written there, but is called with its object or taken from it. */
function usesOwnerOf(node: t.Node, property: t.Node): boolean {
  return (
    ("callee" in node && node.callee === property) ||
    ("tag" in node && node.tag === property) ||
    t.isUnaryExpression(node, { operator: "delete" })
  );
}
