// Identities of elementwise primitives. Each holds for NaN, the infinities and -0 too, so `x * 0` and `x - x`
// stay on floats, and nothing is reassociated.
import { type DType, isFloat, rangeOf, type Value } from "@weft/core";
import { holds, type PureNode } from "../facts.ts";
import { COMMUTATIVE, type Rule, type Writer } from "../writer.ts";

/** A value in place of a node's result, which another operand may have stretched. */
function instead(node: PureNode, value: Value, writer: Writer): Value {
  return writer.broadcast(value, node.outputs[0].type.shape);
}

function allOnes(dtype: DType): number {
  return dtype === "int32" ? -1 : rangeOf(dtype)[1];
}

export const constantOnTheRight: Rule = (node, writer) => {
  const [a, b] = node.inputs;
  const swaps = COMMUTATIVE.has(node.op) && writer.constant(a) && !writer.constant(b);
  return swaps ? writer.emit(node, [b, a]) : undefined;
};

export const neutralOperand: Rule = (node, writer) => {
  const [x, y] = node.inputs;
  const number = y && writer.uniform(y);
  if (number === undefined) return undefined;
  const result = isNeutral(node, number, writer) ? x : isAbsorbing(node, number) ? y : undefined;
  return result && instead(node, result, writer);
};

function isNeutral({ op, inputs: [x] }: PureNode, number: number, writer: Writer): boolean {
  const { dtype } = x.type;
  switch (op) {
    case "add":
    case "sub":
      return Object.is(number, op === "add" ? -0 : 0) || (number === 0 && writer.hasNoNegativeZero(x));
    case "mul":
    case "div":
    case "pow":
      return number === 1;
    case "or":
    case "xor":
    case "shl":
    case "shr":
      return number === 0;
    case "and":
      return number === allOnes(dtype);
    case "eq":
      return dtype === "bool" && number === 1;
    case "min":
    case "max":
      return number === rangeOf(dtype)[op === "min" ? 1 : 0];
    default:
      return false;
  }
}

function isAbsorbing({ op, inputs: [{ type }] }: PureNode, number: number): boolean {
  if (isFloat(type.dtype)) return false;
  return op === "or" ? number === allOnes(type.dtype) : (op === "and" || op === "mul") && number === 0;
}

export const sameOperands: Rule = ({ op, inputs: [a, b], outputs: [{ type }] }, writer) => {
  if (a !== b) return undefined;
  if (op === "min" || op === "max" || op === "and" || op === "or") return a;
  const isZero = op === "lt" || op === "xor" || (op === "sub" && !isFloat(type.dtype));
  return isZero ? writer.filled(0, type) : undefined;
};

export const cheaperOperation: Rule = (node, writer) => {
  const [x, y] = node.inputs;
  const number = y && writer.uniform(y);
  if (number === undefined) return undefined;
  const { dtype } = x.type;
  const cheaper = (): Value | undefined => {
    if (node.op === "pow" && number === 0) return writer.scalar(1, dtype);
    if (node.op === "pow" && number === 2) return writer.emit({ op: "mul" }, [x, x]);
    if (node.op === "mul" && number === -1) return writer.emit({ op: "neg" }, [x]);
    if (node.op === "eq" && dtype === "bool" && number === 0) return writer.emit({ op: "not" }, [x]);
    if (node.op === "div" && isFloat(dtype) && isModestPowerOfTwo(number)) {
      return writer.emit({ op: "mul" }, [x, writer.scalar(1 / number, dtype)]);
    }
    return undefined;
  };
  const result = cheaper();
  return result && instead(node, result, writer);
};

/** Its reciprocal is exact in float32. */
function isModestPowerOfTwo(number: number): boolean {
  const exponent = Math.round(Math.log2(Math.abs(number)));
  return Math.abs(exponent) <= 126 && 2 ** exponent === Math.abs(number);
}

export const cancelNegation: Rule = ({ op, inputs: [a, b] }, writer) => {
  const negated = (value: Value): Value | undefined => writer.producer(value, "neg")?.inputs[0];
  if (op === "neg" || op === "not") return writer.producer(a, op)?.inputs[0];
  if (op !== "add" && op !== "sub") return undefined;
  const [left, right] = [negated(a), negated(b)];
  if (right) return writer.emit({ op: op === "add" ? "sub" : "add" }, [a, right]);
  return left && op === "add" ? writer.emit({ op: "sub" }, [b, left]) : undefined;
};

export const simplifySelect: Rule = (node, writer) => {
  if (node.op !== "select") return undefined;
  const result = plainerSelect(node.inputs, writer);
  return result && instead(node, result, writer);
};

function plainerSelect([test, a, b]: readonly Value[], writer: Writer): Value | undefined {
  const known = writer.uniform(test);
  if (known !== undefined) return known ? a : b;
  if (a === b) return a;
  const negation = writer.producer(test, "not");
  if (negation) return writer.emit({ op: "select" }, [negation.inputs[0], b, a]);

  const [whenTrue, whenFalse] = [a, b].map((side, at) => {
    const inner = writer.producer(side, "select");
    return inner?.inputs[0] === test ? inner.inputs[at + 1] : side;
  });
  if (whenTrue !== a || whenFalse !== b) return writer.emit({ op: "select" }, [test, whenTrue, whenFalse]);

  if (a.type.dtype !== "bool") return undefined;
  const opposite = (): Value => writer.emit({ op: "not" }, [test]);
  const [first, second] = [writer.uniform(a), writer.uniform(b)];
  if (first !== undefined)
    return first ? writer.emit({ op: "or" }, [test, b]) : writer.emit({ op: "and" }, [opposite(), b]);
  if (second === undefined) return undefined;
  return second ? writer.emit({ op: "or" }, [opposite(), a]) : writer.emit({ op: "and" }, [test, a]);
}

export const composeCasts: Rule = (node, writer) => {
  if (node.op !== "cast" && node.op !== "bitcast") return undefined;
  const [middle] = node.inputs;
  if (middle.type.dtype === node.dtype) return middle;
  const x = writer.producer(middle, node.op)?.inputs[0];
  if (!x) return undefined;
  if (node.op === "bitcast" || (middle.type.dtype === "float64" && x.type.dtype === "float32")) {
    return writer.emit(node, [x]);
  }
  const range = isFloat(x.type.dtype) ? undefined : writer.range(x);
  if (!range || !holds(middle.type.dtype, range)) return undefined;
  // From a float an integer saturates, where from another integer it would wrap.
  const saturates = isFloat(middle.type.dtype) && !isFloat(node.dtype) && node.dtype !== "bool";
  return saturates && !holds(node.dtype, range) ? undefined : writer.emit(node, [x]);
};

/** An index such as `i - 1` on a JavaScript number need not go through floats, if it is known to fit. */
export const indexInIntegers: Rule = (node, writer) => {
  if (node.op !== "cast" || node.dtype !== "int32" || !isFloat(node.inputs[0].type.dtype)) return undefined;
  const inner = writer.definition(node.inputs[0]);
  if (inner?.op !== "add" && inner?.op !== "sub" && inner?.op !== "mul") return undefined;
  const fits = (value: Value): boolean => {
    const range = value.type.shape.length === 0 ? writer.range(value) : undefined;
    return range !== undefined && holds("int32", range);
  };
  // With one constant operand, this follows a chain and never a tree.
  if (![...inner.inputs, ...inner.outputs].every(fits) || !inner.inputs.some((x) => writer.constant(x)))
    return undefined;
  return writer.emit(
    inner,
    inner.inputs.map((x) => writer.emit(node, [x])),
  );
};
