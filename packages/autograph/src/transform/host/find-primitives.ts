// Finds the variables that hold no tensor once a function's parameters are tested at entry. The flow analysis cannot,
// since it sees all calls of a function as one.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import {
  boundIdentifiers,
  contains,
  forEachChild,
  isDirectEval,
  optsOut,
  originOf,
  type VariableInfo,
} from "../tree.ts";
import { findKnownFunctions } from "./plain-results.ts";

export function findPrimitives({ file, settings }: Unit): void {
  if (contains(file, (node) => isDirectEval(node) || t.isWithStatement(node))) return;
  /** For each variable, all that is stored in it. `undefined` stands for what cannot be told. */
  const stored = new Map<VariableInfo, (t.Expression | undefined)[]>();
  const declared = new Set<VariableInfo>();

  const note = (target: t.Node, value: t.Expression | undefined): void => {
    for (const id of t.isMemberExpression(target) ? [] : boundIdentifiers(target)) {
      const variable = originOf(id)?.variable;
      if (!variable) continue;
      // A trace can leave a tensor in a captured variable where the code stores a number.
      const isKnown = id === target && originOf(id)?.depth === variable.depth;
      stored.set(variable, [...(stored.get(variable) ?? []), isKnown ? value : undefined]);
    }
  };
  const visit = (node: t.Node): void => {
    if (t.isVariableDeclarator(node)) {
      const variable = originOf(node.id)?.variable;
      if (variable) declared.add(variable);
      if (node.init) note(node.id, node.init);
    } else if (t.isAssignmentExpression(node)) note(node.left, node.operator === "=" ? node.right : node);
    else if (t.isUpdateExpression(node)) note(node.argument, node);
    else if (t.isForOfStatement(node)) note(node.left, undefined);
    else if (t.isCatchClause(node) && node.param) note(node.param, undefined);
    else if (t.isFunction(node)) {
      for (const id of node.params.flatMap(boundIdentifiers)) {
        const variable = originOf(id)?.variable;
        if (variable?.isTestedAtEntry) declared.add(variable);
        else note(id, undefined);
      }
      if (t.isFunctionDeclaration(node) && node.id) note(node.id, undefined);
    }
    forEachChild(node, (child) => {
      const variable = originOf(child)?.variable;
      if (variable && t.isBinaryExpression(node) && isArithmetic(node)) variable.isOperand = true;
      visit(child);
    });
  };
  visit(file);
  // A function that opts out can store anything in the variables around it.
  const isSeenWhole = !contains(file, optsOut);
  for (const variable of declared) variable.isPlain = isSeenWhole;
  const functions = findKnownFunctions(file, settings.format === "script");
  for (const [variable, { tested }] of functions) {
    variable.entryTests = tested;
    variable.returnsPrimitive = true;
  }
  for (let hasChanged = true; hasChanged;) {
    hasChanged = false;
    for (const [variable, { results }] of functions) {
      if (!variable.returnsPrimitive || results.every(isPrimitive)) continue;
      variable.returnsPrimitive = false;
      hasChanged = true;
    }
    for (const variable of declared) {
      if (!variable.isPlain || stored.get(variable)?.every((value) => value && isPrimitive(value)) !== false)
        continue;
      variable.isPlain = false;
      hasChanged = true;
    }
  }
}

/** Whether an expression is a number, or the result of an operator that coerces its operands. */
export function isArithmetic(node: t.Node): boolean {
  if (t.isAssignmentExpression(node)) return !/^(?:&&|\|\||\?\?)?=$/.test(node.operator);
  if (t.isBinaryExpression(node)) return !/^(?:[!=]==?|in|instanceof)$/.test(node.operator);
  if (t.isUnaryExpression(node)) return "+-~".includes(node.operator);
  return t.isNumericLiteral(node) || t.isUpdateExpression(node) || isMathCall(node);
}

export function isGlobal(node: t.Node, name: RegExp): boolean {
  const variable = originOf(node)?.variable;
  return (
    variable !== undefined && variable.isGlobal && variable.kind !== "mutable" && name.test(variable.name)
  );
}

export function isMathCall(node: t.Node): boolean {
  return (
    t.isCallExpression(node) &&
    t.isMemberExpression(node.callee) &&
    !node.callee.computed &&
    isGlobal(node.callee.object, /^Math$/)
  );
}

function isNullish(node: t.Node): boolean {
  return (
    t.isNullLiteral(node) || isGlobal(node, /^undefined$/) || t.isUnaryExpression(node, { operator: "void" })
  );
}

function isString(node: t.Node): boolean {
  if (t.isBinaryExpression(node, { operator: "+" })) return isString(node.right) || isString(node.left);
  return (
    t.isStringLiteral(node) || t.isTemplateLiteral(node) || t.isUnaryExpression(node, { operator: "typeof" })
  );
}

/** Whether an operator means the same whatever its operands are. */
export function isAlwaysPlain({ operator, left, right }: t.BinaryExpression): boolean {
  if (operator === "in" || operator === "instanceof") return true;
  if (operator === "+") return isString(right) || isString(left);
  return (
    /^[!=]=/.test(operator) &&
    [left, right].some((side) => isNullish(side) || (operator.length === 3 && isString(side)))
  );
}

/** Whether a call is of a known function, and is sure to run its own body and not the copy for tensors. */
export function passesEntryTests({ callee, arguments: args }: t.CallExpression): boolean {
  const tested = originOf(callee)?.variable?.entryTests;
  if (!tested || args.some((one) => t.isSpreadElement(one))) return false;
  return args.every((one, at) => !tested.includes(at) || isPrimitive(one));
}

/** Whether an expression cannot give an object with operators of its own. */
export function isPrimitive(node: t.Node): boolean {
  if (originOf(node)?.isPlain) return true;
  switch (node.type) {
    case "Identifier":
      return originOf(node)?.variable?.isPlain === true || isGlobal(node, /^(?:undefined|NaN|Infinity)$/);
    case "UnaryExpression":
      return node.operator.length > 1 || isPrimitive(node.argument);
    case "UpdateExpression":
      return isPrimitive(node.argument);
    case "BinaryExpression":
      return (isPrimitive(node.right) && isPrimitive(node.left)) || isAlwaysPlain(node);
    case "LogicalExpression":
      return isPrimitive(node.right) && isPrimitive(node.left);
    case "ConditionalExpression":
      return isPrimitive(node.consequent) && isPrimitive(node.alternate);
    case "AssignmentExpression":
      return isPrimitive(node.right) && (node.operator === "=" || isPrimitive(node.left));
    case "MemberExpression":
      return isGlobal(node.object, /^(?:Math|Number)$/);
    case "CallExpression":
      if (isMathCall(node)) return node.arguments.every(isPrimitive);
      return originOf(node.callee)?.variable?.returnsPrimitive === true && passesEntryTests(node);
    default:
      return t.isLiteral(node);
  }
}
