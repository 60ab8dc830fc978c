// Primitives that work element by element. Their Jacobians are diagonal, so one rule for each input, which
// multiplies by the partial derivative, serves both forward and reverse mode.
import {
  bytesOf,
  DTypeError,
  type ElementwiseOperation,
  formatType,
  type TensorType,
  type Value,
} from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import {
  ANY,
  BITS,
  broadcastShapes,
  checkCount,
  checkKind,
  checkPair,
  checkSameDType,
  FLOATS,
  INTEGERS,
  type Kind,
  NUMBERS,
} from "./checks.ts";
import { align, type Rules, type Table } from "./rules.ts";

/** `g` times the derivative by one input. The values are the node's inputs, then its output. */
type Partial = (e: Emitter, g: Value, values: readonly Value[]) => Value;

function elementwise<Op extends ElementwiseOperation>(
  type: (operation: Op, inputs: readonly TensorType[]) => TensorType,
  partials: readonly Partial[],
): Rules<Op> {
  const rules: Rules<Op> = {
    type,
    batch: (e, node, operands) =>
      e.emit(
        node,
        operands.map((x) => align(e, x, node.outputs[0].type.shape.length)),
      ),
  };
  if (partials.length === 0) return rules;
  return {
    ...rules,
    derivative: {
      jvp(e, { inputs, outputs: [y] }, tangents) {
        const terms = tangents.map((tangent, at) => tangent && partials[at](e, tangent, [...inputs, y]));
        return e.broadcastLike(e.cast(e.total(terms), y.type.dtype), y);
      },
      vjp(e, { inputs, outputs: [y] }, g, position) {
        const { dtype, shape } = inputs[position].type;
        return e.cast(e.sumTo(partials[position](e, g, [...inputs, y]), shape), dtype);
      },
    },
  };
}

function unary(kind: Kind, ...partials: Partial[]): Rules<ElementwiseOperation> {
  return elementwise(({ op }, inputs) => {
    checkCount(op, inputs, 1);
    checkKind(op, inputs[0], kind);
    return { dtype: inputs[0].dtype, shape: inputs[0].shape };
  }, partials);
}

function binary(kind: Kind, ...partials: Partial[]): Rules<ElementwiseOperation> {
  return elementwise(({ op }, inputs) => {
    checkPair(op, inputs, kind);
    return { dtype: inputs[0].dtype, shape: broadcastShapes(op, inputs[0].shape, inputs[1].shape) };
  }, partials);
}

const comparison = elementwise<ElementwiseOperation>(({ op }, inputs) => {
  checkPair(op, inputs, ANY);
  return { dtype: "bool", shape: broadcastShapes(op, inputs[0].shape, inputs[1].shape) };
}, []);

const same: Partial = (_e, g) => g;
const negated: Partial = (e, g) => e.unary("neg", g);

/** `g` where `low` is below `high`, and half of it where they tie. */
function whereBelow(e: Emitter, g: Value, low: Value, high: Value): Value {
  return e.select(e.binary("lt", low, high), g, e.select(e.binary("eq", low, high), e.mul(g, 0.5), 0));
}

function byBase(e: Emitter, g: Value, [base, exponent]: readonly Value[]): Value {
  const known = e.numberOf(exponent);
  if (known === 0) return e.zerosLike(g);
  if (known === 1) return g;
  if (known !== undefined)
    return e.mul(g, e.mul(known, known === 2 ? base : e.binary("pow", base, known - 1)));
  // 0 ** 0 is flat, though 0 ** -1 is infinite.
  const isFlat = e.binary("and", e.binary("eq", exponent, 0), e.binary("eq", base, 0));
  return e.mul(g, e.mul(exponent, e.binary("pow", e.select(isFlat, 1, base), e.sub(exponent, 1))));
}

function byExponent(e: Emitter, g: Value, [base, , y]: readonly Value[]): Value {
  return e.mul(g, e.mul(y, e.unary("log", e.select(e.binary("eq", base, 0), 1, base))));
}

function overSquaredNorm(e: Emitter, g: Value, a: Value, b: Value): Value {
  return e.div(g, e.add(e.mul(a, a), e.mul(b, b)));
}

/** A select's test. For `x <= 0 ? 0 : x` it is read off the result, which is usually kept anyway, and not off x. */
function testOf(e: Emitter, [test, a, b, y]: readonly Value[]): Value {
  const node = e.definitionOf(test);
  const isRelu =
    node?.op === "le" && node.inputs[0] === b && e.numberOf(node.inputs[1]) === 0 && e.numberOf(a) === 0;
  return isRelu ? e.binary("le", y, 0) : test;
}

