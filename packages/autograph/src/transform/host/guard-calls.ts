// The guards of calls in host code: of those to JavaScript's own functions that would take a tensor for any object.
import * as t from "@babel/types";
import { allOf, assign, type Emitter, located, sequence, unnamed } from "../emit.ts";
import { clone } from "../tree.ts";
import { isGlobal, isMathCall, isPrimitive } from "./find-primitives.ts";
import { guardSearch } from "./guard-searches.ts";
import { hasObject } from "./operand-tests.ts";
import type { Operand } from "./operator-trees.ts";

/** What these need of the guards of the function around the call. */
export interface Guarding {
  readonly emit: Emitter;
  visit(node: t.Node): t.Node;
  temporary(): t.Identifier;
  operands(
    nodes: readonly t.Expression[],
    steps: t.Expression[],
    options?: { later?: readonly t.Expression[]; areCoerced?: boolean },
  ): Operand[];
  choose(
    steps: t.Expression[],
    operands: readonly Operand[],
    slow: t.Expression,
    fast: t.Expression,
    /** For the operands that are not coerced: whether they call for `slow`. */
    test?: (names: t.Expression[]) => t.Expression,
  ): t.Expression;
  through(operation: "plain" | "asserted", node: t.Expression): t.Expression;
}

export function guardCall(guards: Guarding, node: t.CallExpression): t.Expression | undefined {
  return (
    guardSearch(guards, node) ??
    guardBuiltIn(guards, node) ??
    guardBind(guards, node) ??
    guardFirstArgument(guards, node)
  );
}

/** Tells the runtime what a bound function stands for, in case a trace calls it. */
function guardBind(guards: Guarding, node: t.CallExpression): t.Expression | undefined {
  const { callee } = node;
  if (!t.isMemberExpression(callee, { computed: false }) || t.isSuper(callee.object)) return undefined;
  const args = node.arguments.filter((one) => t.isExpression(one));
  if (!t.isIdentifier(callee.property, { name: "bind" }) || args.length < node.arguments.length)
    return undefined;
  const steps: t.Expression[] = [];
  const [target] = guards.operands([callee.object], steps, { later: args });
  callee.object = clone(target.name);
  // The arguments are evaluated in their own place, after `bind` has been looked up.
  const names = args.map(() => guards.temporary());
  node.arguments = args.map((one, at) =>
    assign(clone(names[at]), unnamed(guards.visit(one) as t.Expression)),
  );
  const result = guards.temporary();
  const note = guards.emit.runtime("bound", [clone(result), clone(target.name), t.arrayExpression(names)]);
  return sequence([...steps, assign(clone(result), node), allOf([guards.emit.hasRuntime(), note]), result]);
}

/** An assertion, or an array's length, neither of which JavaScript would coerce. */
export function guardFirstArgument(
  guards: Guarding,
  node: t.CallExpression | t.NewExpression,
): t.Expression | undefined {
  const { callee } = node;
  const [first, ...others] = node.arguments;
  const isLength = others.length === 0 && isGlobal(callee, /^(?:(?:Float|Int|Uint)\d+)?Array$/);
  const isAssertion =
    t.isIdentifier(callee, { name: "assert" }) ||
    ["assert.ok", "console.assert"].some((name) => t.matchesPattern(callee, name));
  if (!t.isExpression(first) || (!isLength && !isAssertion)) return undefined;
  node.arguments = [
    guards.through(isLength ? "plain" : "asserted", first),
    ...others.map((other) => guards.visit(other) as t.Expression),
  ];
  return node;
}

function guardBuiltIn(guards: Guarding, node: t.CallExpression): t.Expression | undefined {
  const { callee } = node;
  const isTest =
    t.isMemberExpression(callee) &&
    isGlobal(callee.object, /^Number$/) &&
    t.isIdentifier(callee.property) &&
    /^is/.test(callee.property.name);
  const isLog =
    t.isMemberExpression(callee, { computed: false }) &&
    isGlobal(callee.object, /^console$/) &&
    t.isIdentifier(callee.property) &&
    /^(?:log|info|debug|warn|error)$/.test(callee.property.name);
  const operation =
    isMathCall(node) || isLog
      ? "math"
      : isTest || isGlobal(callee, /^(?:Number|Boolean|isNaN|isFinite)$/)
        ? "convert"
        : undefined;
  const args = node.arguments.filter((one) => t.isExpression(one));
  if (!operation || args.length < node.arguments.length || args.every(isPrimitive)) return undefined;
  const steps: t.Expression[] = [];
  const operands = guards.operands(args, steps, { areCoerced: isMathCall(node) });
  node.arguments = operands.map(({ name }) => name);
  const slow = guards.emit.runtime(operation, [
    clone(callee as t.Expression),
    t.arrayExpression(operands.map(({ name }) => clone(name))),
  ]);
  return guards.choose(steps, operands, located(slow, node), node, (names) =>
    allOf([hasObject(names), guards.emit.hasRuntime()]),
  );
}
