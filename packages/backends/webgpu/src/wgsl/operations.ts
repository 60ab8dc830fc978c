// Spells each operation of a loop program in WGSL, given its operands' text.
import { BackendError, type BinaryOp, type CompareOp, type UnaryOp } from "@weft/core";
import type { Element, Type } from "@weft/kernel/internal/gpu";
import type { Use } from "./library.ts";

const SCALARS: Partial<Record<Element, string>> = {
  ...{ float32: "f32", int32: "i32", index: "i32" },
  ...{ uint32: "u32", uint8: "u32", bool: "bool" },
};

const SYMBOLS: Partial<Record<BinaryOp | CompareOp, string>> = {
  ...{ add: "+", sub: "-", mul: "*", div: "/", rem: "%", and: "&", or: "|", xor: "^" },
  ...{ shl: "<<", shr: ">>", eq: "==", lt: "<", le: "<=" },
};

export function typeName({ element, lanes }: Type): string {
  const scalar = SCALARS[element] ?? unsupported(element);
  return lanes === 1 ? scalar : `vec${lanes}<${scalar}>`;
}

function unsigned({ lanes }: Type): string {
  return typeName({ element: "uint32", lanes });
}

function unsupported(what: string): never {
  throw new BackendError(`The webgpu backend has no ${what}.`);
}

/** A uint8 is held in 32 bits. */
function wrapped(text: string, type: Type): string {
  return type.element === "uint8" ? `(${text} & ${unsigned(type)}(255u))` : text;
}

export function spellLiteral(value: number, type: Type, use: Use): string {
  const scalar = (): string => {
    if (type.element === "bool") return String(value !== 0);
    if (type.element !== "float32") {
      if (typeName({ ...type, lanes: 1 }) === "u32") return `${value}u`;
      return value < 0 ? `i32(${value})` : `${value}i`;
    }
    if (Number.isFinite(value) && Math.abs(value) >= 2 ** -126) {
      const text = `${Number(value.toPrecision(Math.abs(value) > 1e38 ? 17 : 9))}f`;
      return value < 0 ? `(${text})` : text;
    }
    // A compiler that saw a 0 would take `x * 0` for 0, and WGSL has no way to write the others.
    const [bits] = new Uint32Array(Float32Array.of(value).buffer);
    return `${use("fromBits", "f32")}(0x${bits.toString(16)}u)`;
  };
  return type.lanes === 1 ? scalar() : `${typeName(type)}(${scalar()})`;
}

export function spellUnary(op: UnaryOp, x: string, type: Type, use: Use): string {
  const T = typeName(type);
  switch (op) {
    case "neg":
      return type.element === "float32" ? `${use("negate", T)}(${x})` : wrapped(`(${T}() - ${x})`, type);
    case "not":
      return type.element === "bool" ? `(!${x})` : wrapped(`(~${x})`, type);
    case "abs":
      return `abs(${x})`;
    case "sqrt":
      return `${use("pin", T)}(sqrt(${x}))`;
    case "floor":
    case "sin":
    case "cos":
      return `${use(op, T)}(${x})`;
    default:
      return unsupported(op);
  }
}

/** `type` is the operands'. */
export function spellBinary(op: BinaryOp | CompareOp, a: string, b: string, type: Type, use: Use): string {
  const [T, U] = [typeName(type), unsigned(type)];
  const plain = (): string => (SYMBOLS[op] ? `(${a} ${SYMBOLS[op]} ${b})` : `${op}(${a}, ${b})`);
  if (type.element === "float32") {
    switch (op) {
      case "add":
      case "sub":
      case "mul":
      case "div": {
        // x - x and x / x are not 0 and 1 for every x, nor x / 3 the product with a third.
        const isHidden = op === "div" || (op === "sub" && a === b);
        return `${use("pin", T)}(${a} ${SYMBOLS[op]} ${isHidden ? `${use("pin", T)}(${b})` : b})`;
      }
      case "rem":
      case "pow":
      case "min":
      case "max":
      case "eq":
      case "lt":
      case "le":
        return `${use(op, T)}(${a}, ${b})`;
      default:
        return unsupported(op);
    }
  }
  if (type.element === "bool") {
    if (op === "lt" || op === "le") return `(!${a} ${op === "lt" ? "&" : "|"} ${b})`;
    if (op === "min" || op === "max") return `(${a} ${op === "min" ? "&" : "|"} ${b})`;
    return op === "xor" ? `(${a} != ${b})` : plain();
  }
  switch (op) {
    case "div":
    case "rem":
      // Indices are not negative here, and unsigned division is the cheaper.
      if (type.element === "index") return `i32(u32(${a}) ${SYMBOLS[op]} u32(${b}))`;
      return `${use(op === "div" ? "quotient" : "modulo", T)}(${a}, ${b})`;
    case "shl":
    case "shr":
      return wrapped(`(${a} ${SYMBOLS[op]} (${U}(${b}) & ${U}(31u)))`, type);
    case "pow":
      return wrapped(`${use("integerPower", T)}(${a}, ${b})`, type);
    case "add":
    case "sub":
    case "mul":
      return wrapped(plain(), type);
    default:
      return plain();
  }
}

export function spellCast(x: string, from: Type, to: Type, use: Use): string {
  const [F, T] = [from, to].map(typeName);
  if (from.element !== "float32") return wrapped(F === T ? x : `${T}(${x})`, to);
  if (to.element === "bool") return `${use("toBool", F)}(${x})`;
  if (to.element === "int32") return `${use("toInt32", F)}(${x})`;
  const whole = `${use("toUint32", F)}(${x})`;
  return to.element === "uint8" ? `min(${whole}, ${T}(255u))` : whole;
}
