// Leaves only two ways to bind a variable: a declaration in a block, and an assignment. `var` is hoisted, and the
// targets in the heads of `for…of`, `for…in` and `catch` move into their bodies.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { assign, declare, type Emitter } from "../emit.ts";
import {
  asUser,
  blockOf,
  boundIdentifiers,
  clone,
  contains,
  forEachFunction,
  mapChildren,
  originOf,
  rewrite,
} from "../tree.ts";

export function lowerBindings({ root, emit, sharesParameters }: Staged): void {
  rewrite(root, (node) => {
    if (t.isForXStatement(node)) moveLoopTarget(node, emit);
    else if (t.isCatchClause(node)) moveCatchTarget(node, emit);
    return undefined;
  });
  forEachFunction(root, (fn) => hoistVariables(fn, fn === root && sharesParameters));
}

function moveLoopTarget(loop: t.ForXStatement, emit: Emitter): void {
  const { left } = loop;
  const item = emit.name("item");
  const head: t.ObjectProperty[] = [t.objectProperty(t.identifier("item"), emit.name("item"))];
  let first: t.Statement;
  if (t.isVariableDeclaration(left)) {
    left.declarations[0].init = item;
    first = left;
    // In `for (const x of f(x))`, the second x is the loop's own, and not yet initialised.
    for (const { name } of left.kind === "var" ? [] : boundIdentifiers(left)) {
      if (!contains(loop.right, (node) => t.isIdentifier(node, { name }))) continue;
      head.push(t.objectProperty(t.identifier(name), t.identifier(name), false, true));
    }
  } else first = t.expressionStatement(asUser(assign(left, item), left));
  const isAsync = t.isForOfStatement(loop) && loop.await;
  loop.left = declare("const", isAsync ? emit.name("item") : t.objectPattern(head));
  loop.body = t.blockStatement([first, loop.body]);
}

function moveCatchTarget(clause: t.CatchClause, emit: Emitter): void {
  const caught = emit.frame("caught", [emit.name("e")]);
  const { param } = clause;
  const first = param
    ? asUser(t.variableDeclaration("let", [asUser(t.variableDeclarator(param, caught), param)]), param)
    : t.expressionStatement(caught);
  clause.param = emit.name("e");
  clause.body = t.blockStatement([first, clause.body]);
}

/** The staged statements will stand in a block, where a function cannot share its name as it can at the top. */
function hoistVariables(fn: t.Function, sharesParameters: boolean): void {
  const block = blockOf(fn);
  const hoisted = new Map<string, t.Identifier>();
  const assignments = (declaration: t.VariableDeclaration): t.Expression[] =>
    declaration.declarations.flatMap((declarator) => {
      for (const id of boundIdentifiers(declarator.id))
        if (!hoisted.has(id.name)) hoisted.set(id.name, clone(id));
      return declarator.init ? [asUser(assign(declarator.id as t.LVal, declarator.init), declarator)] : [];
    });
  const isVar = (node: t.Node | null | undefined): node is t.VariableDeclaration =>
    t.isVariableDeclaration(node, { kind: "var" }) && originOf(node) !== undefined;
  const visit = (node: t.Node): t.Node => {
    if (t.isExpression(node) || t.isFunction(node) || t.isClass(node)) return node;
    if (t.isForStatement(node) && isVar(node.init)) {
      const parts = assignments(node.init);
      node.init = parts.length === 0 ? null : t.sequenceExpression(parts);
    }
    if (!isVar(node)) return mapChildren(node, visit);
    const parts = assignments(node);
    return parts.length === 0 ? t.emptyStatement() : t.expressionStatement(t.sequenceExpression(parts));
  };
  mapChildren(block, visit);

  const parameters = new Set(fn.params.flatMap(boundIdentifiers).map(({ name }) => name));
  const functions = block.body.filter((node) => t.isFunctionDeclaration(node));
  const shared = functions.filter(({ id }) => {
    const name = id?.name ?? "";
    return (
      hoisted.has(name) || parameters.has(name) || functions.filter((one) => one.id?.name === name).length > 1
    );
  });
  const early = shared.map((declaration) => {
    const id = declaration.id as t.Identifier;
    hoisted.set(id.name, clone(id));
    const value = { ...declaration, type: "FunctionExpression", id: null } as unknown as t.FunctionExpression;
    return t.expressionStatement(assign(t.identifier(id.name), value));
  });
  const declarators = [...hoisted.values()]
    .filter(({ name }) => !sharesParameters || !parameters.has(name))
    .map((id) => (parameters.has(id.name) ? t.variableDeclarator(id) : asUser(t.variableDeclarator(id), fn)));
  const head =
    declarators.length === 0 ? [] : [t.variableDeclaration(sharesParameters ? "let" : "var", declarators)];
  block.body = [
    ...head,
    ...early,
    ...block.body.filter((node) => !shared.includes(node as t.FunctionDeclaration)),
  ];
}
