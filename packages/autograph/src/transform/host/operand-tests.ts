// The tests that guards make of their operands. Their form decides what an optimising compiler leaves of them.
import * as t from "@babel/types";
import { allOf, anyOf, type Emitter, isOfType, member, method } from "../emit.ts";
import { clone } from "../tree.ts";

/** A value that can be named again, and what the engine is likely to know of it. */
export interface Tested {
  readonly name: t.Expression;
  /** An element may be a hole, and a comparison gives a boolean. The engine knows that neither is an object. */
  readonly source?: "element" | "comparison";
}

/** The quickest test that lets no object by. Of a boxed value, it is quicker to ask whether it is a number. */
function mayBeObject({ name, source }: Tested): t.Expression {
  if (source) return isOfType(clone(name), "object");
  return t.binaryExpression("!==", t.unaryExpression("typeof", clone(name)), t.stringLiteral("number"));
}

export function mayHaveObject(values: readonly Tested[]): t.Expression {
  return anyOf(values.map(mayBeObject));
}

/**
 * `test`, which looks closely at these values. An older engine is quicker if it first rules out numbers, with
 * `(typeof a !== "number" || … ? "?" : 0).length`. Where the types are known, that folds away. Where they are not,
 * reading `length` makes it a check that stays in line: a plain branch to code that has never run would be a way
 * out of the caller's loop, and V8 moves nothing out of such a loop.
 */
export function unlessNumbers(values: readonly Tested[], test: t.Expression, emit: Emitter): t.Expression {
  if (emit.engine.isRecent) return test;
  const text = t.conditionalExpression(mayHaveObject(values), t.stringLiteral("?"), t.numericLiteral(0));
  return allOf([member(text, "length"), test]);
}

/** For a value that JavaScript is about to coerce: whether its class has operators of its own. */
export function hasOperators({ name, source }: Tested): t.Expression {
  const mark = t.optionalMemberExpression(clone(name), t.identifier("weftOperand"), false, true);
  // To read a property of a boolean, the engine would have to make one.
  return source === "comparison" ? allOf([hasObject([name]), mark]) : mark;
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
