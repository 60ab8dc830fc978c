// Changes of representation: casts between dtypes, and the way between memory and registers.
import type { Type } from "@weft/kernel";
import { named, type Wasm } from "../wasm/syntax.ts";
import { integerBinary, wrapped } from "./integers.ts";
import { compare, isFloatElement, maskFor, type Scope, shapeOf, signOf, valueType } from "./values.ts";

/** An address in bytes, as a sum and a fixed offset. */
export type Pointer = readonly [offset: number, sum: Wasm];

export function cast(scope: Scope, from: Type, to: Type, operand: Wasm): Wasm {
  const [source, target] = [shapeOf(from), shapeOf(to)];
  const isVector = to.lanes > 1;
  if (to.element === "bool") {
    if (!isFloatElement(from.element)) return compare(from, "ne", operand, scope.literal(from, 0));
    return compare(from, "lt", scope.literal(from, 0), [`${source}.abs`, operand]);
  }
  if (from.element === "bool" && isVector) return ["v128.and", maskFor(to, operand), scope.literal(to, 1)];
  if (!isFloatElement(from.element)) {
    if (!isFloatElement(to.element)) return wrapped(scope, to, operand);
    // A byte fits an int32, which converts faster than a uint32.
    const sign = from.element === "uint32" ? "u" : "s";
    return [`${target}.convert_${target === "f64x2" ? "low_" : ""}${source}_${sign}`, operand];
  }
  if (to.element === "float64") return [`${target}.promote_${isVector ? "low_" : ""}${source}`, operand];
  const suffix = source === "f64x2" ? "_zero" : "";
  if (to.element === "float32") return [`${target}.demote_${source}${suffix}`, operand];
  const whole: Wasm = [`${target}.trunc_sat_${source}_${signOf(to)}${suffix}`, operand];
  if (to.element !== "uint8") return whole;
  return integerBinary(scope, to, "min", { code: whole }, { code: scope.literal(to, 255) });
}

export function bitcast(from: Type, to: Type, operand: Wasm): Wasm {
  const [source, target] = [valueType(from), valueType(to)];
  return source === target ? operand : [`${target}.reinterpret_${source}`, operand];
}

function isBytes({ element }: Type): boolean {
  return element === "uint8" || element === "bool";
}

/** How many bits of memory a value takes. */
export function bitsOf(type: Type): number {
  return type.lanes * (isBytes(type) ? 8 : type.element === "float64" ? 64 : 32);
}

/** Consecutive elements. */
export function load(scope: Scope, type: Type, [offset, sum]: Pointer): Wasm {
  if (type.lanes === 1) return [`${shapeOf(type)}.load${isBytes(type) ? "8_u" : ""}`, offset, sum];
  const bits = bitsOf(type);
  const zero = (): Wasm => scope.literal({ element: "int32", lanes: 4 }, 0);
  const loaded: Wasm =
    bits === 16
      ? ["v128.load16_lane", offset, 0, sum, zero()]
      : [bits === 128 ? "v128.load" : `v128.load${bits}_zero`, offset, sum];
  if (!isBytes(type)) return loaded;
  const words: Wasm = ["i32x4.extend_low_i16x8_u", ["i16x8.extend_low_i8x16_u", loaded]];
  return type.element === "bool" ? ["i32x4.gt_s", words, zero()] : words;
}

export function store(scope: Scope, type: Type, [offset, sum]: Pointer, value: Wasm): Wasm {
  if (type.lanes === 1) return [`${shapeOf(type)}.store${isBytes(type) ? "8" : ""}`, offset, sum, value];
  const bits = bitsOf(type);
  if (bits === 128) return ["v128.store", offset, sum, value];
  const narrow = (name: string, wide: Wasm): Wasm => named("v128", wide, (it) => [name, it, it]);
  const words: Wasm =
    type.element === "bool" ? ["v128.and", value, scope.literal({ element: "int32", lanes: 4 }, 1)] : value;
  const packed = isBytes(type)
    ? narrow("i8x16.narrow_i16x8_u", narrow("i16x8.narrow_i32x4_s", words))
    : value;
  return [`v128.store${bits}_lane`, offset, 0, sum, packed];
}
