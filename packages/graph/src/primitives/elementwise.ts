import { bytesOf, DTypeError, type ElementwiseOperation, formatType } from "@weft/core";
import {
  ANY,
  BITS,
  broadcastShapes,
  checkCount,
  checkKind,
  checkSameDType,
  FLOATS,
  INTEGERS,
  type Kind,
  NUMBERS,
} from "./checks.ts";
import type { Rules, Table } from "./rules.ts";

function unary(kind: Kind): Rules<ElementwiseOperation> {
  return {
    type({ op }, inputs) {
      checkCount(op, inputs, 1);
      checkKind(op, inputs[0], kind);
      return { dtype: inputs[0].dtype, shape: inputs[0].shape };
    },
  };
}

function binary(kind: Kind, result?: "bool"): Rules<ElementwiseOperation> {
  return {
    type({ op }, inputs) {
      checkCount(op, inputs, 2);
      const [a, b] = inputs;
      checkSameDType(op, a, b);
      checkKind(op, a, kind);
      return { dtype: result ?? a.dtype, shape: broadcastShapes(op, a.shape, b.shape) };
    },
  };
}

export const ELEMENTWISE: Table<ElementwiseOperation["op"]> = {
  neg: unary(NUMBERS),
  abs: unary(NUMBERS),
  not: unary(BITS),
  floor: unary(FLOATS),
  sqrt: unary(FLOATS),
  exp: unary(FLOATS),
  expm1: unary(FLOATS),
  log: unary(FLOATS),
  log1p: unary(FLOATS),
  sin: unary(FLOATS),
  cos: unary(FLOATS),
  tanh: unary(FLOATS),
  erf: unary(FLOATS),
  add: binary(NUMBERS),
  sub: binary(NUMBERS),
  mul: binary(NUMBERS),
  div: binary(NUMBERS),
  rem: binary(NUMBERS),
  pow: binary(NUMBERS),
  atan2: binary(FLOATS),
  min: binary(NUMBERS),
  max: binary(NUMBERS),
  and: binary(BITS),
  or: binary(BITS),
  xor: binary(BITS),
  shl: binary(INTEGERS),
  shr: binary(INTEGERS),
  eq: binary(ANY, "bool"),
  lt: binary(ANY, "bool"),
  le: binary(ANY, "bool"),
  select: {
    type({ op }, inputs) {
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
  },
  cast: {
    type({ op, dtype }, inputs) {
      checkCount(op, inputs, 1);
      return { dtype, shape: inputs[0].shape };
    },
  },
  bitcast: {
    type({ op, dtype }, inputs) {
      checkCount(op, inputs, 1);
      if (bytesOf(dtype) !== 4 || bytesOf(inputs[0].dtype) !== 4) {
        throw new DTypeError(
          `${op} goes between float32, int32 and uint32, not from ${inputs[0].dtype} to ${dtype}.`,
        );
      }
      return { dtype, shape: inputs[0].shape };
    },
  },
};
