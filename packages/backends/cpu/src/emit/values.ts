// How values are held, and the ways to build, take apart and choose between vectors.
//
// A uint8 is an int32 below 256. A bool is 0 or 1 as a scalar, and a 32-bit mask in a vector. Two lanes of 32
// bits are the low half of a vector, whose high half holds anything.
import type { Element, Type } from "@weft/kernel";
import { int, named, type ValueType, type Wasm } from "../wasm/syntax.ts";

/** What the code of an expression needs of its function. */
export interface Scope {
  readonly hasFma: boolean;
  /** A number in every lane. A vector is made once, outside the loops. */
  literal(type: Type, value: number): Wasm;
}

/** An operand's code, and what is known of it. */
export interface Term {
  readonly code: Wasm;
  /** If it is a literal. */
  readonly value?: number;
  /** The scalar that it has in every lane, if it is made from one. */
  readonly uniform?: () => Wasm;
}

export function isFloatElement(element: Element): boolean {
  return element === "float32" || element === "float64";
}

export function scalarOf({ element }: Type): Type {
  return { element, lanes: 1 };
}

export function valueType({ element, lanes }: Type): ValueType {
  if (lanes > 1) return "v128";
  return element === "float32" ? "f32" : element === "float64" ? "f64" : "i32";
}

/** What the names of a type's instructions start with. */
export function shapeOf(type: Type): string {
  const scalar = valueType(scalarOf(type));
  return type.lanes === 1 ? scalar : scalar + (scalar === "f64" ? "x2" : "x4");
}

/** `s` or `u`, for the instructions that differ by sign. */
export function signOf({ element }: Type): string {
  return element === "int32" || element === "index" ? "s" : "u";
}

export function constant(type: Type, value: number): Wasm {
  const { element, lanes } = type;
  if (lanes === 1) return isFloatElement(element) ? [`${shapeOf(type)}.const`, value] : int(value);
  const words = new Int32Array(4);
  if (element === "float32") new Float32Array(words.buffer).fill(value);
  else if (element === "float64") new Float64Array(words.buffer).fill(value);
  else words.fill(element === "bool" ? -value : value);
  return ["v128.const", ...words];
}

export function splat(type: Type, scalar: Wasm): Wasm {
  return [`${shapeOf(type)}.splat`, inLane(type, scalar)];
}

export function withLane(type: Type, vector: Wasm, position: number, scalar: Wasm): Wasm {
  return [`${shapeOf(type)}.replace_lane`, position, vector, inLane(type, scalar)];
}

function inLane({ element }: Type, scalar: Wasm): Wasm {
  return element === "bool" ? ["i32.sub", int(0), scalar] : scalar;
}

export function lane(type: Type, vector: Wasm, position: number): Wasm {
  const extracted: Wasm = [`${shapeOf(type)}.extract_lane`, position, vector];
  return type.element === "bool" ? ["i32.and", extracted, int(1)] : extracted;
}

/** An op on two vectors that has no instruction, from what it does to one lane. */
export function byLanes(type: Type, a: Term, b: Term, scalar: (a: Term, b: Term) => Wasm): Wasm {
  return named("v128", a.code, (left) =>
    named("v128", b.code, (right) => {
      let result: Wasm = left;
      for (let i = 0; i < type.lanes; i++) {
        const second = b.value === undefined ? lane(type, right, i) : constant(scalarOf(type), b.value);
        result = withLane(
          type,
          result,
          i,
          scalar({ code: lane(type, left, i) }, { code: second, value: b.value }),
        );
      }
      return result;
    }),
  );
}

/** A vector's 32-bit words in another order. */
export function shuffle(vector: Wasm, order: readonly number[]): Wasm {
  const bytes = order.flatMap((word) => [0, 1, 2, 3].map((byte) => 4 * word + byte));
  return named("v128", vector, (it) => ["i8x16.shuffle", ...bytes, it, it]);
}

/** Bools as masks that are as wide as the elements of `type`. */
export function maskFor({ element }: Type, bools: Wasm): Wasm {
  return element === "float64" ? shuffle(bools, [0, 0, 1, 1]) : bools;
}

export function select(scope: Scope, type: Type, test: Wasm, whenTrue: Wasm, whenFalse: Wasm): Wasm {
  if (type.lanes === 1) return ["select", whenTrue, whenFalse, test];
  return [
    scope.hasFma ? "i32x4.relaxed_laneselect" : "v128.bitselect",
    whenTrue,
    whenFalse,
    maskFor(type, test),
  ];
}

/** Compares two values of `type`, and gives bools. */
export function compare(type: Type, op: "eq" | "ne" | "lt" | "le", a: Wasm, b: Wasm): Wasm {
  const sign = isFloatElement(type.element) || op === "eq" || op === "ne" ? "" : `_${signOf(type)}`;
  const compared: Wasm = [`${shapeOf(type)}.${op}${sign}`, a, b];
  return shapeOf(type) === "f64x2" ? shuffle(compared, [0, 2, 0, 2]) : compared;
}
