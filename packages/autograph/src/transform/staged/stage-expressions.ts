// Operators, properties, calls and literals become calls of the runtime, in the same order of evaluation.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { arrow, type Emitter, member, method, namedAfter, place } from "../emit.ts";
import { hasDirective, isDirectEval, mapChildren, originOf, setOrigin, suspends } from "../tree.ts";
import { isMember, isOrdinary, keyOf, mutableVariable, referenceTo } from "./references.ts";

export function stageExpressions(body: Staged): void {
  // Each rule builds its call around the user's operands, which are then staged in their turn.
  const visit = (node: t.Node): t.Node => mapChildren((originOf(node) && stage(node, body)) ?? node, visit);
  body.root.body = visit(body.root.body) as t.BlockStatement;
}

/** In a condition only truth matters, so the operands of `&&` and `||` need not have types that merge. */
export function asCondition(node: t.Expression, emit: Emitter): t.Expression {
  if (t.isUnaryExpression(node, { operator: "!" })) node.argument = asCondition(node.argument, emit);
  else if (t.isLogicalExpression(node) && node.operator !== "??") {
    node.left = emit.runtime("truth", [asCondition(node.left, emit)], node.left);
    node.right = emit.runtime("truth", [asCondition(node.right, emit)], node.right);
  }
  return node;
}

/** The call stays where it is, since it sees the scope around it. */
function stageEval(node: t.CallExpression, { depth, unit, emit }: Staged): t.Expression {
  const [code] = node.arguments;
  const isStrict = unit.settings.format === "module" || hasDirective(unit.file.program, "use strict");
  if (t.isExpression(code))
    node.arguments[0] = emit.runtime("beforeEval", [code, place(node), t.identifier("eval"), isStrict]);
  const own = (originOf(node)?.visible ?? []).filter((variable) => variable.depth >= depth);
  const handles = own.filter(({ isAssigned }) => isAssigned).map((one) => arrow([], emit.handle(one)));
  const after = emit.runtime("afterEval", [node, t.valueToNode(own.map(({ name }) => name))], node);
  after.arguments.push(t.arrayExpression(handles));
  native(node.callee);
  native(node);
  return after;
}

/** Keeps a node as it is, though its parts are still staged. */
function native<Given extends t.Node>(node: Given): Given {
  setOrigin(node, undefined);
  return node;
}

function stage(node: t.Node, body: Staged): t.Node | undefined {
  const { emit } = body;
  switch (node.type) {
    case "Identifier":
      return stageRead(node, body);
    case "MemberExpression":
      if (isBuildConstant(node)) return native(node);
      if (isOrdinary(node)) return emit.runtime("get", [node.object, keyOf(node)], node.property);
      return originOf(node)?.privateField || t.isSuper(node.object)
        ? member(referenceTo(node, emit), "value")
        : node;
    case "BinaryExpression":
      return stageBinary(node, emit);
    case "UnaryExpression":
      return stageUnary(node, emit);
    case "UpdateExpression": {
      const target = assignable(node.argument);
      if (!target) return Object.assign(node, { argument: native(node.argument) });
      return method(referenceTo(target, emit), "increment", [node.operator, node.prefix], node);
    }
    case "AssignmentExpression":
      return stageAssignment(node, emit);
    case "LogicalExpression":
      return stageLogical(node, emit);
    case "ConditionalExpression": {
      const { consequent, alternate } = node;
      const test = asCondition(node.test, emit);
      if (suspends(consequent) || suspends(alternate)) {
        return t.conditionalExpression(emit.runtime("isPlainlyTrue", [test], node), consequent, alternate);
      }
      return emit.runtime("conditional", [test, arrow([], consequent), arrow([], alternate)], node);
    }
    case "ExpressionStatement":
      if (t.isCallExpression(node.expression))
        node.expression.extra = { ...node.expression.extra, isStatement: true };
      return node;
    case "CallExpression":
      return isDirectEval(node as t.Node) ? stageEval(node, body) : stageCall(node, emit);
    case "NewExpression":
      if (t.isV8IntrinsicIdentifier(node.callee)) return node;
      return emit.runtime("new", [node.callee, argumentsOf(node), labelOf(node.callee)], node);
    case "TaggedTemplateExpression":
      native(node.quasi);
      if (isMember(node.tag)) native(node.tag);
      return node;
    case "TemplateLiteral":
      return node.expressions.length === 0 ? node : stageTemplate(node, emit);
    case "RegExpLiteral":
      return emit.runtime("created", [native(node)]);
    case "ArrayExpression":
      return stageArray(node, emit);
    case "ObjectExpression":
      node.properties.forEach((property, at) => prepareProperty(property, at, emit));
      return emit.runtime("created", [native(node)]);
    case "SpreadElement":
      return t.spreadElement(emit.runtime("spread", [node.argument], node));
    case "AwaitExpression":
    case "YieldExpression":
      node.argument = emit.frame("suspend", [node.argument ?? t.buildUndefinedNode()], node);
      return emit.frame("resume", [native(node)]);
    default:
      return undefined;
  }
}

