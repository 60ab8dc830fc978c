// A function that calls itself with numbers has no need to ask again, at each level, whether it is staged and what
// its arguments are. So those calls go to a twin with neither test:
//
//   var $twin_f = function f(n) { the body };
//
// Inside the twin, `f` is the twin, and a stack trace shows the same names and lines as it would have.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { declare, type Emitter, isOfType } from "../emit.ts";
import { blockOf, clone, contains, forEachFunction, originOf, setOrigin } from "../tree.ts";
import { passesEntryTests } from "./find-primitives.ts";
import { cannotBeCopied } from "./split-by-operands.ts";

export function twinRecursions({ file, emit, isGuarded }: Unit): void {
  if (!isGuarded) return;
  const twinsFor = (statements: t.Statement[]): t.Statement[] =>
    statements.flatMap(declaredFunctions).flatMap(({ id, fn }) => twinOf(id, fn, emit) ?? []);
  forEachFunction(file, (fn) => {
    const { body } = blockOf(fn);
    // They go just after the prologue.
    body.splice(1, 0, ...twinsFor(body));
  });
  file.program.body.unshift(...twinsFor(file.program.body));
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

function twinOf(id: t.Identifier, fn: t.Function, emit: Emitter): t.Statement | undefined {
  const variable = originOf(id)?.variable;
  if (!variable?.entryTests) return undefined;
  // The user's statements, without the prologue and the tests at entry.
  const body = t.blockStatement(blockOf(fn).body.filter((statement) => originOf(statement)));
  if (contains(body, (node) => cannotBeCopied(node) || t.isThisExpression(node))) return undefined;
  const calls: t.CallExpression[] = [];
  let mentions = 0;
  t.traverseFast(body, (node) => {
    if (originOf(node)?.variable === variable) mentions++;
    if (t.isCallExpression(node) && originOf(node.callee)?.variable === variable && passesEntryTests(node))
      calls.push(node);
  });
  // The twin must never get out, nor be given what only the function itself can handle.
  if (calls.length === 0 || calls.length < mentions) return undefined;

  // An empty statement stands where guards expect a prologue.
  const copied = t.blockStatement([t.emptyStatement(), ...body.body], blockOf(fn).directives);
  const twin = clone(t.functionExpression(t.identifier(id.name), fn.params as t.Identifier[], copied));
  setOrigin(twin, originOf(fn));
  const name = (): t.Identifier => emit.name(`twin_${id.name}`);
  for (const call of calls) {
    // There is no twin where the function's source has been sent, nor before its module has run.
    const callee = t.conditionalExpression(isOfType(name(), "function"), name(), call.callee as t.Expression);
    setOrigin(callee, originOf(call.callee));
    call.callee = callee;
  }
  return declare("var", name(), twin);
}
