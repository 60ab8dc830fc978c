// How staged code names a place that it assigns to, or a method with its receiver.
import * as t from "@babel/types";
import { arrow, assign, type Emitter, nothing } from "../emit.ts";
import { originOf, type VariableInfo } from "../tree.ts";

export function isMember(node: t.Node): node is t.MemberExpression {
  return t.isMemberExpression(node) && originOf(node) !== undefined;
}

/** The variable of an identifier, if assigning to it goes through the journal. */
export function mutableVariable(node: t.Node): VariableInfo | undefined {
  const origin = t.isIdentifier(node) ? originOf(node) : undefined;
  return origin?.variable?.kind === "mutable" && !origin.isInParameters ? origin.variable : undefined;
}

export function keyOf({ computed, property }: t.MemberExpression): t.Expression {
  return computed ? (property as t.Expression) : t.stringLiteral((property as t.Identifier).name);
}

/** Whether `$w.get` and `$w.set` can reach it. */
export function isOrdinary(node: t.MemberExpression): boolean {
  return !t.isSuper(node.object) && !t.isPrivateName(node.property);
}

/** An expression for the runtime's `Reference`. The user's expressions inside it are not yet staged. */
export function referenceTo(
  target: t.MemberExpression | t.Identifier,
  emit: Emitter,
  { isCallee = false } = {},
): t.Expression {
  if (t.isIdentifier(target))
    return emit.runtime("variable", [emit.handle(mutableVariable(target) as VariableInfo)], target);
  const { object, property } = target;
  if (isOrdinary(target)) return emit.runtime("property", [object, keyOf(target)], property);
  const names = (...words: string[]): t.Identifier[] => words.map((word) => emit.name(word));
  const access = (): t.MemberExpression =>
    t.isPrivateName(property)
      ? t.memberExpression(emit.name("o"), t.privateName(t.identifier(property.id.name)))
      : t.memberExpression(t.super(), emit.name("k"), true);
  const field = originOf(target)?.privateField;
  const params = field ? ["o"] : ["o", "k"];
  const closures = [
    arrow(names(...params), access()),
    // A bundler would warn of an assignment to a private method.
    isCallee && !field ? nothing() : arrow(names(...params, "v"), assign(access(), emit.name("v"))),
  ];
  if (field) return emit.runtime("private", [object, field, ...closures], property);
  const parts = t.isSuper(object) ? [t.thisExpression(), keyOf(target)] : [object, nothing()];
  return emit.runtime("native", [...parts, ...closures], property);
}
