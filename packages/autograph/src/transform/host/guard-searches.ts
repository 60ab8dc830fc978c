// The guards of native searches in host code: `filter` would take any tensor for true, and `includes` would find no
// number in one. What runs for each item is written out for each call, since the engine learns types and inlines
// callbacks by place: one function in the runtime would meet every kind of array, and be slow on all of them.
import { parseExpression } from "@babel/parser";
import * as t from "@babel/types";
import { allOf, type Emitter, isOfType, located, method, sequence } from "../emit.ts";
import { cannotBeCopied, clone, contains, originOf } from "../tree.ts";
import { isPrimitive } from "./find-primitives.ts";
import type { Guarding } from "./guard-calls.ts";

const TESTING = /^(?:filter|some|every|find(?:Last)?(?:Index)?)$/;
const LOOKING = /^(?:includes|indexOf|lastIndexOf)$/;

const predicates = new WeakSet<t.Node>();

/** Whether a function is the callback of a search, and so must guard what it returns. */
export function isPredicate(fn: t.Function): boolean {
  return predicates.has(fn);
}

/** The name of the method that a node calls, if it is an ordinary call of one. */
function methodOf(node: t.Node): string {
  const callee = t.isCallExpression(node) ? node.callee : undefined;
  if (!t.isMemberExpression(callee, { computed: false }) || t.isSuper(callee.object)) return "";
  return t.isIdentifier(callee.property) ? callee.property.name : "";
}

/** A method that may be a native one that tests what a callback gives, or looks for a value. */
export function guardSearch(guards: Guarding, node: t.CallExpression): t.Expression | undefined {
  const name = methodOf(node);
  const [first, ...others] = node.arguments;
  if (!t.isExpression(first)) return undefined;
  const isTest = TESTING.test(name) && !t.isLiteral(first) && !originOf(first)?.givesPlain;
  if (isTest && t.isFunction(first) && originOf(first) && !first.async && !first.generator) {
    predicates.add(first);
    return undefined;
  }
  const isKeyed = /^(?:has|get)$/.test(name);
  const looks = (isKeyed || LOOKING.test(name)) && others.length === 0;
  if (!isTest && (!looks || t.isStringLiteral(first) || (isKeyed && isPrimitive(first)))) return undefined;

  const callee = node.callee as t.MemberExpression;
  if (!isTest && isPrimitive(first) && originOf(callee.object)?.holdsPlain) return undefined;

  const { emit } = guards;
  const before: t.Expression[] = [];
  const [{ name: collection }] = guards.operands([callee.object], before, { later: [first] });
  callee.object = clone(collection);
  const scan = scanOf(guards, node, collection);
  const steps: t.Expression[] = [];
  const [argument] = guards.operands([first], steps);
  const parts = (): t.Expression[] => [clone(collection), clone(argument.name)];
  let slow: t.Expression = located(
    isTest ? emit.runtime("tester", parts()) : emit.runtime("sought", [...parts(), name]),
    node,
  );
  if (isTest && others.length === 0) {
    const wrapped = t.callExpression(emit.hoist("test", located(wrapper(emit), node)), [
      clone(argument.name),
    ]);
    slow = t.conditionalExpression(emit.runtime("isOrdinaryTest", parts()), wrapped, slow);
  }
  const guarded = isKeyed
    ? guards.choose(steps, [argument], slow, clone(argument.name))
    : sequence([...steps, t.conditionalExpression(emit.hasRuntime(), slow, clone(argument.name))]);
  node.arguments = [guarded, ...others.map((other) => guards.visit(other) as t.Expression)];
  return sequence([...before, scan ? t.conditionalExpression(scan.applies, scan.result, node) : node]);
}

/** For `includes` and `indexOf` on an array: one pass, which gives way to the runtime at the first object. */
function scanOf(
  guards: Guarding,
  node: t.CallExpression,
  collection: t.Expression,
): { applies: t.Expression; result: t.Expression } | undefined {
  const name = methodOf(node);
  const given = node.arguments[0] as t.Expression;
  if (name !== "includes" && name !== "indexOf") return undefined;
  if (contains(given, (part) => cannotBeCopied(part) || LOOKING.test(methodOf(part)))) return undefined;
  const { emit } = guards;
  const steps: t.Expression[] = [];
  const [wanted] = guards.operands([clone(given)], steps);
  const parts = (): t.Expression[] => [clone(collection), clone(wanted.name)];
  const sought = located(emit.runtime("sought", [...parts(), name]), node);
  const scan = emit.hoist("scan", scanner(name, emit));
  const search = method(clone(collection), name, [sought], node);
  return {
    applies: allOf([isOfType(clone(scan), "function"), emit.runtime("isArray", [clone(collection)])]),
    result: sequence([...steps, t.logicalExpression("??", t.callExpression(scan, parts()), search)]),
  };
}

function scanner(name: "includes" | "indexOf", emit: Emitter): t.Expression {
  const [skipsHoles, found, missing] =
    name === "includes" ? ["", "true", "false"] : ["if (!(at in items)) continue;", "at", "-1"];
  return parsed(`(items, wanted) => {
    if (typeof wanted !== "number" || wanted !== wanted) return;
    if (items.${name} !== ${emit.name("w").name}.searches.${name}) return;
    for (let at = 0, end = items.length; at < end; at++) {
      ${skipsHoles}
      const item = items[at];
      if (typeof item === "object") return;
      if (item === wanted) return ${found};
    }
    return ${missing};
  }`);
}

function wrapper(emit: Emitter): t.Expression {
  return parsed(`(test) => (item, at, all) => {
    const result = test(item, at, all);
    return typeof result === "object" ? ${emit.name("w").name}.asserted(result) : result;
  }`);
}

function parsed(code: string): t.Expression {
  return t.removePropertiesDeep(parseExpression(code)) as t.Expression;
}
