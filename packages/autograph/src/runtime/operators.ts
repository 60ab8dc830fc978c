// Operators: JavaScript's own on plain values, and an overload's on the rest.
import {
  type BinaryOperator,
  OneSided,
  settle,
  Text,
  type UnaryOperator,
  Unsettled,
} from "@weft/core/internal";
import { needsCoercion, toPrimitive } from "./coercion.ts";
import { branch, onEachSide } from "./control/conditions.ts";
import { isObject, isOverloaded, isSymbolic, overloadFor } from "./dispatch.ts";
import { refusal } from "./refusals.ts";
import { requireDistinguishable } from "./state/aliases.ts";
import { guardPrototypes } from "./state/guard-all.ts";
import { concatenate } from "./text.ts";

// The operands may be of any type. Calling them numbers only satisfies the compiler.
const BINARY: Record<BinaryOperator, (a: number, b: number) => unknown> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "**": (a, b) => a ** b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << b,
  ">>": (a, b) => a >> b,
  ">>>": (a, b) => a >>> b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a == b,
  "!=": (a, b) => a != b,
  "===": (a, b) => a === b,
  "!==": (a, b) => a !== b,
};

const UNARY: Record<UnaryOperator, (a: number) => unknown> = {
  "-": (a) => -a,
  "+": (a) => +a,
  "~": (a) => ~a,
  "!": (a) => !a,
};

export function binary(operator: BinaryOperator, left: unknown, right: unknown): unknown {
  if (!isObject(left) && !isObject(right)) return BINARY[operator](left as number, right as number);
  if (Unsettled.is(left) || Unsettled.is(right)) return binaryOnUnsettled(operator, left, right);
  if (!isEquality(operator) && (needsCoercion(left) || needsCoercion(right)) && !areLeftAlone(left, right)) {
    const hint = operator === "+" ? "default" : "number";
    const first = toPrimitive(left, hint);
    // A symbol is refused before the other operand is looked at, except where it could be compared or joined.
    const isRefused = typeof first === "symbol" && !/^[+<>]=?$/.test(operator);
    return binary(operator, first, isRefused ? 0 : toPrimitive(right, hint));
  }
  const overload = overloadFor("binary", left) ?? overloadFor("binary", right);
  if (!overload) {
    if (isEquality(operator)) requireDistinguishable(left, right);
  } else if (operator === "+" && (typeof left === "string" || typeof right === "string")) {
    if (isSymbolic(left) || isSymbolic(right)) return concatenate([left, right]);
  } else if (!isEquality(operator) || (left != null && right != null)) {
    return overload(operator, left, right);
  }
  return BINARY[operator](left as number, right as number);
}

/** An overload sees its operands as they are, and a function on the left is for the engine to coerce first. */
function areLeftAlone(left: unknown, right: unknown): boolean {
  return typeof left === "function" || isOverloaded(left) || isOverloaded(right);
}

function isEquality(operator: BinaryOperator): boolean {
  return operator[0] === "=" || operator[0] === "!";
}

function binaryOnUnsettled(operator: BinaryOperator, left: unknown, right: unknown): unknown {
  if (operator === "+" && (left instanceof Text || right instanceof Text)) return concatenate([left, right]);
  // Arithmetic on a missing number is NaN. A missing tensor has no shape to give that, so it is an error.
  const isExact = (value: unknown): value is OneSided =>
    value instanceof OneSided && (isEquality(operator) || typeOf(value.value) !== "object");
  if (isExact(left)) return onEachSide(left, (value) => binary(operator, value, right));
  if (isExact(right)) return onEachSide(right, (value) => binary(operator, left, value));
  return binary(operator, settle(left), settle(right));
}

export function unary(operator: UnaryOperator, operand: unknown): unknown {
  if (Unsettled.is(operand)) {
    if (operator === "!" && operand instanceof OneSided)
      return onEachSide(operand, (value) => unary("!", value));
    return unary(operator, operand.settle());
  }
  const overload = overloadFor("unary", operand);
  if (!overload && operator !== "!" && needsCoercion(operand))
    return unary(operator, toPrimitive(operand, "number"));
  return overload ? overload(operator, operand) : UNARY[operator](operand as number);
}

/** What `x++` evaluates to, and what it stores. */
export function increment(operator: "++" | "--", operand: unknown): { before: unknown; after: unknown } {
  if (Unsettled.is(operand) || overloadFor("binary", operand)) {
    const mayBeBoolean = typeOf(operand) === "boolean" || whereBoolean(operand) !== undefined;
    const before = mayBeBoolean ? unary("+", operand) : operand;
    return { before, after: binary(operator === "++" ? "+" : "-", operand, 1) };
  }
  let after = operand as number;
  const before = operator === "++" ? after++ : after--;
  return { before, after };
}

export function typeOf(value: unknown): unknown {
  if (!Unsettled.is(value)) return overloadFor("typeof", value)?.(value) ?? typeof value;
  if (value instanceof OneSided) return onEachSide(value, typeOf);
  return value instanceof Text ? "string" : value.settle();
}

function whereBoolean(value: unknown): unknown {
  return overloadFor("isBoolean", value)?.(value);
}

/** What `use` makes of `typeof value`, on each path where that differs. */
export function withType(value: unknown, use: (type: unknown) => unknown): unknown {
  if (Unsettled.is(value) && value instanceof OneSided)
    return onEachSide(value, (side) => withType(side, use));
  const type = typeOf(value);
  return branch(
    type === "number" && whereBoolean(value),
    () => use("boolean"),
    () => use(type),
  );
}

/** `typeof value === type`, which has an answer even where the type itself depends on the path. */
export function hasType(value: unknown, type: string): unknown {
  return withType(value, (found) => binary("===", found, type));
}

export function isInstance(value: unknown, type: unknown): unknown {
  if (!Unsettled.is(value)) {
    // A traced number is an object only to the engine.
    if (isObject(value)) guardPrototypes(value);
    const known = isSymbolic(value) ? typeOf(value) : "object";
    if (typeof known !== "string") {
      throw refusal("The class of this value is known only at run time.", "Use typeof or Array.isArray.");
    }
    const isPrimitive = known !== "object";
    return ((isPrimitive ? 0 : value) as object) instanceof (settle(type) as typeof Object);
  }
  return value instanceof OneSided ? onEachSide(value, (side) => isInstance(side, type)) : value.settle();
}
