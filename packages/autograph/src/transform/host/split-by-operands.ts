// Tests a function's numeric parameters once, at entry, in place of at each operator:
//
//   function f(n) { if (n.weftOperand) return ((n) => { a copy of the body })(n); the body }
//
// The copy gets every guard. In the body itself those parameters count as primitives, and so does whatever is made
// from them, which leaves it small enough for the engine to inline. Plain values never reach the copy.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { allOf, anyOf, arrow, type Emitter } from "../emit.ts";
import {
  asUser,
  blockOf,
  boundIdentifiers,
  cannotBeCopied,
  clone,
  contains,
  forEachChild,
  forEachFunction,
  hasComputedKey,
  originOf,
  setOrigin,
  type VariableInfo,
} from "../tree.ts";
import { aside, asideOver } from "./asides.ts";
import { isArithmetic } from "./find-primitives.ts";
import { hasOperators, mayHaveObject, unlessNumbers } from "./operand-tests.ts";

export function splitByOperands({ file, isGuarded, emit }: Unit): void {
  if (!isGuarded) return;
  // A copy has the closures in it copied too, so that they know what they capture. One level of that is enough.
  const shallow: t.Function[] = [];
  forEachFunction(file, (fn) => {
    if (!hasClosure(fn, hasClosure)) shallow.push(fn);
  });
  for (const fn of shallow) split(fn, emit);
}

export function hasClosure(fn: t.Function, test: (inner: t.Function) => boolean = () => true): boolean {
  return contains(
    fn,
    (node) => node !== fn && t.isFunction(node) && originOf(node) !== undefined && test(node),
    (node) => node === fn || !t.isFunction(node),
  );
}

function split(fn: t.Function, emit: Emitter): void {
  const origin = originOf(fn);
  if (!origin || fn.async || fn.generator || origin.isDerived) return;
  const block = blockOf(fn);
  // The first statement is the prologue.
  const body = t.blockStatement(block.body.slice(1));
  if (fn.params.some((param) => hasComputedKey(param) || contains(param, cannotBeCopied))) return;
  if (contains(body, (node) => !t.isFunction(node) && cannotBeCopied(node))) return;
  const parameters = fn.params.flatMap(boundIdentifiers);
  const numeric = numericVariables(body);
  const tested = parameters.flatMap((id) => originOf(id)?.variable ?? []).filter((one) => numeric.has(one));
  if (tested.length === 0) return;

  // An empty statement stands where guards expect a prologue.
  const copied = t.blockStatement([t.emptyStatement(), ...body.body]);
  const copy = withOwnVariables(arrow(parameters, copied), origin.depth);
  setOrigin(copy, { ...origin });
  const call = aside(copy, { within: fn });
  const names = tested.map(({ name }) => t.identifier(name));
  const operands = names.map((name) => ({ name }));
  const isSpecial = anyOf(operands.map(hasOperators));
  const test = emit.engine.hasRoom
    ? unlessNumbers(operands, isSpecial, emit)
    : allOf([mayHaveObject(operands), asideOver(names, fn, isSpecial)]);
  // As the user's own, the result is guarded if the function is the callback of a search.
  block.body.splice(1, 0, t.ifStatement(test, t.returnStatement(asUser(call, fn))));
  for (const variable of tested) variable.isTestedAtEntry = true;
}

/** The variables that arithmetic is done on, less those that the code expects may be something other than numbers. */
function numericVariables(body: t.Node): Set<VariableInfo> {
  const operands = new Set<VariableInfo>();
  const others = new Set<VariableInfo>();
  t.traverseFast(body, (node) =>
    forEachChild(node, (child) => {
      const variable = originOf(child)?.variable;
      if (!variable || originOf(child)?.isPlain) return;
      if (isArithmetic(node)) operands.add(variable);
      else if (inspects(node, child)) others.add(variable);
    }),
  );
  return new Set([...operands].filter((variable) => !others.has(variable)));
}

function inspects(node: t.Node, child: t.Node): boolean {
  return (
    ("object" in node && node.object === child) ||
    ("callee" in node && node.callee === child) ||
    ("operator" in node && /^(?:typeof|instanceof|in)$/.test(node.operator))
  );
}

/** A copy of a function, about whose variables the later passes can learn other things. */
function withOwnVariables<Fn extends t.Function>(fn: Fn, depth: number): Fn {
  const copy = clone(fn);
  const own = new Map<VariableInfo, VariableInfo>();
  t.traverseFast(copy, (node) => {
    const origin = originOf(node);
    if (!origin?.variable || origin.variable.depth < depth) return;
    if (!own.has(origin.variable)) own.set(origin.variable, { ...origin.variable });
    setOrigin(node, { ...origin, variable: own.get(origin.variable) });
  });
  return copy;
}
