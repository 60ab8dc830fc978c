// Gives each function of the file its prologue, `if (staging) return (staged body)`. That body is made from a copy
// of the function, in which nested functions have only their staged bodies.
import * as t from "@babel/types";
import type { Staged, Unit } from "../context.ts";
import { allOf, arrow, type Emitter } from "../emit.ts";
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
import { aside } from "./asides.ts";
import { withLeadingSuper } from "./leading-super.ts";

export function addPrologues(unit: Unit, runPasses: (body: Staged) => void): void {
  const { emit } = unit;
  const stage = (root: t.Function, sharesParameters: boolean): t.Statement[] => {
    runPasses({ root, depth: originOf(root)?.depth ?? 0, sharesParameters, unit, emit });
    t.traverseFast(root, (node) => setOrigin(node, undefined));
    return [emit.findRuntime(), ...blockOf(root).body];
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
      const isStaging = emit.isStaging({ hasLoop });
      const leading = withLeadingSuper(node, emit, pathOf);
      const prologue = leading
        ? t.ifStatement(allOf([isStaging, emit.hasRuntime()]), leading)
        : t.ifStatement(isStaging, onlyStores(node) ? markingNew(node, emit) : pathOf(node));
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

/** Whether it is a constructor that puts its arguments in properties, and so means the same staged and not. */
function onlyStores(fn: t.Function): boolean {
  if (originOf(fn)?.isDerived !== false || !fn.params.every((param) => t.isIdentifier(param))) return false;
  return blockOf(fn).body.every((statement) => {
    const store = t.isExpressionStatement(statement) ? statement.expression : undefined;
    if (!t.isAssignmentExpression(store, { operator: "=" })) return false;
    const { left, right } = store;
    const isProperty = t.isMemberExpression(left, { computed: false }) && t.isIdentifier(left.property);
    const isGiven = t.isIdentifier(right) && originOf(right)?.variable?.depth === originOf(fn)?.depth;
    return isProperty && t.isThisExpression(left.object) && (isGiven || t.isNumericLiteral(right));
  });
}

/** All that such a constructor has to do in a trace, before it goes on to its ordinary body. */
function markingNew(fn: t.Function, emit: Emitter): t.Statement {
  const body = t.blockStatement([emit.findRuntime(), created(emit)]);
  return t.expressionStatement(aside(arrow([], body), { within: fn }));
}

function created(emit: Emitter): t.Statement {
  return t.expressionStatement(emit.runtime("created", [t.thisExpression()]));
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
  const names = isShared ? [] : [...new Set(fn.params.flatMap(boundIdentifiers).map(({ name }) => name))];
  const params = names.map((name) => t.identifier(name));
  const [findRuntime, ...statements] = stage(copyOf(fn), isShared);
  const values: t.Expression[] = [];
  if (mayConstruct(fn)) {
    statements.unshift(t.ifStatement(emit.name("new"), created(emit)));
    params.push(emit.name("new"));
    values.push(newTarget());
  }
  const closure = arrow(params, t.blockStatement([findRuntime, ...statements]));
  return t.returnStatement(aside(closure, { within: fn, values }));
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
