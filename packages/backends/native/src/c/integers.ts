// Arithmetic on integers, indices and bools in C. Whatever may overflow is done unsigned, where C wraps.
import type { BinaryOp, UnaryOp } from "@weft/core";
import type { Type } from "@weft/kernel";
import type { Term } from "./floats.ts";
import type { Prelude } from "./prelude.ts";
import { blend, byLanes, scalarOf } from "./vectors.ts";

const INFIX: Partial<Record<BinaryOp, string>> = {
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  rem: "%",
  and: "&",
  or: "|",
  xor: "^",
  shl: "<<",
  shr: ">>",
};

export function integerUnary(c: Prelude, type: Type, op: UnaryOp, a: string): string {
  const { element, lanes } = type;
  if (op === "not") {
    if (element === "uint8") return `(${a} ^ 255u)`;
    return element === "bool" && lanes === 1 ? `(!${a})` : `(~${a})`;
  }
  if (op === "neg") {
    if (element === "index") return `(-${a})`;
    return `${c.operator("neg", type, 1, (name) => [`return ${wrapped(type, name, `-${unsigned(c, type, "a")}`)};`])}(${a})`;
  }
  if (element === "uint32" || element === "uint8") return a;
  const abs = c.operator("abs", type, 1, () => [
    `return ${blend(c, type, "(a < 0)", integerUnary(c, type, "neg", "a"), "a")};`,
  ]);
  return `${abs}(${a})`;
}

export function integerBinary(c: Prelude, type: Type, op: BinaryOp, left: Term, right: Term): string {
  const { element } = type;
  const infix = (): string => `(${left.text} ${INFIX[op]} ${right.text})`;
  const call = (body: (name: string) => string[]): string =>
    `${c.operator(op, type, 2, body)}(${left.text}, ${right.text})`;
  if (op === "and" || op === "or" || op === "xor") return infix();
  if (op === "min" || op === "max") {
    if (element === "bool") return integerBinary(c, type, op === "min" ? "and" : "or", left, right);
    return call(() => [`return ${blend(c, type, op === "min" ? "(a < b)" : "(a > b)", "a", "b")};`]);
  }
  if (element === "index") {
    // A literal is a C int, which needs an index beside it to be widened.
    const isNarrow = left.value !== undefined && (right.value !== undefined || op === "shl" || op === "shr");
    return isNarrow ? `((idx)${left.text} ${INFIX[op]} ${right.text})` : infix();
  }
  if (op === "shr") return call(() => ["return a >> (b & 31);"]);
  if (op === "div" || op === "rem" || op === "pow") {
    // The compiler turns division by a literal into a multiplication, in vectors too.
    if (op !== "pow" && right.value !== undefined && right.value !== 0 && right.value !== -1) return infix();
    return call(() =>
      type.lanes > 1
        ? byLanes(c, type, (i) =>
            integerBinary(c, scalarOf(type), op, { text: `a[${i}]` }, { text: `b[${i}]` }),
          )
        : op === "pow"
          ? power(type)
          : division(c, type, op),
    );
  }
  if (element === "uint32" && op !== "shl") return infix();
  const second = op === "shl" ? `(${unsigned(c, type, "b")} & 31)` : unsigned(c, type, "b");
  return call((name) => [
    `return ${wrapped(type, name, `${unsigned(c, type, "a")} ${INFIX[op]} ${second}`)};`,
  ]);
}

function unsigned(c: Prelude, type: Type, operand: string): string {
  return type.element === "int32" ? `(${c.vector("u32", type.lanes)})${operand}` : operand;
}

function wrapped({ element }: Type, name: string, result: string): string {
  if (element === "int32") return `(${name})(${result})`;
  return element === "uint8" ? `(${result}) & 255u` : result;
}

function division(c: Prelude, type: Type, op: "div" | "rem"): string[] {
  const byMinusOne = op === "div" ? integerUnary(c, type, "neg", "a") : "0";
  return [
    // The least int32 divided by -1 traps.
    ...(type.element === "int32" ? [`if (b == -1) return ${byMinusOne};`] : []),
    `return b == 0 ? 0 : a ${INFIX[op]} b;`,
  ];
}

function power(type: Type): string[] {
  return [
    ...(type.element === "int32" ? ["if (b < 0) return a == -1 ? (b & 1 ? -1 : 1) : a == 1;"] : []),
    "u32 result = 1;",
    "for (u32 square = a, rest = b; rest != 0; rest >>= 1, square *= square)",
    "  if (rest & 1) result *= square;",
    `return ${wrapped(type, "i32", "result")};`,
  ];
}
