// Float arithmetic, with JavaScript's meaning.
import type { BinaryOp, UnaryOp } from "@weft/core";
import type { Type } from "@weft/kernel";
import { named, type Wasm } from "../wasm/syntax.ts";
import { fromMath } from "./interface.ts";
import { ERF, REMAINDER } from "./routines.ts";
import { byLanes, lane, scalarOf, type Scope, shapeOf, splat, type Term, valueType } from "./values.ts";

const INSTRUCTIONS = new Set(["neg", "abs", "floor", "sqrt", "add", "sub", "mul", "div"]);

export function floatUnary(type: Type, op: UnaryOp, a: Wasm): Wasm {
  if (INSTRUCTIONS.has(op)) return [`${shapeOf(type)}.${op}`, a];
  return ["call", op === "erf" ? ERF : fromMath(op, 1), a];
}

export function floatBinary(scope: Scope, type: Type, op: BinaryOp, a: Term, b: Term): Wasm {
  if (INSTRUCTIONS.has(op)) return [`${shapeOf(type)}.${op}`, a.code, b.code];
  if (op === "min" || op === "max") return extreme(type, op, a, b);
  return op === "rem" ? remainder(scope, type, a, b) : ["call", fromMath(op, 2), a.code, b.code];
}

export function fma(scope: Scope, type: Type, a: Wasm, b: Wasm, c: Wasm): Wasm {
  const shape = shapeOf(type);
  if (!scope.hasFma) return [`${shape}.add`, [`${shape}.mul`, a, b], c];
  if (type.lanes > 1) return ["f32x4.relaxed_madd", a, b, c];
  // Only vectors have the instruction, and a scalar must round as they do.
  const wide = { ...type, lanes: 4 };
  return lane(wide, fma(scope, wide, splat(wide, a), splat(wide, b), splat(wide, c)), 0);
}

/** On x86 an exact `min` or `max` of vectors takes eight instructions. `pmin` takes one, and gives `a` for a NaN. */
function extreme(type: Type, op: "min" | "max", a: Term, b: Term): Wasm {
  const shape = shapeOf(type);
  const isExact = type.element === "float64";
  const isPlain = ({ value }: Term): boolean =>
    value !== undefined && !Number.isNaN(value) && !(isExact && value === 0);
  if (type.lanes > 1 && isPlain(b)) return [`${shape}.p${op}`, a.code, b.code];
  if (type.lanes > 1 && isPlain(a)) return [`${shape}.p${op}`, b.code, a.code];
  if (type.lanes === 1 || isExact) return [`${shape}.${op}`, a.code, b.code];
  // A mask of all ones is a NaN.
  return named("v128", b.code, (it) => ["v128.or", [`f32x4.p${op}`, a.code, it], ["f32x4.ne", it, it]]);
}

function remainder(scope: Scope, type: Type, dividend: Term, divisor: Term): Wasm {
  const shape = shapeOf(type);
  const size = Math.abs(divisor.value ?? NaN);
  if (size >= 1 && size < Infinity && 2 ** Math.round(Math.log2(size)) === size) {
    return named(valueType(type), dividend.code, (a) => {
      const quotient: Wasm = [`${shape}.trunc`, [`${shape}.mul`, a, scope.literal(type, 1 / size)]];
      const rest: Wasm = [`${shape}.sub`, a, [`${shape}.mul`, quotient, scope.literal(type, size)]];
      if (type.lanes === 1) return [`${shape}.copysign`, rest, a];
      return ["v128.or", rest, ["v128.and", a, scope.literal(type, -0)]];
    });
  }
  if (type.lanes > 1)
    return byLanes(type, dividend, divisor, (a, b) => remainder(scope, scalarOf(type), a, b));
  if (type.element === "float64") return ["call", REMAINDER, dividend.code, divisor.code];
  const widened = [dividend, divisor].map(({ code }): Wasm => ["f64.promote_f32", code]);
  return ["f32.demote_f64", ["call", REMAINDER, ...widened]];
}