export const ELEMENTWISE: Table<ElementwiseOperation["op"]> = {
  neg: unary(NUMBERS, negated),
  abs: unary(NUMBERS, (e, g, [x]) =>
    e.select(e.binary("lt", x, 0), e.unary("neg", g), e.select(e.binary("eq", x, 0), 0, g)),
  ),
  not: unary(BITS),
  floor: unary(FLOATS),
  sqrt: unary(FLOATS, (e, g, [, y]) => e.div(e.mul(g, 0.5), y)),
  exp: unary(FLOATS, (e, g, [, y]) => e.mul(g, y)),
  expm1: unary(FLOATS, (e, g, [x]) => e.mul(g, e.unary("exp", x))),
  log: unary(FLOATS, (e, g, [x]) => e.div(g, x)),
  log1p: unary(FLOATS, (e, g, [x]) => e.div(g, e.add(x, 1))),
  sin: unary(FLOATS, (e, g, [x]) => e.mul(g, e.unary("cos", x))),
  cos: unary(FLOATS, (e, g, [x]) => e.unary("neg", e.mul(g, e.unary("sin", x)))),
  tanh: unary(FLOATS, (e, g, [, y]) => e.mul(g, e.sub(1, e.mul(y, y)))),
  erf: unary(FLOATS, (e, g, [x]) =>
    e.mul(g, e.mul(2 / Math.sqrt(Math.PI), e.unary("exp", e.unary("neg", e.mul(x, x))))),
  ),

  add: binary(NUMBERS, same, same),
  sub: binary(NUMBERS, same, negated),
  mul: binary(
    NUMBERS,
    (e, g, [, b]) => e.mul(g, b),
    (e, g, [a]) => e.mul(g, a),
  ),
  div: binary(
    NUMBERS,
    (e, g, [, b]) => e.div(g, b),
    (e, g, [, b, y]) => e.unary("neg", e.mul(e.div(g, b), y)),
  ),
  // The quotient comes from the remainder, since a rounded a / b can land on the next whole number.
  rem: binary(NUMBERS, same, (e, g, [a, b, y]) =>
    e.mul(g, e.unary("floor", e.add(e.div(e.sub(y, a), b), 0.5))),
  ),
  pow: binary(NUMBERS, byBase, byExponent),
  atan2: binary(
    FLOATS,
    (e, g, [a, b]) => e.mul(overSquaredNorm(e, g, a, b), b),
    (e, g, [a, b]) => e.unary("neg", e.mul(overSquaredNorm(e, g, a, b), a)),
  ),
  min: binary(
    NUMBERS,
    (e, g, [a, b]) => whereBelow(e, g, a, b),
    (e, g, [a, b]) => whereBelow(e, g, b, a),
  ),
  max: binary(
    NUMBERS,
    (e, g, [a, b]) => whereBelow(e, g, b, a),
    (e, g, [a, b]) => whereBelow(e, g, a, b),
  ),
  and: binary(BITS),
  or: binary(BITS),
  xor: binary(BITS),
  shl: binary(INTEGERS),
  shr: binary(INTEGERS),

  eq: comparison,
  lt: comparison,
  le: comparison,

  select: elementwise(
    ({ op }, inputs) => {
      checkCount(op, inputs, 3);
      const [test, a, b] = inputs;
      if (test.dtype !== "bool")
        throw new DTypeError(`${op}: the test must be bool, not ${formatType(test)}.`);
      checkSameDType(op, a, b);
      return {
        dtype: a.dtype,
        shape: broadcastShapes(op, test.shape, broadcastShapes(op, a.shape, b.shape)),
      };
    },
    // The test is a bool, so its rule is never asked for.
    [
      same,
      (e, g, values) => e.select(testOf(e, values), g, 0),
      (e, g, values) => e.select(testOf(e, values), 0, g),
    ],
  ),
  cast: elementwise(
    ({ op, dtype }, inputs) => {
      checkCount(op, inputs, 1);
      return { dtype, shape: inputs[0].shape };
    },
    [same],
  ),
  bitcast: elementwise(
    ({ op, dtype }, inputs) => {
      checkCount(op, inputs, 1);
      if (bytesOf(dtype) !== 4 || bytesOf(inputs[0].dtype) !== 4) {
        throw new DTypeError(
          `${op} goes between float32, int32 and uint32, not from ${inputs[0].dtype} to ${dtype}.`,
        );
      }
      return { dtype, shape: inputs[0].shape };
    },
    [same],
  ),
};
