// A closure with `super(…)` in it makes the engine look the parent class up at every construction, staged or not,
// and keeps it from inlining. So where a constructor starts with that call, its prologue makes the call itself, and
// only the arguments and the rest of the body are staged in closures.
import * as t from "@babel/types";
import type { Emitter } from "../emit.ts";
import { boundIdentifiers, clone, contains, isDirectEval, originOf, setOrigin } from "../tree.ts";

/** The staged path of a derived constructor, if it has that form. `stage` gives that of any other function. */
export function withLeadingSuper(
  fn: t.Function,
  emit: Emitter,
  stage: (part: t.Function) => t.Statement,
): t.Statement | undefined {
  const origin = originOf(fn);
  if (!origin?.isDerived || !t.isBlockStatement(fn.body)) return undefined;
  const [first, ...rest] = fn.body.body;
  if (!t.isExpressionStatement(first) || !isSuperCall(first.expression)) return undefined;
  const args = first.expression.arguments;
  const isTangled = (node: t.Node): boolean => isSuperCall(node) || isDirectEval(node);
  if ([...fn.params, ...args, ...rest].some((node) => contains(node, isTangled))) return undefined;
  if (!args.every((argument) => standsAlone(argument, fn))) return undefined;

  const part = (statements: t.Statement[]): t.Statement => {
    const made = { ...fn, body: { ...fn.body, body: statements } } as t.Function;
    setOrigin(made, { ...origin, isDerived: undefined });
    return stage(made);
  };
  const staged = args.map((argument) => {
    if (t.isSpreadElement(argument)) return t.spreadElement(bare(argument.argument));
    if (isSettled(argument)) return emit.runtime("superArgument", [bare(argument as t.Expression)]);
    const result = t.returnStatement(argument as t.Expression);
    setOrigin(result, originOf(argument));
    return emit.runtime("superArgument", [(part([result]) as t.ReturnStatement).argument as t.Expression]);
  });
  const call = Object.assign(t.callExpression(t.super(), staged), { loc: first.expression.loc });
  return t.blockStatement([t.expressionStatement(emit.runtime("created", [call])), part(rest)]);
}

function isSuperCall(node: t.Node): node is t.CallExpression {
  return t.isCallExpression(node) && t.isSuper(node.callee);
}

/** Whether an argument shares nothing with the rest of the body but parameters that never change. */
function standsAlone(argument: t.Node, fn: t.Function): boolean {
  const variablesOf = (params: t.Node[]): unknown[] =>
    params.flatMap(boundIdentifiers).map((id) => originOf(id)?.variable);
  // The array of a rest parameter is not known to be new until the body starts, so it may only be spread.
  if (t.isSpreadElement(argument)) {
    const rest = variablesOf(
      fn.params.filter((param) => t.isRestElement(param) && t.isIdentifier(param.argument)),
    );
    return isSettled(argument.argument) && rest.includes(originOf(argument.argument)?.variable);
  }
  const parameters = variablesOf(fn.params.filter((param) => !t.isRestElement(param)));
  return !contains(argument, (node) => {
    const variable = originOf(node)?.variable;
    if (!variable) return t.isThisExpression(node) || t.isSuper(node);
    const isOwn = variable.depth === originOf(fn)?.depth;
    return isOwn && (variable.kind !== "constant" || !parameters.includes(variable));
  });
}

/** Whether it means the same staged and not. */
function isSettled(node: t.Node): boolean {
  return t.isIdentifier(node)
    ? originOf(node)?.variable?.kind === "constant"
    : t.isNumericLiteral(node) || t.isStringLiteral(node);
}

/** A copy that no later pass takes for the user's code. */
function bare(node: t.Expression): t.Expression {
  const copy = clone(node);
  setOrigin(copy, undefined);
  return copy;
}
