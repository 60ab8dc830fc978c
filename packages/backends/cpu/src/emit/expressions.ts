// An expression as instructions that leave its value on the stack.
import type { BinaryOp, Reducer } from "@weft/core";
import type { Address, Expression, Type, Variable } from "@weft/kernel";
import { named, type Wasm } from "../wasm/syntax.ts";
import { bitcast, bitsOf, cast, load, type Pointer } from "./conversions.ts";
import { floatBinary, floatUnary, fma } from "./floats.ts";
import { integerBinary, integerUnary } from "./integers.ts";
import { operandsOf } from "./survey.ts";
import {
  compare,
  constant,
  isFloatElement,
  lane,
  scalarOf,
  type Scope,
  select,
  shuffle,
  splat,
  type Term,
  withLane,
} from "./values.ts";
import { COMBINERS, isWide, narrowed } from "./wide.ts";

/** Where the variables and buffers of one function are. */
export interface Surroundings extends Scope {
  variable(variable: Variable): Wasm;
  /** A scalar variable in every lane, if it is held that way. */
  spread(variable: Variable): Wasm | undefined;
  pointer(address: Address): Pointer;
  /** Spells an operand, which may be worked out ahead of its loop. */
  value(expression: Expression): Wasm;
}

export function spell(scope: Surroundings, expression: Expression): Wasm {
  if (operandsOf(expression).some(({ type }) => isWide(type))) return scope.value(narrowed(expression));
  const { type } = expression;
  switch (expression.kind) {
    case "variable":
      return scope.variable(expression);
    case "literal":
      return scope.literal(type, expression.value);
    case "load":
      return load(scope, type, scope.pointer(expression));
    case "unary": {
      const operand = scope.value(expression.operand);
      if (isFloatElement(type.element)) return floatUnary(type, expression.op, operand);
      return integerUnary(scope, type, expression.op, operand);
    }
    case "binary": {
      const { op, left, right } = expression;
      return op === "eq" || op === "lt" || op === "le"
        ? compare(left.type, op, scope.value(left), scope.value(right))
        : arithmetic(scope, type, op, termOf(scope, left), termOf(scope, right));
    }
    case "select": {
      const { test, whenTrue, whenFalse } = expression;
      return select(scope, type, scope.value(test), scope.value(whenTrue), scope.value(whenFalse));
    }
    case "fma":
      return fma(
        scope,
        type,
        scope.value(expression.a),
        scope.value(expression.b),
        scope.value(expression.c),
      );
    case "cast":
      return cast(scope, expression.operand.type, type, scope.value(expression.operand));
    case "bitcast":
      return bitcast(expression.operand.type, type, scope.value(expression.operand));
    case "splat":
      return spreadOut(scope, type, expression.operand);
    case "vector":
      return gather(scope, type, expression.elements);
    case "lane":
      return lane(expression.operand.type, scope.value(expression.operand), expression.lane);
    case "fold":
      return fold(scope, expression.operand.type, expression.reducer, scope.value(expression.operand));
  }
}

/** Whether a scalar is a load that can go straight into the lanes of a vector. */
export function isWordLoad(scalar: Expression): scalar is Extract<Expression, { kind: "load" }> {
  return scalar.kind === "load" && scalar.type.lanes === 1 && bitsOf(scalar.type) >= 32;
}

/** A scalar in every lane. */
export function spreadOut(scope: Surroundings, type: Type, scalar: Expression): Wasm {
  if (isWordLoad(scalar)) return [`v128.load${bitsOf(scalar.type)}_splat`, ...scope.pointer(scalar)];
  return (scalar.kind === "variable" && scope.spread(scalar)) || splat(type, scope.value(scalar));
}

function gather(scope: Surroundings, type: Type, [first, ...rest]: readonly Expression[]): Wasm {
  return rest.reduce<Wasm>(
    (vector, scalar, before) => {
      if (!isWordLoad(scalar)) return withLane(type, vector, before + 1, scope.value(scalar));
      const [offset, sum] = scope.pointer(scalar);
      return [`v128.load${bitsOf(scalar.type)}_lane`, offset, before + 1, sum, vector];
    },
    spreadOut(scope, type, first),
  );
}

function termOf(scope: Surroundings, operand: Expression): Term {
  const code = scope.value(operand);
  if (operand.kind === "splat") return { code, uniform: () => scope.value(operand.operand) };
  if (operand.kind !== "literal") return { code };
  return { code, value: operand.value, uniform: () => constant(scalarOf(operand.type), operand.value) };
}

function arithmetic(scope: Scope, type: Type, op: BinaryOp, left: Term, right: Term): Wasm {
  return (isFloatElement(type.element) ? floatBinary : integerBinary)(scope, type, op, left, right);
}

function fold(scope: Scope, type: Type, reducer: Reducer, vector: Wasm): Wasm {
  const step = (operand: Wasm, order: readonly number[]): Wasm =>
    named("v128", operand, (it) =>
      arithmetic(scope, type, COMBINERS[reducer], { code: it }, { code: shuffle(it, order) }),
    );
  const isDouble = type.element === "float64";
  const halved = isDouble || type.lanes === 4 ? step(vector, [2, 3, 0, 1]) : vector;
  return lane(type, isDouble ? halved : step(halved, [1, 0, 3, 2]), 0);
}