function stageRead(node: t.Identifier, { emit, depth }: Staged): t.Expression | undefined {
  const { variable, isRead, isInParameters, depth: usedAt } = originOf(node) ?? {};
  if (!variable || !isRead || isInParameters || variable.kind === "constant") return undefined;
  // A function's own variable is never outside state to that function.
  const isOwn = variable.depth >= depth && variable.depth === usedAt && !variable.isPerIteration;
  return isOwn ? undefined : emit.runtime("read", [emit.handle(variable)], node);
}

/** What bundlers replace as text, and so must find as it was written. */
function isBuildConstant(node: t.MemberExpression): boolean {
  if (t.matchesPattern(node, "process.env.NODE_ENV")) return Boolean(native(node.object));
  return t.isMetaProperty(node.object)
    ? node.object.meta.name === "import"
    : t.isMemberExpression(node.object) && isBuildConstant(node.object);
}

function isUndeclared(node: t.Node): boolean {
  return t.isIdentifier(node) && (originOf(node)?.variable?.isGlobal ?? true);
}

function stageBinary(node: t.BinaryExpression, emit: Emitter): t.Expression {
  const { operator, left, right } = node;
  if (t.isPrivateName(left) || operator === "|>") return node;
  if (operator === "in" || operator === "instanceof") return emit.runtime(operator, [left, right], node);
  const isTypeTest = t.isUnaryExpression(left, { operator: "typeof" }) && !isUndeclared(left.argument);
  if (isTypeTest && t.isStringLiteral(right) && /^[!=]=/.test(operator)) {
    const hasType = emit.runtime("hasType", [left.argument, right], node);
    return operator[0] === "=" ? hasType : emit.runtime("unary", ["!", hasType], node);
  }
  return emit.runtime("binary", [operator, left, right], node);
}

function stageUnary(node: t.UnaryExpression, emit: Emitter): t.Expression {
  const { operator, argument } = node;
  if (operator === "void" || operator === "throw" || t.isNumericLiteral(argument)) return node;
  if (operator === "delete") {
    if (isMember(argument) && isOrdinary(argument))
      return emit.runtime("delete", [argument.object, keyOf(argument)], node);
    if (isMember(argument) || t.isIdentifier(argument)) native(argument);
    return node;
  }
  if (operator !== "typeof")
    return emit.runtime("unary", [operator, asNegated(operator, argument, emit)], node);
  if (!isUndeclared(argument)) return emit.runtime("typeOf", [argument], node);
  const read = arrow([], t.identifier((argument as t.Identifier).name));
  return emit.runtime("typeOfUndeclared", [t.unaryExpression("typeof", native(argument)), read], node);
}

function asNegated(operator: string, argument: t.Expression, emit: Emitter): t.Expression {
  return operator === "!" && t.isLogicalExpression(argument) ? asCondition(argument, emit) : argument;
}

/** The target, unless assigning to it is JavaScript's own affair, as for a constant, where it throws. */
function assignable(target: t.Node): t.MemberExpression | t.Identifier | undefined {
  return isMember(target) || (t.isIdentifier(target) && mutableVariable(target)) ? target : undefined;
}

function stageAssignment(node: t.AssignmentExpression, emit: Emitter): t.Expression {
  const target = assignable(node.left);
  if (!target) return Object.assign(node, { left: native(node.left) });
  const operator = node.operator.slice(0, -1);
  const isLogical = operator === "&&" || operator === "||" || operator === "??";
  const right = operator === "" || isLogical ? namedAfter(target, node.right) : node.right;
  if (operator === "") {
    const variable = mutableVariable(target);
    if (variable) return emit.runtime("write", [right, emit.handle(variable)]);
    if (isMember(target) && isOrdinary(target))
      return emit.runtime("set", [target.object, keyOf(target), right], node);
    return method(referenceTo(target, emit), "assign", [right], node);
  }
  const reference = referenceTo(target, emit);
  if (!isLogical) return method(method(reference, "load", []), "combine", [operator, right], node);
  if (suspends(right)) return t.assignmentExpression(node.operator, member(reference, "plainValue"), right);
  return method(reference, "logical", [operator, arrow([], right)], node);
}

