// Gives each variable that is assigned to a handle, through which the journal can read and write it. A variable
// of the staged body gets one where it is declared, and one from outside gets one at the top.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { arrow, assign, declare, type Emitter } from "../emit.ts";
import { blockOf, boundIdentifiers, forEachChild, originOf, type VariableInfo } from "../tree.ts";

export function declareHandles({ root, depth, emit }: Staged): void {
  /** Each with its first use, which is where a stack trace should point if it is missing. */
  const captured = new Map<VariableInfo, t.Node>();
  const mutablesIn = (pattern: t.Node): VariableInfo[] =>
    boundIdentifiers(pattern).flatMap((id) => {
      const variable = originOf(id)?.variable;
      return variable?.kind === "mutable" ? [variable] : [];
    });
  const local = (variable: VariableInfo): t.VariableDeclarator =>
    t.variableDeclarator(emit.handle(variable), localHandle(variable, emit));
  const constant = (variables: VariableInfo[]): t.Statement[] =>
    variables.length === 0 ? [] : [t.variableDeclaration("const", variables.map(local))];

  const visit = (node: t.Node): void => {
    forEachChild(node, visit);
    const variable = originOf(node)?.variable;
    if (variable && variable.kind !== "constant" && variable.depth < depth && !captured.has(variable))
      captured.set(variable, node);
    if (t.isVariableDeclaration(node)) {
      node.declarations = node.declarations.flatMap((one) => [
        one,
        ...(originOf(one) ? mutablesIn(one.id).map(local) : []),
      ]);
    } else if (t.isBlockStatement(node)) {
      const functions = node.body.flatMap((one) =>
        t.isFunctionDeclaration(one) && one.id ? mutablesIn(one.id) : [],
      );
      prepend(node, constant([...new Set(functions)]));
    } else if (t.isFunction(node) && originOf(node)) {
      prepend(blockOf(node), constant(node.params.flatMap(mutablesIn)));
    }
  };
  visit(root);

  const outer = [...captured].map(([variable, use]) => {
    const closures = accessors(variable, emit, use).slice(0, variable.kind === "mutable" ? 2 : 1);
    return declare(
      "const",
      emit.handle(variable),
      emit.runtime("captured", [variable.name, variable.id, ...closures]),
    );
  });
  prepend(blockOf(root), outer);
}

/** Makes a handle on the variable of that name where this code stands. */
export function localHandle(variable: VariableInfo, emit: Emitter): t.Expression {
  return emit.runtime("local", [variable.name, ...accessors(variable, emit)]);
}

/** The hoisted `var`s stay first, since they must stand outside the block that the rest goes in. */
function prepend({ body }: t.BlockStatement, statements: t.Statement[]): void {
  body.splice(t.isVariableDeclaration(body[0], { kind: "var" }) ? 1 : 0, 0, ...statements);
}

function accessors({ name }: VariableInfo, emit: Emitter, use?: t.Node): t.Expression[] {
  const id = (): t.Identifier => Object.assign(t.identifier(name), { loc: use?.loc });
  return [arrow([], id()), arrow([emit.name("v")], assign(id(), emit.name("v")))];
}
