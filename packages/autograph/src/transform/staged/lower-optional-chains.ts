// `a?.b.c()` becomes `$w.optional(a, $v => $v.b.c())`, and the later passes stage the ordinary chain inside.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { arrow, type Emitter, method, nothing, place } from "../emit.ts";
import { asUser, mapChildren, originOf, setOrigin, suspends } from "../tree.ts";
import { isMember, referenceTo } from "./references.ts";

type Link = t.OptionalMemberExpression | t.OptionalCallExpression;

function isLink(node: t.Node): node is Link {
  return (
    (t.isOptionalMemberExpression(node) || t.isOptionalCallExpression(node)) && originOf(node) !== undefined
  );
}

function baseOf(link: Link): t.Expression {
  return t.isOptionalMemberExpression(link) ? link.object : link.callee;
}

export function lowerOptionalChains({ root, emit }: Staged): void {
  const visit = (node: t.Node): t.Node => {
    let lowered = node;
    if (isLink(node)) lowered = lower(node, emit, (value) => value);
    else if (t.isUnaryExpression(node, { operator: "delete" }) && isLink(node.argument)) {
      const remove = (target: t.Expression): t.Expression =>
        asUser(t.unaryExpression("delete", target), node);
      lowered = suspends(node) ? node : lower(node.argument, emit, remove, t.booleanLiteral(true));
    } else if (t.isCallExpression(node) && t.isOptionalMemberExpression(node.callee) && isLink(node.callee)) {
      if (!suspends(node.callee)) lowered = lowerParenthesizedCall(node, node.callee, emit);
    }
    return mapChildren(lowered, visit);
  };
  visit(root);
}

function lower(
  last: Link,
  emit: Emitter,
  finish: (value: t.Expression) => t.Expression,
  missing: t.Expression = nothing(),
): t.Expression {
  const links: Link[] = [last];
  for (let base = baseOf(last); isLink(base) && !base.extra?.parenthesized; base = baseOf(base))
    links.unshift(base);
  if (
    links.some((link) =>
      suspends(
        t.isOptionalCallExpression(link) ? t.callExpression(nothing(), link.arguments) : link.property,
      ),
    )
  ) {
    // What follows a `?.` must go in a closure, and this cannot. It stays JavaScript's own.
    links.forEach((link) => setOrigin(link, undefined));
    if (isMember(baseOf(links[0])) && t.isOptionalCallExpression(links[0]))
      setOrigin(baseOf(links[0]), undefined);
    return last;
  }
  const chain = (value: t.Expression, at: number, isTested = false): t.Expression => {
    if (at === links.length) return finish(value);
    const link = links[at];
    if (!link.optional || isTested) return chain(apply(link, value), at + 1);
    const reference = t.isOptionalCallExpression(link) ? calleeReference(value, emit) : undefined;
    if (reference) {
      const call = asUser(
        t.callExpression(emit.name("r"), (link as t.OptionalCallExpression).arguments),
        link,
      );
      call.extra = { isOnReference: true };
      return method(
        reference,
        "ifDefined",
        [arrow([emit.name("r")], chain(call, at + 1)), t.cloneNode(missing)],
        link,
      );
    }
    const rest = arrow([emit.name("v")], chain(emit.name("v"), at, true));
    return emit.runtime("optional", [value, rest, place(link), t.cloneNode(missing)]);
  };
  return chain(baseOf(links[0]), 0);
}

function apply(link: Link, value: t.Expression): t.Expression {
  if (t.isOptionalCallExpression(link)) return asUser(t.callExpression(value, link.arguments), link);
  const member = t.memberExpression(value, link.property, link.computed);
  setOrigin(member, originOf(link));
  member.loc = link.loc;
  return member;
}

/** A callee that brings a receiver, loaded. */
function calleeReference(callee: t.Expression, emit: Emitter): t.Expression | undefined {
  if (isMember(callee)) return method(referenceTo(callee, emit, { isCallee: true }), "load", []);
  if (!t.isOptionalMemberExpression(callee) || !isLink(callee)) return undefined;
  const none = emit.runtime("property", [t.objectExpression([]), "none"], callee);
  const loaded = (target: t.Expression): t.Expression =>
    referenceTo(target as t.MemberExpression, emit, { isCallee: true });
  return method(lower(callee, emit, loaded, none), "load", []);
}

/** `(a?.b)()` still calls on `a`. */
function lowerParenthesizedCall(call: t.CallExpression, callee: Link, emit: Emitter): t.Expression {
  call.callee = calleeReference(callee, emit) as t.Expression;
  call.extra = { isOnReference: true };
  return call;
}
