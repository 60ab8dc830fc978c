// Constructors of expressions. They work out types, spread scalars over lanes, and read a plain number as
// a literal of the other operand's type.
import { type BinaryOp, COMPARE_OPS, type CompareOp, type Reducer, type UnaryOp } from "@weft/core";
import type { Address, Element, Expression, Type, Variable } from "./program.ts";

export type Operand = Expression | number;

export const INDEX: Type = { element: "index", lanes: 1 };

export function scalar(element: Element): Type {
  return { element, lanes: 1 };
}

export function variable(name: string, type: Type = INDEX): Variable {
  return { kind: "variable", type, name };
}

export function literal(value: number, type: Type = INDEX): Expression {
  return { kind: "literal", type, value: type.element === "float32" ? Math.fround(value) : value };
}

/** A number as an index literal, and an expression as itself. */
export function asIndex(operand: Operand): Expression {
  return typeof operand === "number" ? literal(operand) : operand;
}

export function load({ buffer, index }: Address, lanes = 1): Expression {
  return { kind: "load", type: { element: buffer.dtype, lanes }, buffer, index };
}

/** The operand with this many lanes: itself, or a scalar in each. */
export function splat(operand: Expression, lanes: number): Expression {
  if (operand.type.lanes === lanes) return operand;
  const type = { element: operand.type.element, lanes };
  return operand.kind === "literal" ? { ...operand, type } : { kind: "splat", type, operand };
}

export function vector(elements: readonly Expression[]): Expression {
  if (elements.length === 1) return elements[0];
  return { kind: "vector", type: { element: elements[0].type.element, lanes: elements.length }, elements };
}

export function lane(operand: Expression, position: number): Expression {
  if (operand.type.lanes === 1) return operand;
  return { kind: "lane", type: scalar(operand.type.element), operand, lane: position };
}

export function fold(reducer: Reducer, operand: Expression): Expression {
  return operand.type.lanes === 1
    ? operand
    : { kind: "fold", type: scalar(operand.type.element), reducer, operand };
}

export function unary(op: UnaryOp, operand: Expression): Expression {
  return { kind: "unary", type: operand.type, op, operand };
}

export function binary(op: BinaryOp | CompareOp, a: Operand, b: Operand): Expression {
  const [left, right] = alike([a, b]);
  const folded = left.type.element === "index" ? foldIndices(op, left, right) : undefined;
  if (folded) return folded;
  const compares = (COMPARE_OPS as readonly string[]).includes(op);
  return {
    kind: "binary",
    type: compares ? { element: "bool", lanes: left.type.lanes } : left.type,
    op,
    left,
    right,
  };
}

export const add = (a: Operand, b: Operand): Expression => binary("add", a, b);
export const sub = (a: Operand, b: Operand): Expression => binary("sub", a, b);
export const mul = (a: Operand, b: Operand): Expression => binary("mul", a, b);
export const div = (a: Operand, b: Operand): Expression => binary("div", a, b);

/** `a * b + c`, which only float32 may fuse. */
export function multiplyAdd(x: Operand, y: Operand, z: Operand): Expression {
  const [a, b, c] = alike([x, y, z]);
  return a.type.element === "float32" ? { kind: "fma", type: a.type, a, b, c } : add(mul(a, b), c);
}

export function select(test: Expression, a: Operand, b: Operand): Expression {
  const [whenTrue, whenFalse] = alike([a, b], test.type.lanes);
  return { kind: "select", type: whenTrue.type, test: splat(test, whenTrue.type.lanes), whenTrue, whenFalse };
}

export function cast(operand: Expression, element: Element): Expression {
  if (operand.type.element === element) return operand;
  return { kind: "cast", type: { element, lanes: operand.type.lanes }, operand };
}

export function bitcast(operand: Expression, element: Element): Expression {
  if (operand.type.element === element) return operand;
  return { kind: "bitcast", type: { element, lanes: operand.type.lanes }, operand };
}

function alike(operands: readonly Operand[], leastLanes = 1): Expression[] {
  const typed = operands.filter((operand) => typeof operand !== "number");
  const element = typed.at(0)?.type.element ?? "index";
  const lanes = Math.max(leastLanes, ...typed.map(({ type }) => type.lanes));
  return operands.map((operand) =>
    typeof operand === "number" ? literal(operand, { element, lanes }) : splat(operand, lanes),
  );
}

function foldIndices(op: BinaryOp | CompareOp, left: Expression, right: Expression): Expression | undefined {
  const [a, b] = [left, right].map((side) => (side.kind === "literal" ? side.value : undefined));
  if (a !== undefined && b !== undefined) {
    if (op === "add") return literal(a + b);
    if (op === "sub") return literal(a - b);
    if (op === "mul") return literal(a * b + 0);
    if (op === "div" && b !== 0) return literal(Math.trunc(a / b));
    if (op === "min") return literal(Math.min(a, b));
  }
  if (b === 0 && (op === "add" || op === "sub")) return left;
  if (b === 1 && (op === "mul" || op === "div")) return left;
  if ((a === 0 && op === "add") || (a === 1 && op === "mul")) return right;
  return undefined;
}