function stageLogical(node: t.LogicalExpression, emit: Emitter): t.Expression {
  const { operator, left, right } = node;
  if (!suspends(right)) return emit.runtime("logical", [operator, left, arrow([], right)], node);
  if (operator === "??") return node;
  const holds = emit.runtime("isPlainlyTrue", [left], node);
  const tested = member(emit.name("w"), "tested");
  return operator === "&&"
    ? t.conditionalExpression(holds, right, tested)
    : t.conditionalExpression(holds, tested, right);
}

function argumentsOf(node: t.CallExpression | t.NewExpression): t.Expression {
  return t.arrayExpression(node.arguments as (t.Expression | t.SpreadElement)[]);
}

function labelOf(callee: t.Node): string {
  if (t.isIdentifier(callee)) return originOf(callee) ? callee.name : "(intermediate value)";
  if (t.isThisExpression(callee)) return "this";
  if (t.isCallExpression(callee)) return `${labelOf(callee.callee)}(...)`.slice(-60);
  if (!t.isMemberExpression(callee)) return "(intermediate value)";
  const { object, property, computed } = callee;
  if (t.isPrivateName(property)) return `${labelOf(object)}.#${property.id.name}`;
  return (
    labelOf(object) +
    (computed
      ? `[${t.isIdentifier(property) ? property.name : "..."}]`
      : `.${(property as t.Identifier).name}`)
  );
}

function stageCall(node: t.CallExpression, emit: Emitter): t.Expression {
  const { callee } = node;
  if (t.isSuper(callee)) {
    node.arguments = node.arguments.map((one) =>
      t.isExpression(one) ? emit.runtime("superArgument", [one]) : one,
    );
    const check = emit.runtime("beforeSuper", [arrow([], t.thisExpression())], node);
    return t.sequenceExpression([check, emit.runtime("created", [native(node)])]);
  }
  // Bundlers must find an import as it was written.
  const isRequire = t.isIdentifier(callee, { name: "require" }) && isUndeclared(callee);
  if (t.isImport(callee) || t.isV8IntrinsicIdentifier(callee) || isRequire)
    return Object.assign(node, { callee: native(callee) });
  const takesList =
    ["Math.max", "Math.min"].some((name) => t.matchesPattern(callee, name)) &&
    node.arguments.some((one) => t.isSpreadElement(one));
  const args = argumentsOf(node);
  // As the user's own array literal, the arguments may become a run-time list.
  if (takesList) setOrigin(args, originOf(node));
  const rest = [args, labelOf(callee)];
  if (node.extra?.isOnReference) return method(callee, "call", rest, node);
  if (isMember(callee) && !isBuildConstant(callee)) {
    const loaded = method(referenceTo(callee, emit, { isCallee: true }), "load", [], callee.property);
    return method(loaded, "call", node.extra?.isStatement ? [...rest, true] : rest, callee.property);
  }
  if (isMember(callee)) return Object.assign(node, { callee: native(callee) });
  // Nobody swaps an imported function between calls, and a guard for each would slow every call.
  if (originOf(callee)?.variable?.kind === "watched" && !isUndeclared(callee)) native(callee);
  return emit.runtime(node.extra?.isStatement ? "run" : "call", [callee, ...rest], node);
}

function stageTemplate(node: t.TemplateLiteral, emit: Emitter): t.Expression {
  const parts = node.quasis.flatMap((text, at) => {
    const value = node.expressions[at] as t.Expression | undefined;
    return [
      t.stringLiteral(text.value.cooked ?? ""),
      ...(value ? [emit.runtime("part", [value], value)] : []),
    ];
  });
  return emit.runtime("template", [t.arrayExpression(parts)], node);
}

function prepareProperty(
  property: t.ObjectExpression["properties"][number],
  at: number,
  emit: Emitter,
): void {
  if (t.isSpreadElement(property)) {
    const operation = at === 0 ? "spreadProperties" : "spreadOverProperties";
    native(property).argument = emit.runtime(operation, [property.argument], property.argument);
  } else if (t.isObjectProperty(property) && property.shorthand) {
    // Only in shorthand is `__proto__` an ordinary key.
    const isProto = t.isIdentifier(property.key, { name: "__proto__" });
    Object.assign(
      property,
      { shorthand: false },
      isProto && { key: t.stringLiteral("__proto__"), computed: true },
    );
  }
}

function stageArray(node: t.ArrayExpression, emit: Emitter): t.Expression {
  const spreads = node.elements.filter((element) => t.isSpreadElement(element));
  if (spreads.length === 0) return emit.runtime("created", [native(node)]);
  for (const spread of spreads) {
    spread.argument = emit.runtime("spreadInArray", [spread.argument], spread);
    native(spread);
  }
  const array = emit.runtime("arrayOfSpreads", [node], node);
  native(node);
  return array;
}
