// Arithmetic on integers, indices and bools.
import type { BinaryOp, UnaryOp } from "@weft/core";
import type { Type } from "@weft/kernel";
import { int, named, type Wasm } from "../wasm/syntax.ts";
import { POWER } from "./routines.ts";
import { byLanes, compare, scalarOf, type Scope, shapeOf, signOf, type Term } from "./values.ts";

export function integerUnary(scope: Scope, type: Type, op: UnaryOp, a: Wasm): Wasm {
  const { element, lanes } = type;
  if (op === "not") {
    const ones = element === "bool" ? 1 : element === "uint8" ? 255 : -1;
    return bitwise(type, "xor", a, scope.literal(type, ones));
  }
  if (op === "neg") return wrapped(scope, type, lanes > 1 ? ["i32x4.neg", a] : ["i32.sub", int(0), a]);
  if (signOf(type) === "u") return a;
  if (lanes > 1) return ["i32x4.abs", a];
  return named("i32", a, (it) => ["select", ["i32.sub", int(0), it], it, ["i32.lt_s", it, int(0)]]);
}

export function integerBinary(scope: Scope, type: Type, op: BinaryOp, a: Term, b: Term): Wasm {
  const shape = shapeOf(type);
  const eachLane = (): Wasm => byLanes(type, a, b, (x, y) => integerBinary(scope, scalarOf(type), op, x, y));
  switch (op) {
    case "and":
    case "or":
    case "xor":
      return bitwise(type, op, a.code, b.code);
    case "min":
    case "max":
      if (type.lanes > 1) return [`${shape}.${op}_${signOf(type)}`, a.code, b.code];
      return both(a, b, (x, y) => ["select", ...(op === "min" ? [x, y] : [y, x]), compare(type, "lt", x, y)]);
    case "shl":
    case "shr": {
      const count = type.lanes === 1 ? b.code : b.uniform?.();
      if (!count) return eachLane();
      if (op === "shr") return [`${shape}.shr_${signOf(type)}`, a.code, count];
      return wrapped(scope, type, [`${shape}.shl`, a.code, count]);
    }
    case "div":
    case "rem":
      return type.lanes > 1 ? eachLane() : division(type, op, a, b);
    case "pow":
      if (type.lanes > 1) return eachLane();
      return wrapped(scope, type, ["call", POWER, a.code, b.code, int(Number(signOf(type) === "s"))]);
    default:
      return wrapped(scope, type, [`${shape}.${op}`, a.code, b.code]);
  }
}

export function bitwise({ lanes }: Type, op: "and" | "or" | "xor", a: Wasm, b: Wasm): Wasm {
  return [`${lanes > 1 ? "v128" : "i32"}.${op}`, a, b];
}

/** An int32 brought into the range of `type`. */
export function wrapped(scope: Scope, type: Type, value: Wasm): Wasm {
  return type.element === "uint8" ? bitwise(type, "and", value, scope.literal(type, 255)) : value;
}

function both(a: Term, b: Term, use: (a: Wasm, b: Wasm) => Wasm): Wasm {
  return named("i32", a.code, (x) => named("i32", b.code, (y) => use(x, y)));
}

/** The instructions trap on a divisor of 0, and on the least int32 divided by -1. */
function division(type: Type, op: "div" | "rem", a: Term, b: Term): Wasm {
  if (type.element === "index") return [`i32.${op}_u`, a.code, b.code];
  const name = `i32.${op}_${signOf(type)}`;
  if (b.value !== undefined && b.value !== 0 && b.value !== -1) return [name, a.code, b.code];
  return both(a, b, (x, y) => {
    // For these divisors, a product is the quotient.
    const isAwkward: Wasm =
      type.element === "int32" ? ["i32.le_u", ["i32.add", y, int(1)], int(1)] : ["i32.eqz", y];
    return named("i32", isAwkward, (avoids) => {
      const divided: Wasm = [name, x, ["select", int(1), y, avoids]];
      return op === "rem" ? divided : ["select", ["i32.mul", x, y], divided, avoids];
    });
  });
}
