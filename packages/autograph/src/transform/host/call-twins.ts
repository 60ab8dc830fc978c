// Host code that passes numbers to one of the file's functions knows what that function would ask first: nothing
// is being staged, and no argument is a tensor. Where such a call repeats, it goes to a twin with neither test:
//
//   const $twin_f = function f(n) { the body };
//
// Inside the twin, `f` is the twin, and a stack trace shows the same names and lines as it would have.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { declare, type Emitter, isOfType } from "../emit.ts";
import {
  blockOf,
  clone,
  contains,
  forEachChild,
  forEachFunction,
  originOf,
  setOrigin,
  type VariableInfo,
} from "../tree.ts";
import { passesEntryTests } from "./find-primitives.ts";
import { mayRunEarly } from "./import-runtime.ts";
import { cannotBeCopied } from "./split-by-operands.ts";

interface Candidate {
  readonly variable: VariableInfo;
  readonly fn: t.Function;
  /** The user's statements, without the prologue and the tests at entry. */
  readonly body: t.BlockStatement;
  /** The function or the file that declares it. */
  readonly home: t.BlockStatement | t.Program;
}

interface PlainCall {
  readonly node: t.CallExpression;
  readonly callee: VariableInfo;
  readonly caller: t.Node;
  readonly isInLoop: boolean;
}

export function callTwins({ file: { program }, emit, isGuarded }: Unit): void {
  if (!isGuarded) return;
  const candidates = new Map<VariableInfo, Candidate>();
  const search = (home: Candidate["home"]): void =>
    candidatesIn(home).forEach((one) => candidates.set(one.variable, one));
  search(program);
  forEachFunction(program, (fn) => search(blockOf(fn)));

  const variables = new Map<t.Node, VariableInfo>(
    [...candidates].map(([variable, { fn }]) => [fn, variable]),
  );
  const twins = new Map<VariableInfo, t.Function>();
  const topKind = mayRunEarly(program) ? "var" : "const";
  for (const { callee, caller, isInLoop } of plainCalls(program)) {
    const candidate = candidates.get(callee);
    if (!candidate || twins.has(callee)) continue;
    const callsBack = mentions(candidate.body, variables.get(caller)) > 0;
    if (!callsBack && !(isInLoop && callee.entryTests?.length)) continue;
    const twin = twinOf(candidate);
    twins.set(callee, twin);
    const isTop = candidate.home === program;
    // In a function it goes just after the prologue.
    candidate.home.body.splice(
      isTop ? 0 : 1,
      0,
      declare(isTop ? topKind : "const", nameOf(callee, emit), twin),
    );
  }
  for (const { node, callee, caller } of plainCalls(program)) {
    if (twins.has(callee) && twins.get(callee) !== caller) redirect(node, nameOf(callee, emit));
  }
}

function candidatesIn(home: Candidate["home"]): Candidate[] {
  return home.body.flatMap(declaredFunctions).flatMap(({ id, fn }) => {
    const variable = originOf(id)?.variable;
    if (!variable?.entryTests) return [];
    const body = t.blockStatement(blockOf(fn).body.filter((statement) => originOf(statement)));
    if (contains(body, (node) => cannotBeCopied(node) || t.isThisExpression(node))) return [];
    // The twin must never get out, nor be given what only the function itself can handle.
    const ownCalls = plainCalls(body).filter(({ callee }) => callee === variable);
    return ownCalls.length < mentions(body, variable) ? [] : [{ variable, fn, body, home }];
  });
}

function declaredFunctions(statement: t.Statement): { id: t.Identifier; fn: t.Function }[] {
  const node = "declaration" in statement ? statement.declaration : statement;
  if (t.isFunctionDeclaration(node) && node.id) return [{ id: node.id, fn: node }];
  if (!t.isVariableDeclaration(node)) return [];
  // A function expression with a name of its own shows that one in a stack trace.
  return node.declarations.flatMap(({ id, init }) =>
    t.isIdentifier(id) && t.isFunction(init) && !("id" in init && init.id) ? [{ id, fn: init }] : [],
  );
}

function mentions(body: t.Node, variable: VariableInfo | undefined): number {
  let count = 0;
  t.traverseFast(body, (node) => {
    if (variable && originOf(node)?.variable === variable) count++;
  });
  return count;
}

/** The calls that are sure to reach the plain body of a known function. */
function plainCalls(root: t.Node): PlainCall[] {
  const calls: PlainCall[] = [];
  const visit = (node: t.Node, caller: t.Node, isInLoop: boolean): void => {
    // A generator that began in host code can be resumed in a trace.
    if (t.isCallExpression(node) && passesEntryTests(node) && !("generator" in caller && caller.generator))
      calls.push({ node, callee: originOf(node.callee)?.variable as VariableInfo, caller, isInLoop });
    const isFunction = t.isFunction(node);
    forEachChild(node, (child) =>
      isFunction ? visit(child, node, false) : visit(child, caller, isInLoop || t.isLoop(node)),
    );
  };
  visit(root, root, false);
  return calls;
}

function twinOf({ variable, fn, body }: Candidate): t.FunctionExpression {
  // An empty statement stands where guards expect a prologue.
  const block = t.blockStatement([t.emptyStatement(), ...body.body], blockOf(fn).directives);
  const twin = clone(t.functionExpression(t.identifier(variable.name), fn.params as t.Identifier[], block));
  setOrigin(twin, originOf(fn));
  return twin;
}

function nameOf(variable: VariableInfo, emit: Emitter): t.Identifier {
  return emit.name(`twin_${variable.name}`);
}

/**
 * There is no twin where the caller's source has been sent, nor before its module has run. The function's own name
 * is read in any case, since that throws if it is not yet initialised.
 */
function redirect(call: t.CallExpression, twin: t.Identifier): void {
  const own = call.callee as t.Identifier;
  const chosen = t.conditionalExpression(isOfType(twin, "function"), clone(twin), clone(own));
  call.callee = t.sequenceExpression([own, chosen]);
  setOrigin(call.callee, originOf(own));
}
