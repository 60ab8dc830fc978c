// The tests that guards make of their operands. Their form decides what an optimising compiler leaves of them.
import * as t from "@babel/types";
import { allOf, anyOf, type Emitter, isOfType, member, method } from "../emit.ts";
import { clone } from "../tree.ts";

/**
 * `(typeof a === "number" && … ? 0 : "?").length`. Where the types are known, it folds away. Where they are not,
 * reading `length` makes it a check that stays in line: a plain branch to code that has never run would be a way
 * out of the caller's loop, and V8 moves nothing out of such a loop.
 */
function areNotAllNumbers(names: readonly t.Expression[]): t.Expression {
  const areNumbers = allOf(names.map((name) => isOfType(clone(name), "number")));
  return member(t.conditionalExpression(areNumbers, t.numericLiteral(0), t.stringLiteral("?")), "length");
}

/** `test`, which looks closely at these values. An older engine is quicker if it first rules out numbers. */
export function unlessNumbers(
  names: readonly t.Expression[],
  test: t.Expression,
  emit: Emitter,
): t.Expression {
  return emit.engine.isRecent ? test : allOf([areNotAllNumbers(names), test]);
}

/** For a value that JavaScript is about to coerce: whether its class has operators of its own. */
export function hasOperators(name: t.Expression): t.Expression {
  return t.optionalMemberExpression(clone(name), t.identifier("weftOperand"), false, true);
}

export function hasObject(names: readonly t.Expression[]): t.Expression {
  return anyOf(names.map((name) => isOfType(clone(name), "object")));
}

/** For values that it would not coerce, whose properties must stay unread: whether one may have overloads. */
export function hasOverloaded(names: readonly t.Expression[], emit: Emitter): t.Expression {
  return emit.asksSwitch((name) =>
    allOf([hasObject(names), anyOf(names.map((one) => mayBeOverloaded(name(), one)))]),
  );
}

/** The same for a value that is about to be tested, and is most often a boolean. */
export function hasOwnTruth(value: t.Expression, emit: Emitter): t.Expression {
  const isNoBoolean = t.unaryExpression("!", isOfType(clone(value), "boolean"));
  const isNotTrue = t.binaryExpression("!==", clone(value), t.booleanLiteral(true));
  return emit.asksSwitch((name) =>
    allOf([isNotTrue, isNoBoolean, clone(value), mayBeOverloaded(name(), value)]),
  );
}

/** The same for `a === b`. An ordinary object equals only itself, whatever `b` is. */
export function hasOwnEquality(a: t.Expression, b: t.Expression, emit: Emitter): t.Expression {
  return emit.asksSwitch((name) =>
    t.conditionalExpression(
      hasObject([a]),
      mayBeOverloaded(name(), a),
      allOf([hasObject([b]), mayBeOverloaded(name(), b)]),
    ),
  );
}

function mayBeOverloaded(theSwitch: t.Identifier, value: t.Expression): t.Expression {
  return method(theSwitch, "mayBeOverloaded", [clone(value)]);
}
