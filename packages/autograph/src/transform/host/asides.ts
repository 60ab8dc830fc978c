// An aside is code that plain values never run, such as a staged body. It stands in a closure that is called on the
// spot, since an engine inlines a function by the size of its own bytecode, whether that runs or not.
//
// A closure that captures a parameter, or `this`, makes the engine keep it on the heap at every call. So an aside is
// passed them, and two at a time, which is the shortest form of call:
//
//   (($this, a) => (b) => { … })(this, a)(b)
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { arrow, type Emitter } from "../emit.ts";
import { isField } from "../staged/isolate-initializers.ts";
import { boundIdentifiers, cannotBeCopied, contains, isDirectEval, mapChildren, originOf } from "../tree.ts";

interface Passing {
  /** The function that it stands in, if it runs that one's body and so may use its `this`. */
  readonly within?: t.Function;
  /** The values of its last parameters. The others are named after the variables that they are given. */
  readonly values?: readonly t.Expression[];
}

export function aside(
  closure: t.ArrowFunctionExpression,
  { within, values = [] }: Passing = {},
): t.Expression {
  const named = (closure.params as t.Identifier[]).slice(0, closure.params.length - values.length);
  closure.extra = { isAside: true, takesThis: within !== undefined && keepsThisToItself(within) };
  return t.callExpression(closure, [...named.map(({ name }) => t.identifier(name)), ...values]);
}

/** Whether a function has a `this` from its start, which no closure or `eval` of the user's can reach. */
function keepsThisToItself(fn: t.Function): boolean {
  const shares = (node: t.Node): boolean =>
    t.isSuper(node) ||
    isDirectEval(node) ||
    (t.isArrowFunctionExpression(node) && contains(node, t.isThisExpression));

  return (
    !t.isArrowFunctionExpression(fn) &&
    !originOf(fn)?.isDerived &&
    !ownCode(fn).some((part) => contains(part, shares, (node) => !hasOwnThis(node)))
  );
}

function isAside(node: t.Node): node is t.ArrowFunctionExpression {
  return node.extra?.isAside === true;
}

/**
 * Whether a function is of the kind that is fast only while it is inlined, and can have its guards in asides. Nothing
 * else can change its variables. A closure in a loop would make the engine give each iteration a scope of its own.
 */
export function isSmall(fn: t.Function): boolean {
  const isLarge = (node: t.Node): boolean => t.isLoop(node) || cannotBeCopied(node);
  return !isAside(fn) && ![...fn.params, ...ownCode(fn)].some((part) => contains(part, isLarge));
}

export function isOuter(name: t.Node, fn: t.Function): boolean {
  return (originOf(name)?.variable?.depth ?? Infinity) < (originOf(fn)?.depth ?? 0);
}

export function assignsOuter(fn: t.Function): boolean {
  const assigns = (node: t.Node): boolean =>
    t.isUpdateExpression(node)
      ? isOuter(node.argument, fn)
      : t.isAssignmentExpression(node) && isOuter(node.left, fn);
  return ownCode(fn).some((part) => contains(part, assigns));
}

/** An expression of these names, as an aside in `fn`. The variables from outside that are captured already. */
export function asideOver(names: readonly t.Expression[], fn: t.Function, value: t.Expression): t.Expression {
  const own = names.flatMap((name) => (t.isIdentifier(name) && !isOuter(name, fn) ? [name.name] : []));
  return aside(
    arrow(
      [...new Set(own)].map((name) => t.identifier(name)),
      value,
    ),
  );
}

/** Its body, less the prologue and the tests at entry. */
function ownCode({ body }: t.Function): t.Node[] {
  return t.isBlockStatement(body) ? body.body.filter((statement) => originOf(statement)) : [body];
}

/** Gives asides their final form. Until then, other passes can take one for an ordinary arrow. */
export function shortenAsides({ file, emit }: Unit): void {
  const visit = (node: t.Node): t.Node => {
    mapChildren(node, visit);
    if (!t.isCallExpression(node) || !isAside(node.callee)) return node;
    // Terser and SWC would otherwise undo it.
    return t.addComment(shortened(node, node.callee, emit), "leading", "#__NOINLINE__");
  };
  visit(file.program);
}

function shortened(call: t.CallExpression, closure: t.ArrowFunctionExpression, emit: Emitter): t.Node {
  const [params, args] = [closure.params as t.Identifier[], call.arguments];
  if (closure.extra?.takesThis && replaceThis(closure, emit)) {
    params.unshift(emit.name("this"));
    args.unshift(t.thisExpression());
  }
  if (params.length <= 2 || redeclaresParameter(closure)) return call;
  const pairs = <Item>(items: Item[]): Item[][] =>
    items.flatMap((_, at) => (at % 2 === 0 ? [items.slice(at, at + 2)] : []));
  const outer = pairs(params);
  closure.params = outer.pop() as t.Identifier[];
  const callee = outer.reduceRight((inner, pair) => arrow(pair, inner), closure);
  return Object.assign(
    pairs(args).reduce<t.Expression>((inner, pair) => t.callExpression(inner, pair), callee),
    { loc: call.loc },
  );
}

/** Says whether there was any. One that is missed still has its meaning, since the closure is an arrow. */
function replaceThis(closure: t.ArrowFunctionExpression, emit: Emitter): boolean {
  let isFound = false;
  const visit = (node: t.Node): t.Node => {
    if (t.isThisExpression(node)) {
      isFound = true;
      return Object.assign(emit.name("this"), { loc: node.loc });
    }
    return hasOwnThis(node) ? node : mapChildren(node, visit);
  };
  closure.body = visit(closure.body) as typeof closure.body;
  return isFound;
}

function hasOwnThis(node: t.Node): boolean {
  return (t.isFunction(node) && !t.isArrowFunctionExpression(node)) || isField(node) || t.isStaticBlock(node);
}

/**
 * Such a `var`, which an `eval` may have too, is the parameter itself only in the function that has both. And only
 * there does sloppy code keep a function of that name inside its block.
 */
function redeclaresParameter({ params, body }: t.ArrowFunctionExpression): boolean {
  const names = new Set(params.flatMap(boundIdentifiers).map(({ name }) => name));
  const redeclares = (node: t.Node): boolean =>
    t.isFunctionDeclaration(node)
      ? names.has(node.id?.name ?? "")
      : t.isVariableDeclaration(node, { kind: "var" }) &&
        boundIdentifiers(node).some(({ name }) => names.has(name));
  return (
    contains(body, isDirectEval) ||
    contains(body, redeclares, (node) => !t.isExpression(node) && !t.isFunction(node))
  );
}
