// What a loop's own text says about how to stage it.
import * as t from "@babel/types";
import { boundIdentifiers, contains, originOf, type VariableInfo } from "../tree.ts";

/** Takes a leading `loopOptions({…})` out of a loop's body, and gives it. */
export function takeLoopOptions(loop: t.Loop): t.Expression | undefined {
  const body = t.isForXStatement(loop) ? (loop.body as t.BlockStatement).body.at(-1) : loop.body;
  const first = t.isBlockStatement(body) ? body.body[0] : undefined;
  if (!t.isExpressionStatement(first) || !t.isCallExpression(first.expression)) return undefined;
  const { callee } = first.expression;
  const name = t.isMemberExpression(callee) && !callee.computed ? callee.property : callee;
  if (!t.isIdentifier(name, { name: "loopOptions" })) return undefined;
  (body as t.BlockStatement).body.shift();
  return first.expression;
}

export interface Counting {
  readonly operator: "<" | "<=" | ">" | ">=";
  readonly counter: t.Expression;
  readonly bound: t.Expression;
  readonly step: number;
}

/** The parts of `for (let i = …; i < bound; i += step)`, if nothing else assigns to the counter. */
export function countingOf(loop: t.Loop): Counting | undefined {
  if (!t.isForStatement(loop) || !t.isBinaryExpression(loop.test) || !loop.update) return undefined;
  const { operator, left, right } = loop.test;
  const variable = t.isIdentifier(left) ? originOf(left)?.variable : undefined;
  if (!variable || !t.isVariableDeclaration(loop.init)) return undefined;
  if (!boundIdentifiers(loop.init).some(({ name }) => name === variable.name)) return undefined;
  const step = stepOf(loop.update, variable);
  const rises = operator === "<" || operator === "<=";
  if (!step || !Number.isInteger(step) || (step > 0 ? !rises : operator !== ">" && operator !== ">="))
    return undefined;
  const assigns = (node: t.Node): boolean =>
    (t.isAssignmentExpression(node) || t.isUpdateExpression(node)) &&
    boundIdentifiers(t.isUpdateExpression(node) ? node.argument : node.left).some(
      (id) => originOf(id)?.variable === variable,
    );
  if ([loop.init, right, loop.body].some((part) => contains(part, assigns))) return undefined;
  return { operator: operator as Counting["operator"], counter: left as t.Identifier, bound: right, step };
}

function stepOf(update: t.Expression, variable: VariableInfo): number | undefined {
  if (t.isUpdateExpression(update) && originOf(update.argument)?.variable === variable) {
    return update.operator === "++" ? 1 : -1;
  }
  if (!t.isAssignmentExpression(update) || originOf(update.left)?.variable !== variable) return undefined;
  if (!t.isNumericLiteral(update.right)) return undefined;
  return update.operator === "+="
    ? update.right.value
    : update.operator === "-="
      ? -update.right.value
      : undefined;
}

/** The loop's own variables of which each iteration needs a copy. */
export function perIterationVariables(loop: t.Loop): VariableInfo[] {
  if (!t.isForStatement(loop) || !t.isVariableDeclaration(loop.init)) return [];
  return boundIdentifiers(loop.init).flatMap((id) => {
    const variable = originOf(id)?.variable;
    return variable?.isPerIteration ? [variable] : [];
  });
}
