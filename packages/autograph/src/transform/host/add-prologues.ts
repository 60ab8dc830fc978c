// Gives each function of the file its prologue, `if (staging) return (staged body)`. That body is made from a copy
// of the function, in which nested functions have only their staged bodies.
//
// A closure that captures a parameter, or `this`, makes the engine keep it on the heap at every call, staged or
// not. So the staged body is a function of its own wherever it can be, and is passed both.
import * as t from "@babel/types";
import type { Staged, Unit } from "../context.ts";
import { arrow } from "../emit.ts";
import {
  forEachDefault,
  isField,
  isTrivial,
  markingThis,
  userArrow,
} from "../staged/isolate-initializers.ts";
import { mayConstruct, newTarget } from "../staged/stage-statements.ts";
import {
  blockOf,
  boundIdentifiers,
  clone,
  contains,
  forEachChild,
  isDirectEval,
  originOf,
  setOrigin,
} from "../tree.ts";
import { withLeadingSuper } from "./leading-super.ts";

export function addPrologues(unit: Unit, runPasses: (body: Staged) => void): void {
  const { emit } = unit;
  const stage = (root: t.Function, sharesParameters: boolean): t.Statement[] => {
    runPasses({ root, depth: originOf(root)?.depth ?? 0, sharesParameters, unit, emit });
    t.traverseFast(root, (node) => setOrigin(node, undefined));
    return blockOf(root).body;
  };
  /** Prepares a choice between an initializer and its staged copy. */
  const choice = (value: t.Expression, staged = clone(value)): ((host: t.Expression) => t.Expression) => {
    if (isTrivial(value)) return (host) => host;
    const body = t.blockStatement(stage(userArrow(staged, value), false));
    return (host) => t.conditionalExpression(emit.isStaging(), t.callExpression(arrow([], body), []), host);
  };

  const visit = (node: t.Node): void => {
    if (!originOf(node)) return;
    // The copies are made first, before the functions inside have prologues of their own.
    const changes: (() => void)[] = [];
    if (t.isFunction(node)) {
      const pathOf = (fn: t.Function): t.Statement => stagedCall(fn, unit, stage);
      const hasLoop = contains(node.body, t.isLoop, (inner) => !t.isFunction(inner));
      const prologue = t.ifStatement(
        emit.isStaging({ hasLoop }),
        withLeadingSuper(node, emit, pathOf) ?? pathOf(node),
      );
      changes.push(() => blockOf(node).body.unshift(prologue));
      forEachDefault(node, (pattern) => {
        const choose = choice(pattern.right);
        changes.push(() => (pattern.right = choose(pattern.right)));
      });
      unit.converted.push(
        `${originOf(node)?.name ?? "a function"} at ${unit.settings.filename}:${originOf(node)?.place}`,
      );
    } else if (isField(node) && node.value && !node.static) {
      const { value } = node;
      const choose = choice(value, markingThis(node, clone(value), emit));
      changes.push(() => (node.value = choose(value)));
    }
    forEachChild(node, visit);
    changes.forEach((change) => change());
  };
  visit(unit.file.program);
}

function stagedCall(
  fn: t.Function,
  { emit }: Unit,
  stage: (root: t.Function, sharesParameters: boolean) => t.Statement[],
): t.Statement {
  // A `yield` or an `await` works only in the function itself.
  if (fn.async || fn.generator) return t.blockStatement(stage(copyOf(fn), true));
  const isShared = fn.params.some((param) =>
    contains(param, (node) => t.isFunction(node) || isDirectEval(node)),
  );
  const names = (): t.Identifier[] =>
    isShared
      ? []
      : [...new Set(fn.params.flatMap(boundIdentifiers).map(({ name }) => name))].map((name) =>
          t.identifier(name),
        );
  const body = t.blockStatement(stage(copyOf(fn), isShared));
  const uses = (test: (node: t.Node) => boolean): boolean =>
    contains(fn.body, test, (node) => !t.isFunction(node) || t.isArrowFunctionExpression(node));
  const needsArrow = (node: t.Node): boolean =>
    t.isSuper(node) ||
    t.isIdentifier(node, { name: "arguments" }) ||
    isDirectEval(node) ||
    (t.isMetaProperty(node) && node.meta.name === "new");
  const { isDerived } = originOf(fn) ?? {};
  const usesThis = uses(t.isThisExpression) || isDerived === false;
  const created = (): t.Expression => emit.runtime("created", [t.thisExpression()]);
  if (t.isArrowFunctionExpression(fn) || isDerived || !usesThis || uses(needsArrow)) {
    const call = t.returnStatement(t.callExpression(arrow(names(), body), names()));
    return mayConstruct(fn)
      ? t.blockStatement([t.ifStatement(newTarget(), t.expressionStatement(created())), call])
      : call;
  }
  const receiver = mayConstruct(fn)
    ? t.conditionalExpression(newTarget(), created(), t.thisExpression())
    : t.thisExpression();
  const callee = t.memberExpression(t.functionExpression(null, names(), body), t.identifier("call"));
  return t.returnStatement(t.callExpression(callee, [receiver, ...names()]));
}

/** A copy with only what runs inside the function: its parameters are just their names. */
function copyOf(fn: t.Function): t.Function {
  const params = fn.params.flatMap((param): (t.RestElement | t.Identifier)[] =>
    t.isRestElement(param) && t.isIdentifier(param.argument) ? [param] : boundIdentifiers(param),
  );
  const parts = {
    params: params.map((param) => ({ ...param, decorators: null })),
    decorators: null,
    id: null,
  };
  return clone({
    ...fn,
    ...parts,
    ...("key" in fn && { key: t.identifier("method"), computed: false }),
  } as t.Function);
}
